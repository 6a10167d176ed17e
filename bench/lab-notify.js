// How long an OOM kill on a worker takes to reach a webhook: on this kernel, and unless --short on cgroup v2 too. Needs root.
import { runInModernVm } from "../test/support/modern-vm.js";
import { measure } from "./lab-notify/measure.js";

const KILLS = 3;
const TARGET_SECONDS = 30;

export async function run({ short, log }) {
  const results = [await measure(KILLS, log)];
  if (!short) results.push(await runInModernVm(["bench/lab-notify/in-vm.js", KILLS], { log, seconds: 300 }));
  const rows = results.map(({ engine, cgroup, seconds, oomKills, crashes, told }) => {
    const isToldApart = crashes.join() === "killed" && ![...oomKills, ...told].includes("killed");
    if (!isToldApart || oomKills.length !== KILLS || Math.max(...seconds) > TARGET_SECONDS) process.exitCode = 1;
    const times = seconds.map((each) => each.toFixed(1)).join(", ");
    return [engine, `v${cgroup}`, times, `${oomKills.length} of ${KILLS}`, isToldApart ? "a crash" : "WRONG"];
  });
  const columns = ["Docker", "cgroup", "Seconds to the webhook", "In history", "docker kill is called"];
  return [{ title: "From an OOM kill on a worker to a webhook", columns, rows }];
}
