// A few scenes of lab-neighbours under cgroup v2, in the emulated machine of test/lab. Needs root.
import { cpSync } from "node:fs";
import { join } from "node:path";
import { runInSystemdVm } from "../test/support/systemd-vm.js";
import { DRIVE } from "./lab-contention/plan.js";
import { isNamed, isSpared, tablesOf } from "./lab-neighbours/tables.js";

export async function run({ log }) {
  const folder = join(import.meta.dirname, "lab-neighbours");
  const fill = (job) => {
    cpSync(folder, join(job, "bench/lab-neighbours"), { recursive: true });
    cpSync(join(folder, "run.sh"), join(job, "run.sh"));
  };
  // An emulated CPU cannot keep a real disk busy.
  const results = await runInSystemdVm(fill, { log, env: { SYSTEMD_VM_DRIVE: DRIVE } });
  if (!results.every((result) => (result.scene.victim ? isNamed(result) : isSpared(result)))) process.exitCode = 1;
  return tablesOf(results, "under cgroup v2");
}
