// Fixed limits and measuring on cgroup v2 with the systemd driver, in the emulated machine of test/lab. Needs root.
import { cpSync } from "node:fs";
import { join } from "node:path";
import { runInSystemdVm } from "../test/support/systemd-vm.js";

export async function run({ log }) {
  const fill = (job) => cpSync(join(import.meta.dirname, "lab-limits-v2"), job, { recursive: true });
  const rows = await runInSystemdVm(fill, { log });
  if (rows.some(([, , , ok]) => !ok)) process.exitCode = 1;
  return [
    {
      title: "Limits and measuring on cgroup v2, under systemd",
      columns: ["Check", "Expected", "Found", "Holds"],
      rows: rows.map(([check, wanted, found, ok]) => [check, wanted, found, ok ? "yes" : "NO"]),
    },
  ];
}
