import { join } from "node:path";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import { afterAll, beforeAll, expect, test } from "vitest";
import { Fleet } from "../support/fleet.js";
import { finished, IMAGE, startLab, waitFor } from "../support/lab.js";
import { IS_SHORT } from "../support/short.js";

const SINK = join(import.meta.dirname, "../support/report-sink.js");
const MIB = 1024 ** 2;
const take = (mebibytes) => `dd if=/dev/zero of=/dev/null bs=${mebibytes}M count=1`;
const fill = (mebibytes) => `dd if=/dev/zero of=/file bs=1M count=${mebibytes}`;

const reports = [];
let lab, fleet, sink;

const killsOf = (service) =>
  reports.flatMap(({ oomKills = [] }) => oomKills).filter((kill) => kill.service === service);
const samples = () => reports.flatMap((report) => report.samples);
const startOf = (service) =>
  samples()
    .flatMap(({ starts = [] }) => starts)
    .findLast((start) => start.service === service);
const rowsOf = (service) =>
  samples()
    .flatMap(({ tasks }) => tasks)
    .filter((task) => task.service === service);
const firstKill = (service) => waitFor(`a kill of ${service}`, () => killsOf(service)[0], { timeoutMs: 20_000 });

function deploy(name, script, ...flags) {
  const placing = ["--constraint=node.role==worker", "--restart-condition=none", "--stop-grace-period=0s"];
  const common = ["--detach", "--no-resolve-image", `--name=${name}`, ...placing];
  return lab.docker(1, "service", "create", ...common, ...flags, IMAGE, "sh", "-c", script);
}

async function containerOf(service) {
  const task = await waitFor(service, async () => (await lab.runningTasks(service))[0]);
  return task.Status.ContainerStatus;
}

beforeAll(async () => {
  lab = await startLab({ nodes: 2 });
  fleet = new Fleet(lab);
  await Promise.all([
    fleet.configure({ agent: { interval: "2s" } }),
    deploy("earlier", `${take(80)}; ${fill(20)}; sleep 1d`),
    deploy("stopped", "sleep 1d", "--limit-memory=32m"),
    deploy("signalled", "sleep 1d", "--limit-memory=32m"),
  ]);
  sink = lab.spawnOn(1, process.execPath, [SINK, join(fleet.folder, "secrets")]);
  createInterface({ input: sink.stdout }).on("line", (line) => reports.push(JSON.parse(line)));
  fleet.start(2, "agent");
  await waitFor("a report", () => reports.length > 0);
  await Promise.all([
    deploy("at-once", `exec ${take(64)}`, "--limit-memory=8m"),
    deploy("later", `sleep 2.5; exec ${take(64)}`, "--limit-memory=32m"),
    deploy("parent", `sleep 1; ${take(64)}; sleep 1d`, "--limit-memory=32m"),
    deploy("peak-then-cache", `${take(80)}; ${fill(120)}; sleep 1d`),
    deploy("passing-file", `${fill(120)}; rm /file; sleep 1d`),
  ]);
});

afterAll(async () => {
  sink?.stop("SIGKILL");
  await fleet?.stop();
  await lab?.down();
});

test("a task that meets its limit is told of once, and a plain SIGKILL beside it is not", async () => {
  const [stopped, signalled] = await Promise.all(["stopped", "signalled"].map(containerOf));
  await firstKill("at-once");
  await lab.docker(2, "kill", stopped.ContainerID);
  await finished(lab.spawnOn(2, "sh", ["-c", `kill -9 ${signalled.PID}`]));
  await Promise.all(["later", "parent"].map(firstKill));
  await sleep(2000);
  const [task] = await lab.tasks("later");
  expect(killsOf("later")).toMatchObject([{ taskId: task.ID, slot: 1, cause: "limit", limit: 32 * MIB, ended: true }]);
  expect(killsOf("at-once")).toMatchObject([{ cause: "limit", limit: 8 * MIB, ended: true }]);
  expect(killsOf("parent")).toMatchObject([{ cause: "limit", ended: false }]);
  for (const service of ["stopped", "signalled"]) {
    expect((await lab.tasks(service))[0].Status.ContainerStatus.ExitCode).toBe(137);
    expect(killsOf(service)).toEqual([]);
  }
});

test("a start-up peak between samples is found, and cache is not taken for one", async () => {
  await waitFor("samples", () => ["peak-then-cache", "passing-file"].every((service) => rowsOf(service).length > 0));
  const mebibytes = (service) => startOf(service).peak / MIB;
  expect(startOf("peak-then-cache").watched).toBe(true);
  expect(mebibytes("peak-then-cache")).toBeGreaterThan(70);
  expect(mebibytes("peak-then-cache")).toBeLessThan(100);
  expect(rowsOf("peak-then-cache").at(-1).held).toBeLessThan(10 * MIB);
  expect(mebibytes("passing-file")).toBeLessThan(20);
  expect(mebibytes("earlier")).toBeGreaterThan(55);
  expect(reports.at(-1).disk.total).toBeGreaterThan(reports.at(-1).disk.used);
});

test("the agent keeps the files of running tasks open, and lets go of the others", async () => {
  const open = async () => (await finished(lab.spawnOn(2, "sh", ["-c", "ls -l /proc/[0-9]*/fd"]))).stdout;
  const [running, [ended]] = await Promise.all([containerOf("earlier"), lab.tasks("stopped")]);
  await waitFor(
    "closed files",
    async () => !(await open()).includes(`${ended.Status.ContainerStatus.ContainerID}/memory.stat`),
  );
  expect(await open()).toContain(`${running.ContainerID}/memory.stat`);
});

test.skipIf(IS_SHORT)("a node that runs out is another cause, and its other tasks are not called victims", async () => {
  await lab.cap(2, 2, 600);
  await deploy("unlimited", `sleep 1; exec ${take(900)}`);
  await firstKill("unlimited");
  await deploy("roomy", `sleep 3; exec ${take(900)}`, "--limit-memory=2g");
  await firstKill("roomy");
  await sleep(2000);
  expect([...killsOf("unlimited"), ...killsOf("roomy")]).toMatchObject([
    { cause: "node", ended: true },
    { cause: "node", limit: 2048 * MIB, ended: true },
  ]);
  expect(["earlier", "peak-then-cache", "passing-file"].flatMap(killsOf)).toEqual([]);
  expect(killsOf("parent")).toHaveLength(1);
});

test.skipIf(IS_SHORT)("none of many tasks that die in their first moment is missed", async () => {
  await deploy("many", `exec ${take(64)}`, "--limit-memory=8m", "--replicas=12");
  await waitFor("twelve kills", () => killsOf("many").length >= 12, { timeoutMs: 25_000 }).catch(() => {});
  const ids = (await lab.tasks("many")).map(({ ID }) => ID);
  expect(new Set(killsOf("many").map(({ taskId }) => taskId))).toEqual(new Set(ids));
  expect(killsOf("many").map(({ cause }) => cause)).toEqual(ids.map(() => "limit"));
});
