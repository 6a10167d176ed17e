import { existsSync, mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";
import { afterAll, beforeAll, expect, test, vi } from "vitest";
import { measureOnce } from "../../src/agent/sampler.js";
import { settingsSchema } from "../../src/config/settings.js";
import { connectDocker } from "../../src/docker/client.js";
import { CLI, finished, IMAGE, startLab, waitFor } from "../support/lab.js";
import { IS_SHORT } from "../support/short.js";

const SINK = fileURLToPath(new URL("../support/report-sink.js", import.meta.url));
const MIB = 1024 ** 2;
const BURN = "head -c 40m /dev/zero >/dev/shm/held; while :; do :; done";

const home = mkdtempSync(join(tmpdir(), "swarmopt-agent-"));
const config = join(home, "config.yaml");
const reports = [];
const children = [];
const agents = {};
let lab;

function start(n, args, env) {
  const child = lab.spawnOn(n, process.execPath, args, { env });
  children.push(child);
  child.log = "";
  child.stderr.on("data", (text) => (child.log += text));
  return child;
}

const startAgent = (n, env) => start(n, [CLI, "agent", "--config", config], { SWARMOPT_AGENT_INTERVAL: "1s", ...env });
const reportsOf = (n) => reports.filter((report) => report.nodeId === lab.nodeId(n));
const samplesOf = (n) => reportsOf(n).flatMap((report) => report.samples);
const waitForReport = (n, what, fits) => waitFor(what, () => reportsOf(n).findLast(fits), { timeoutMs: 30_000 });

function createService(name, ...args) {
  return lab.docker(1, "service", "create", "--detach", "--no-resolve-image", "--name", name, ...args);
}

/** The kernel's own figures for a group under node `n`, by code that shares nothing with the agent. */
function readGroup(n, group) {
  const read = (controller, file) => readFileSync(join(lab.cgroup(n, controller), group, file), "utf8");
  const value = (text, name) => Number(new RegExp(`^${name} (\\d+)`, "m").exec(text)[1]);
  const stat = read("memory", "memory.stat");
  const at = Date.now();
  if (existsSync(join(lab.cgroup(n, "memory"), "cgroup.controllers"))) {
    const memory = Number(read("memory", "memory.current")) - value(stat, "inactive_file");
    return { at, seconds: value(read("cpu", "cpu.stat"), "usage_usec") / 1e6, memory };
  }
  const memory = Number(read("memory", "memory.usage_in_bytes")) - value(stat, "total_inactive_file");
  return { at, seconds: Number(read("cpuacct", "cpuacct.usage")) / 1e9, memory };
}

/** The agent's samples and the kernel's figures over the same few seconds. */
async function watch(n, group) {
  const readAtNextSample = async (count) => {
    await waitFor("a sample", () => samplesOf(n).length >= count, { intervalMs: 5 });
    return { count: samplesOf(n).length, ...readGroup(n, group) };
  };
  const first = await readAtNextSample(samplesOf(n).length + 1);
  const last = await readAtNextSample(first.count + 6);
  const cpu = (last.seconds - first.seconds) / ((last.at - first.at) / 1000);
  return { samples: samplesOf(n).slice(first.count, last.count), cpu, memory: last.memory };
}

function meanOver(samples, figure) {
  const total = (term) => samples.reduce((sum, sample) => sum + term(sample) * sample.seconds, 0);
  return total(figure) / total(() => 1);
}

function expectWithinFivePercent(measured, truth, what) {
  expect(Math.abs(measured / truth - 1), `${what}: ${measured} against ${truth}`).toBeLessThan(0.05);
}

beforeAll(async () => {
  lab = await startLab({ nodes: 3 });
  await lab.cap(3, 0.75, 600);
  const init = await lab.swarmopt(["init", "--config", config]);
  if (init.code !== 0) throw new Error(init.stderr);
  const sink = start(1, [SINK, join(home, "secrets"), home, "/run", "/no/such/path"]);
  createInterface({ input: sink.stdout }).on("line", (line) => reports.push(JSON.parse(line)));
  const onWorkers = ["--mode", "global", "--constraint", "node.role==worker"];
  await createService("burn", ...onWorkers, "--limit-cpu", "0.2", IMAGE, "sh", "-c", BURN);
  agents[1] = startAgent(1);
  agents[2] = startAgent(2);
  agents[3] = startAgent(3, { SWARMOPT_AGENT_SOURCE: "docker-stats" });
  const settled = (report) => report.samples.at(-1).tasks.some((task) => task.memory > 40 * MIB);
  for (const n of [2, 3]) await waitForReport(n, `the load on node ${n}`, settled);
});

afterAll(async () => {
  for (const child of children) child.stop("SIGKILL");
  await lab?.down();
  rmSync(home, { recursive: true, force: true });
});

test("tasks measured from cgroups and from docker stats agree with the kernel within 5%", async () => {
  const tasks = await lab.runningTasks("burn");
  const compare = async (n) => {
    const task = tasks.find(({ NodeID }) => NodeID === lab.nodeId(n));
    const truth = await watch(n, `docker/${task.Status.ContainerStatus.ContainerID}`);
    const last = truth.samples.at(-1).tasks[0];
    expect(last).toMatchObject({ taskId: task.ID, service: "burn", slot: 0 });
    const mean = (figure) => meanOver(truth.samples, (sample) => sample.tasks[0][figure]);
    expectWithinFivePercent(mean("cpu"), truth.cpu, `CPU on node ${n}`);
    expectWithinFivePercent(last.memory, truth.memory, `memory on node ${n}`);
    expect(mean("throttled")).toBeGreaterThan(0.3);
  };
  await Promise.all([compare(2), compare(3)]);
  expect(reportsOf(2).at(-1).source).toMatch(/^cgroup-v[12]$/);
  expect(reportsOf(3).at(-1).source).toBe("docker-stats");
});

test("a capped node has its cgroup's size, also when capped while the agent runs", async () => {
  expect(reportsOf(3).at(-1).host).toMatchObject({ cpu: 0.75, memory: 600 * MIB });
  expect(reportsOf(2).at(-1).host.memory).toBeGreaterThan(700 * MIB);
  await lab.cap(2, 0.5, 700);
  await waitForReport(2, "the new size", ({ host }) => host.cpu === 0.5 && host.memory === 700 * MIB);
});

test.skipIf(IS_SHORT)("load from outside Swarm counts for its own node alone, and for no task", async () => {
  const id = await lab.docker(3, "run", "--detach", "--cpus", "0.3", IMAGE, "sh", "-c", BURN);
  await waitFor("the outside load", () => readGroup(3, `docker/${id}`).memory > 40 * MIB);
  const [busy, idle] = await Promise.all([watch(3, ""), watch(1, "")]);
  const nodeCpu = ({ samples }) => meanOver(samples, (sample) => sample.node.cpu);
  expectWithinFivePercent(nodeCpu(busy), busy.cpu, "node CPU");
  expectWithinFivePercent(busy.samples.at(-1).node.memory, busy.memory, "node memory");
  expect(busy.samples.at(-1).tasks.map((task) => task.service)).toEqual(["burn"]);
  expect(nodeCpu(busy) - meanOver(busy.samples, (sample) => sample.tasks[0].cpu)).toBeGreaterThan(0.15);
  expect(nodeCpu(idle)).toBeLessThan(0.15);
  await lab.docker(3, "rm", "--force", id);
});

test("real mounts, health checks, slots and traffic are reported", async () => {
  await createService(
    "store",
    "--constraint",
    "node.hostname==node2",
    "--health-cmd",
    "true",
    "--health-interval",
    "1s",
    "--mount",
    "type=volume,dst=/anonymous",
    "--mount",
    "type=volume,src=uploads,dst=/named",
    "--mount",
    `type=bind,src=${home},dst=/settings,readonly`,
    IMAGE,
    "ping",
    "-s",
    "1000",
    "-i",
    "0.1",
    lab.address(2),
  );
  const pinging = (task) => task.service === "store" && task.networkIn > 5000;
  const report = await waitForReport(2, "the task's traffic", ({ samples }) => samples.at(-1).tasks.some(pinging));
  expect(report.samples.at(-1).tasks.find(pinging).slot).toBe(1);
  const facts = Object.fromEntries(report.containers.map((container) => [container.service, container]));
  expect(facts.burn).toMatchObject({ healthCheck: false, mounts: [] });
  expect(facts.store.healthCheck).toBe(true);
  expect(facts.store.mounts).toEqual([
    { type: "volume", target: "/anonymous", driver: "local", readOnly: false, shared: false },
    { type: "volume", source: "uploads", target: "/named", driver: "local", readOnly: false, shared: false },
    { type: "bind", source: home, target: "/settings", readOnly: true, shared: false },
  ]);
});

test("two nodes give a path one identity just when they see the same storage", async () => {
  const checked = async (n) => (await waitForReport(n, "path facts", ({ paths }) => paths.length === 3)).paths;
  const [[common, own, missing], other] = [await checked(2), await checked(3)];
  expect(common).toEqual({ path: home, exists: true, identity: other[0].identity });
  expect(own.exists).toBe(true);
  expect(own.identity).not.toBe(other[1].identity);
  expect(missing).toEqual({ path: "/no/such/path", exists: false });
});

test("an engine seen from outside its node gives its tasks and its own size, and nothing of this machine", async () => {
  const { agent } = settingsSchema.parse({});
  const measure = async (n) => {
    vi.stubEnv("DOCKER_HOST", lab.dockerHost(n));
    return measureOnce(await connectDocker(), agent, { milliseconds: 600, paths: [home] });
  };
  const [empty, busy] = [await measure(1), await measure(3)];
  vi.unstubAllEnvs();
  const { NCPU, MemTotal } = await lab.api(3, "GET", "/info");
  for (const report of [empty, busy]) {
    expect(report).toMatchObject({ source: "docker-stats", host: { cpu: NCPU, memory: MemTotal }, paths: [] });
    expect(report.samples[0].node).toBeUndefined();
  }
  expect(busy.samples[0].tasks).toMatchObject([{ service: "burn" }]);
});

test("an agent stops cleanly, and one with a wrong token is refused and says so once", async () => {
  const ended = finished(agents[1]);
  agents[1].stop();
  await ended;
  expect(agents[1].log).toContain('"Stopped"');
  const token = readFileSync(join(home, "secrets/agent.token"), "utf8").replace(/\w{64}\s*$/, "0".repeat(64));
  const intruder = startAgent(1, { SWARMOPT_AGENT_TOKEN: token });
  await waitFor("the refusal", () => intruder.log.includes("The agent token is wrong"));
  const [heard, rounds] = [reportsOf(1).length, reportsOf(2).length];
  await waitFor("three more rounds", () => reportsOf(2).length >= rounds + 3);
  expect(reportsOf(1)).toHaveLength(heard);
  expect(intruder.log.match(/Cannot report/g)).toHaveLength(1);
  expect(intruder.log).not.toContain("0".repeat(64));
});
