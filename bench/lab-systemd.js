// Runs the shipped units in the emulated machine of test/lab. Needs root.
import { spawn } from "node:child_process";
import { cpSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { finished } from "../test/support/lab.js";
import { checksTable } from "./lab-package/checks.js";
import { installGlobally, pack, ROOT } from "./lab-package/install.js";

/** Runs a script of checks in the machine. `job` has the package installed in its folder `prefix`. */
export async function checkInMachine(job, script, log) {
  cpSync(join(import.meta.dirname, script), join(job, "run.sh"));
  cpSync(process.execPath, join(job, "prefix/bin/node"));
  const machine = spawn(join(ROOT, "test/lab/systemd-vm"), [job], { stdio: ["ignore", "pipe", "pipe"] });
  const ended = finished(machine);
  machine.stdout.on("data", (text) => log(text.trimEnd()));
  const { code, stdout, stderr } = await ended;
  if (code !== 0) throw new Error(`The checks in the machine ended with status ${code}. ${stderr}`);
  const rows = stdout.matchAll(/^ROW\|(.*)\|(.*)\|(\d+)$/gm);
  return Array.from(rows, ([, check, found, status]) => [check, found, status === "0"]);
}

export async function run({ log }) {
  const job = mkdtempSync(join(tmpdir(), "swarmopt-job-"));
  try {
    await installGlobally(join(job, "prefix"), await pack(job));
    return [checksTable("The shipped systemd units", await checkInMachine(job, "lab-systemd/run.sh", log))];
  } finally {
    rmSync(job, { recursive: true, force: true });
  }
}
