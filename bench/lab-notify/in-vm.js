import { handBack } from "../../test/support/modern-vm.js";
import { measure } from "./measure.js";

handBack(await measure(Number(process.argv[2]), console.log));
