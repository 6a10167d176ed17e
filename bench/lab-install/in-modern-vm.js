import { handBack } from "../../test/support/modern-vm.js";
import { fresh } from "./fresh.js";
import { inLab } from "./scene.js";

let engine;
const rows = await inLab({ nodes: 2 }, console.log, async (scene) => {
  engine = (await scene.lab.api(1, "GET", "/version")).Version;
  await fresh(scene);
});
handBack({ engine, rows });
