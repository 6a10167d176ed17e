// What the fast loop adds to the agent on a node with 100 tasks, with contention and without, and how soon it acts.
import { execFileSync } from "node:child_process";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { sum } from "../dist/base/collections.js";
import { Fleet } from "../test/support/fleet.js";
import { CLI, startLab, waitFor } from "../test/support/lab.js";
import { containerOf, HOG, VICTIM } from "../test/support/lab-contention.js";
import { deploy } from "../test/support/workloads.js";

const WORKER = 2;
/** Whole intervals, so that each stretch holds as many of the agent's samples. */
const [INTERVAL, SECONDS] = [5, 15];
/** The protected tasks and the bystanders wake ten times a second, so the loop can skip none of them as asleep. */
const STIRRING = "mkfifo /tmp/never; exec 3<>/tmp/never; while :; do read -t 0.1 line <&3; done";
const SERVICES = { victim: [1, VICTIM], stirring: [19, STIRRING], bystander: [79, STIRRING], hog: [1, HOG] };

/** To the nanosecond, unlike /proc/PID/stat. */
function cpuSecondsOf(pid) {
  const threads = readdirSync(`/proc/${pid}/task`);
  return sum(threads.map((id) => parseInt(readFileSync(`/proc/${pid}/task/${id}/schedstat`, "utf8")))) / 1e9;
}

/** CPU seconds of dockerd, containerd and the shims: the node's group without its containers. */
function engineSeconds(lab) {
  const secondsOf = (group) =>
    existsSync(`${group}/cpuacct.usage`)
      ? readFileSync(`${group}/cpuacct.usage`, "utf8") / 1e9
      : /usage_usec (\d+)/.exec(readFileSync(`${group}/cpu.stat`, "utf8"))[1] / 1e6;
  const node = lab.cgroup(WORKER, "cpuacct");
  return secondsOf(node) - secondsOf(`${node}/docker`);
}

async function percentages(lab, pid, seconds) {
  const read = () => [performance.now() / 1000, cpuSecondsOf(pid), engineSeconds(lab)];
  const before = read();
  await sleep(1000 * seconds);
  const [wall, ...used] = read().map((value, index) => value - before[index]);
  return used.map((each) => (100 * each) / wall);
}

async function startTasks(lab) {
  const start = (name) => {
    const [replicas, script] = SERVICES[name];
    const flags = ["--constraint", "node.role==worker", "--network", "host"];
    return deploy(lab, name, { replicas, workload: { flags, command: ["sh", "-c", script] } });
  };
  for (const name of Object.keys(SERVICES)) await start(name);
}

export async function run({ short, log }) {
  const lab = await startLab({ nodes: 2 });
  const fleet = new Fleet(lab);
  let agent;
  try {
    await fleet.configure({ agent: { interval: `${INTERVAL}s` }, daemon: { schedule: "0 0 1 1 *" } });
    await startTasks(lab);
    const hog = await containerOf(lab, WORKER, "hog");
    await hog.pause();
    fleet.start(1, "daemon");
    agent = lab.spawnOn(WORKER, process.execPath, [CLI, "agent", "--config", fleet.config]);
    agent.stderr.pipe(process.stderr);
    await sleep(2500 * INTERVAL);
    const pid = Number(execFileSync("pgrep", ["-P", String(agent.pid)]));
    const measure = async (what) => {
      const found = await percentages(lab, pid, short ? INTERVAL : SECONDS);
      log(what, ...found);
      return found;
    };
    const off = { quiet: await measure("no loop, quiet") };
    await hog.unpause();
    off.contended = await measure("no loop, contended");

    for (const name of ["victim", "stirring"]) await fleet.run(1, "set", name, "limits=auto");
    await waitFor("the hold", hog.isHeld);
    // The loop meets each task once, and both labels take a report to arrive.
    await sleep(2500 * INTERVAL);
    const on = { contended: await measure("loop, contended") };
    if (!hog.isHeld()) throw new Error("The hog was not held");
    await hog.pause();
    await waitFor("the hold's end", () => !hog.isHeld());
    await sleep(1000 * INTERVAL);
    on.quiet = await measure("loop, quiet");

    await hog.unpause();
    const startedAt = performance.now();
    await waitFor("the hold", hog.isHeld, { intervalMs: 10 });
    const reaction = Math.round(performance.now() - startedAt);
    const rowOf = (title, state) => [
      title,
      ...[off[state][0], on[state][0], on[state][0] - off[state][0], on[state][1] - off[state][1]].map((cell) =>
        cell.toFixed(2),
      ),
    ];
    return [
      {
        title: "The fast loop with 100 tasks, 20 of them protected, in % of a core",
        columns: ["Node", "Agent without it", "Agent with it", "Added to the agent", "Added to the engine"],
        rows: [rowOf("No contention", "quiet"), rowOf("A CPU hog", "contended")],
        notes: [`A hog that started on the quiet node was held back after ${reaction} ms.`],
      },
    ];
  } finally {
    agent?.stop("SIGKILL");
    await fleet.stop();
    await lab.down();
  }
}
