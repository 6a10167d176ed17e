// `swarmopt install` and `uninstall` on Docker 28 and cgroup v2, in test/lab/modern-vm. Needs root.
import { runInModernVm } from "../test/support/modern-vm.js";
import { checksTable } from "./lab-package/checks.js";

export async function run({ log }) {
  const { engine, rows } = await runInModernVm(["bench/lab-install/in-modern-vm.js"], { log, seconds: 900 });
  return [checksTable(`A fresh swarm on Docker ${engine}`, rows)];
}
