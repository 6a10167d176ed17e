// Loaded before the CLI: writes the peak resident size of the process and its threads, in KiB, to descriptor 3.
import { writeSync } from "node:fs";

process.on("exit", () => writeSync(3, String(process.resourceUsage().maxRSS)));
