// The fast loop against fixed settings, on real containers under cgroup v2, in the emulated machine of test/lab.
// Needs root and Debian's postgresql. With --short it plays three settings once, and prints what the kernel holds.
import { cpSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { runInSystemdVm } from "../test/support/systemd-vm.js";
import { ARMS, DRIVE } from "./lab-contention/plan.js";
import { packPostgres } from "./lab-contention/postgres.js";
import { tablesOf } from "./lab-contention/tables.js";

export async function run({ short, log }) {
  const arms = (short ? [ARMS.at(-3), ARMS[0], ARMS[3]] : ARMS).map(({ title }) => title);
  const fill = (job) => {
    const folder = join(import.meta.dirname, "lab-contention");
    cpSync(folder, join(job, "bench/lab-contention"), { recursive: true });
    cpSync(join(folder, "run.sh"), join(job, "run.sh"));
    const options = { postgres: packPostgres(job), repeats: short ? 1 : 3, arms, isTraced: short };
    writeFileSync(join(job, "options.json"), JSON.stringify(options));
  };
  return tablesOf(await runInSystemdVm(fill, { log, env: { SYSTEMD_VM_DRIVE: DRIVE, SYSTEMD_VM_TIMEOUT: "1200" } }));
}
