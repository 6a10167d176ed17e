// Runs inside the systemd machine. Each line that starts with "ROW " is a row of the benchmark's table.
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";

const CLI = "/job/dist/cli.js";
const MIB = 1024 ** 2;
const env = { ...process.env, SWARMOPT_AGENT_INTERVAL: "3s" };

const run = (command, ...args) => execFileSync(command, args, { encoding: "utf8", env }).trim();
const docker = (...args) => run("docker", ...args);
const swarmopt = (...args) => run(process.execPath, CLI, ...args);
const groupFile = (id, name) => readFileSync(`/sys/fs/cgroup/system.slice/docker-${id}.scope/${name}`, "utf8").trim();
const row = (check, wanted, found, ok = wanted === found) =>
  console.log(`ROW ${JSON.stringify([check, wanted, found, ok])}`);
const near = (check, wanted, found, tolerance) =>
  row(check, wanted.toFixed(2), found.toFixed(2), Math.abs(found / wanted - 1) <= tolerance);

async function until(what, probe) {
  for (const deadline = Date.now() + 180_000; Date.now() < deadline; await sleep(500)) {
    const found = probe();
    if (found) return found;
  }
  throw new Error(`Timed out waiting for ${what}`);
}

const containerOf = (service) =>
  docker("ps", "-q", "--no-trunc", "-f", `label=com.docker.swarm.service.name=${service}`);
const settingsOf = (id) =>
  ["cpuset.cpus.effective", "cpu.weight", "memory.low", "io.max"]
    .map((name) => groupFile(id, name) || "unset")
    .join(", ");

function create(name, flags, script) {
  const common = "service create -d --no-resolve-image --restart-delay 0s --stop-grace-period 0s --name";
  docker(...`${common} ${name} ${flags} lab/busybox sh -c`.split(" "), script);
  return until(name, () => containerOf(name));
}

async function checkLimits(id, when) {
  await until("the limits", () => groupFile(id, "io.max").includes(`wbps=${5 * MIB}`));
  const clock = "cut -d' ' -f1 /proc/uptime";
  const write = "dd if=/dev/zero of=/tmp/written bs=256k count=160 oflag=direct 2>/dev/null";
  const script = `grep Cpus_allowed_list /proc/self/status && ${clock} && ${write} && ${clock}`;
  const [status, start, end] = docker("exec", id, "sh", "-c", script).split("\n");
  row(`Cpus_allowed_list, ${when}`, "1", status.split("\t")[1]);
  near(`Direct writes in MiB/s, ${when}`, 5, 40 / (end - start), 0.1);
  row(`cpu.weight, ${when}`, "500", groupFile(id, "cpu.weight"));
  row(`memory.low, ${when}`, String(32 * MIB), groupFile(id, "memory.low"));
}

/** The sampler against the kernel's own counters, read over the same seconds. */
async function checkMeasuring() {
  const spin = "head -c 40m /dev/zero >/dev/shm/held; while :; do :; done";
  const write =
    "while :; do dd if=/dev/zero of=/tmp/written bs=256k count=40 oflag=direct conv=notrunc; done 2>/dev/null";
  const [busy, writer] = [
    await create("busy", "--limit-cpu 0.3", spin),
    await create("writer", "-l swarmopt.io.write-bps=2MB", write),
  ];
  swarmopt("limits", "apply");
  const { NodeSampler } = await import("/job/dist/agent/sampler.js");
  const { connectDocker } = await import("/job/dist/docker/client.js");
  const { silentLog } = await import("/job/dist/base/log.js");
  const sampler = await NodeSampler.create(await connectDocker(), { source: "auto", hostRoot: "/" }, silentLog);
  const number = (id, name, pattern) => Number(pattern.exec(groupFile(id, name))[1]);
  const look = async () => ({
    sample: await sampler.sample(),
    at: performance.now() / 1000,
    cpu: number(busy, "cpu.stat", /usage_usec (\d+)/) / 1e6,
    waiting: number(busy, "cpu.pressure", /some .*total=(\d+)/) / 1e6,
    written: number(writer, "io.stat", /wbytes=(\d+)/) / MIB,
  });
  await look();
  const before = await look();
  await sleep(10_000);
  const after = await look();
  const kernel = (counter) => (after[counter] - before[counter]) / (after.at - before.at);
  const task = (name) => after.sample.tasks.find(({ service }) => service === name);
  row("The agent's source", "cgroup-v2", sampler.source);
  near("Measured cores", kernel("cpu"), task("busy").cpu, 0.05);
  near("Measured CPU waiting", kernel("waiting"), task("busy").waiting, 0.05);
  near("Measured MiB/s written", kernel("written"), task("writer").diskWrite / MIB, 0.05);
  const { usage, stats } = JSON.parse(
    run("curl", "-s", "--unix-socket", "/run/docker.sock", `http://docker/containers/${busy}/stats?stream=false`),
  ).memory_stats;
  near("Measured MiB, against docker stats", (usage - stats.inactive_file) / MIB, task("busy").memory / MIB, 0.05);
  const tasks = task("busy").cpu + task("writer").cpu;
  const node = after.sample.node.cpu;
  row("Measured cores of the node", `${tasks.toFixed(2)} to 2`, node.toFixed(2), node >= 0.9 * tasks && node <= 2);
  sampler.close();
}

row("Cgroup driver and version", "systemd 2", docker("info", "-f", "{{.CgroupDriver}} {{.CgroupVersion}}"));
const labels = ["cpuset=1", "io.write-bps=5MB/s", "cpu-weight=500", "memory-soft=32m"];
const first = await create("limited", labels.map((label) => `-l swarmopt.${label}`).join(" "), "sleep 1d");
const original = settingsOf(first);
const daemon = spawn(process.execPath, [CLI, "daemon"], { env, stdio: "inherit" });
await checkLimits(first, "first task");

docker("kill", first);
const second = await until("a replacement", () => containerOf("limited").replace(first, ""));
await checkLimits(second, "replacement");
const limited = settingsOf(second);
run("systemctl", "daemon-reload");
await sleep(5000);
row("Settings after systemctl daemon-reload", limited, settingsOf(second));

daemon.kill("SIGKILL");
await once(daemon, "exit");
console.log(swarmopt("limits", "reset"));
row("Settings after limits reset", original, settingsOf(second));
run("systemctl", "daemon-reload");
await sleep(2000);
const allowed = docker("exec", second, "grep", "Cpus_allowed_list", "/proc/self/status").split("\t")[1];
row("CPUs and weight after one more reload", "0-1 100", `${allowed} ${groupFile(second, "cpu.weight")}`);
docker("service", "rm", "limited");
await checkMeasuring();
