// What the agent costs a node with 100 tasks, against polling `docker stats` on the same node.
import { execFileSync } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import { Fleet } from "../test/support/fleet.js";
import { CLI, IMAGE, startLab, waitFor } from "../test/support/lab.js";
import { cpuSecondsOf, memoryOf } from "./scale/usage.js";

const SINK = join(import.meta.dirname, "../test/support/report-sink.js");
const [TASKS, INTERVAL, WORKER] = [100, 10, 2];
/** Go collects garbage every two minutes in each idle shim, so only stretches of that length can be subtracted. */
const [AGENT_SECONDS, IDLE_SECONDS, POLLS] = [120, 120, 6];
/** The agent lists the containers this rarely, so the watch sees no list and is charged its share of one. */
const SECONDS_BETWEEN_LISTS = 600;
const CALLER = `echo ok >/tmp/index.html; httpd -h /tmp
  while sleep ${INTERVAL}; do timeout 2 wget -q -O /dev/null http://10.88.0.$((20 + SLOT % 50))/; done`;

async function startTasks(lab) {
  await lab.docker(1, "network", "create", "--driver=overlay", "--internal", "--subnet=10.88.0.0/24", "mesh");
  const placing = [`--replicas=${TASKS}`, "--constraint=node.role==worker", "--network=mesh", "--endpoint-mode=dnsrr"];
  const flags = ["--detach", "--no-resolve-image", "--name=load", "--env=SLOT={{.Task.Slot}}", ...placing];
  await lab.docker(1, "service", "create", ...flags, IMAGE, "sh", "-c", CALLER);
  const allRun = async () => (await lab.runningTasks("load")).length === TASKS;
  await waitFor(`${TASKS} tasks`, allRun, { timeoutMs: 150_000, intervalMs: 2000 });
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

/** The seconds that pass, and that the engine and process `pid` use, while `work` runs. */
async function spent(lab, pid, work) {
  const read = () => [performance.now() / 1000, engineSeconds(lab), cpuSecondsOf(pid)];
  const before = read();
  await work();
  const [wall, engine, own] = read().map((value, index) => value - before[index]);
  return { wall, engine, own };
}

async function measureAgent(lab, fleet) {
  const samples = [];
  const sink = lab.spawnOn(1, process.execPath, [SINK, join(fleet.folder, "secrets")]);
  createInterface({ input: sink.stdout }).on("line", (line) => samples.push(...JSON.parse(line).samples));
  const agent = lab.spawnOn(WORKER, process.execPath, [CLI, "agent", "--config", fleet.config]);
  agent.stderr.pipe(process.stderr);
  try {
    // Its first two samples pay for meeting each task, and for collecting the garbage of that.
    await waitFor("the agent's second report", () => samples.length > 1);
    // Half an interval puts the edges of the measurement between two samples.
    await sleep(INTERVAL * 500);
    const pid = Number(execFileSync("pgrep", ["-P", String(agent.pid)]));
    const first = samples.length;
    const cost = await spent(lab, pid, () => sleep(AGENT_SECONDS * 1000));
    const taken = samples.slice(first);
    if (taken.length < AGENT_SECONDS / INTERVAL - 1 || taken.some(({ tasks }) => tasks.length !== TASKS))
      throw new Error("The agent did not measure every task at every interval");
    if (taken.some(({ tasks }) => tasks.some(({ held }) => !(held > 0))))
      throw new Error("The agent measured no peaks");
    const flows = taken.flatMap((sample) => sample.flows ?? []).length;
    if (flows === 0) throw new Error("The agent counted no traffic");
    return { ...cost, rounds: taken.length, flows, memory: memoryOf(pid) };
  } finally {
    for (const child of [agent, sink]) child.stop("SIGKILL");
  }
}

async function measurePolling(lab, poll) {
  const cost = await spent(lab, process.pid, async () => {
    for (let round = 0; round < POLLS; round++) await poll();
  });
  return { ...cost, rounds: POLLS };
}

/** All at once, since engines before 24.0.7 take a second over each. */
async function pollOneShot(lab) {
  const statsOf = ({ Id }) => lab.api(WORKER, "GET", `/containers/${Id}/stats?stream=false&one-shot=true`);
  await Promise.all((await lab.api(WORKER, "GET", "/containers/json")).map(statsOf));
}

function tableOf(costs, idle) {
  const shares = Object.entries(costs).map(([name, { wall, engine, own, rounds }]) => {
    const percent = (seconds) => (100 * seconds) / (rounds * INTERVAL);
    const extra = percent(Math.max(0, engine - (idle.engine * wall) / idle.wall));
    return [name, percent(own), extra, percent(own) + extra];
  });
  const { memory, flows, rounds } = costs.agent;
  return {
    title: `Measuring ${TASKS} tasks every ${INTERVAL} s, in % of a core`,
    columns: ["", "own process", "added to the engine", "together", "× the agent"],
    rows: shares.map(([name, ...row]) => [name, ...[...row, row[2] / shares[0][3]].map((cell) => cell.toFixed(2))]),
    notes: [
      `The agent held ${memory.now} MB, at most ${memory.peak} MB, and counted ${flows} flows in ${rounds} samples.`,
      `Left alone, the engine used ${((100 * idle.engine) / idle.wall).toFixed(2)}%.`,
    ],
  };
}

export async function run({ log }) {
  const lab = await startLab({ nodes: 2 });
  const fleet = new Fleet(lab);
  try {
    await Promise.all([fleet.configure({ agent: { interval: `${INTERVAL}s` } }), startTasks(lab)]);
    log("the tasks run");
    // This comes first, so that the tasks are past their start-up, in which the agent reads them more often.
    const idle = await spent(lab, process.pid, () => sleep(IDLE_SECONDS * 1000));
    const agent = await measureAgent(lab, fleet);
    const command = () => execFileSync("docker", ["-H", lab.dockerHost(WORKER), "stats", "--no-stream"]);
    const lists = await measurePolling(lab, () => lab.api(WORKER, "GET", "/containers/json"));
    for (const part of ["engine", "own"]) agent[part] += (lists[part] / POLLS) * (agent.wall / SECONDS_BETWEEN_LISTS);
    const costs = {
      agent,
      "docker stats --no-stream": await measurePolling(lab, command),
      "the stats API, one-shot": await measurePolling(lab, () => pollOneShot(lab)),
    };
    return [tableOf(costs, idle)];
  } finally {
    await fleet.stop();
    await lab.down();
  }
}
