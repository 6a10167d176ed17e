// What limits and disk counters really do on cgroup v2, in test/lab/modern-vm. Needs root.
import { cpSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { runInModernVm } from "../test/support/modern-vm.js";
import { programOnPath } from "./lab-serving/image.js";

export async function run({ log }) {
  // Weights are tried with this machine's runc as well, since their scale changed in 1.3.2.
  const folder = mkdtempSync(join(tmpdir(), "swarmopt-runc-"));
  try {
    cpSync(programOnPath("runc"), join(folder, "runc"));
    const check = ["bench/lab-modern-limits/check.js", join(folder, "runc")];
    const rows = await runInModernVm(check, { log, seconds: 600, mounts: [folder] });
    if (rows.some(([, , , holds]) => !holds)) process.exitCode = 1;
    return [
      {
        title: "Soft memory limits, weights and stacked disks on cgroup v2",
        columns: ["Check", "Expected", "Found", "Holds"],
        rows: rows.map(([what, wanted, found, holds]) => [what, wanted, found, holds ? "yes" : "NO"]),
      },
    ];
  } finally {
    rmSync(folder, { recursive: true });
  }
}
