// A move with data on Docker 28 and cgroup v2, in test/lab/modern-vm. Needs root.
import { runInModernVm } from "../test/support/modern-vm.js";

export async function run({ log }) {
  const { engine, checks } = await runInModernVm(["bench/lab-modern-data/check.js"], { log, seconds: 900 });
  if (Object.values(checks).includes(false)) process.exitCode = 1;
  const rows = Object.entries(checks).map(([what, holds]) => [what, holds ? "yes" : "NO"]);
  return [{ title: `A move with data on Docker ${engine}`, columns: ["Check", "Holds"], rows }];
}
