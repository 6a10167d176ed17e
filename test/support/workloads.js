import { readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { IMAGE, waitFor } from "./lab.js";

/** A task that uses exactly `cores`, since it spins under a limit, and holds `mebibytes` in /dev/shm. */
export function steadyLoad(cores, mebibytes) {
  const script = `trap 'exit 0' TERM; dd if=/dev/zero of=/dev/shm/fill bs=1M count=${mebibytes}; while :; do :; done`;
  return { flags: ["--limit-cpu", cores], command: ["sh", "-c", script] };
}

export const IDLE = { flags: [], command: ["sh", "-c", "trap 'exit 0' TERM; sleep 1d & wait"] };

/** Creates a service with the docker client. With `on`, it starts on those nodes but is not tied to them. */
export async function deploy(lab, name, { replicas = 1, on, workload = IDLE, flags = [], image = IMAGE } = {}) {
  const fences = (on ? lab.numbers.filter((n) => !on.includes(n)) : []).map((n) => `node.hostname!=node${n}`);
  const each = (flag) => fences.flatMap((fence) => [flag, fence]);
  const options = ["--name", name, "--replicas", replicas, "--stop-grace-period", "1s", ...workload.flags, ...flags];
  await lab.docker(
    1,
    "service",
    "create",
    "-d",
    "--no-resolve-image",
    ...options,
    ...each("--constraint"),
    image,
    ...workload.command,
  );
  await waitFor(`${name} to run`, async () => (await lab.runningTasks(name)).length === replicas);
  if (on) await lab.docker(1, "service", "update", "-d", "--no-resolve-image", ...each("--constraint-rm"), name);
}

export async function runningTasks(lab) {
  const tasks = await lab.api(1, "GET", "/tasks");
  return tasks.filter((task) => task.Status.State === "running" && task.DesiredState === "running");
}

export async function taskCounts(lab) {
  const tasks = await runningTasks(lab);
  return lab.numbers.map((n) => tasks.filter((task) => task.NodeID === lab.nodeId(n)).length);
}

function usageOf(lab, n) {
  const read = (controller, file) => readFileSync(`${lab.cgroup(n, controller)}/${file}`, "utf8");
  const field = (text, name) => Number(new RegExp(`^${name} (\\d+)`, "m").exec(text)[1]);
  const stat = read("memory", "memory.stat");
  if (stat.includes("total_inactive_file"))
    return {
      seconds: Number(read("cpuacct", "cpuacct.usage")) / 1e9,
      bytes: Number(read("memory", "memory.usage_in_bytes")) - field(stat, "total_inactive_file"),
    };
  return {
    seconds: field(read("cpu", "cpu.stat"), "usage_usec") / 1e6,
    bytes: Number(read("memory", "memory.current")) - field(stat, "inactive_file"),
  };
}

/** Each node's utilisation and their imbalance, from the nodes' cgroups and by no code of the product. */
export async function measureImbalance(lab, { cores, mebibytes }, seconds = 4, nodes = lab.numbers) {
  const first = nodes.map((n) => usageOf(lab, n));
  await sleep(seconds * 1000);
  const last = nodes.map((n) => usageOf(lab, n));
  const cpu = last.map((usage, index) => (usage.seconds - first[index].seconds) / seconds / cores);
  const memory = last.map((usage) => usage.bytes / 2 ** 20 / mebibytes);
  const mean = (values) => values.reduce((total, value) => total + value) / values.length;
  const variance = (values) => mean(values.map((value) => (value - mean(values)) ** 2));
  return { cpu, memory, imbalance: Math.sqrt((variance(cpu) + variance(memory)) / 2) };
}
