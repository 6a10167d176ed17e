import { spawn } from "node:child_process";
import { once } from "node:events";
import { realpathSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";

const ROOT = join(import.meta.dirname, "../..");
const RESULT = "RESULT ";

/** Called inside the machine, once. */
export function handBack(result) {
  console.log(RESULT + JSON.stringify(result));
}

/** Runs a Node script of this project in test/lab/modern-vm, and gives what it hands back. Other lines go to `log`. */
export async function runInModernVm([script, ...args], { log, seconds, mounts = [] }) {
  const folders = [realpathSync(join(ROOT, "node_modules")), ...mounts].flatMap((folder) => ["--mount", folder]);
  const machine = spawn(join(ROOT, "test/lab/modern-vm"), [...folders, "node", script, ...args.map(String)], {
    cwd: ROOT,
    env: { MODERN_VM_TIMEOUT: String(seconds), ...process.env },
    stdio: ["ignore", "pipe", "inherit"],
  });
  const results = [];
  createInterface({ input: machine.stdout }).on("line", (line) => {
    if (line.startsWith(RESULT)) results.push(JSON.parse(line.slice(RESULT.length)));
    else log(line);
  });
  const [status] = await once(machine, "close");
  if (status !== 0 || results.length !== 1) throw new Error(`${script} ended in the machine with status ${status}`);
  return results[0];
}
