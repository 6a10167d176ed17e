import { rmSync } from "node:fs";
import { totalmem } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { runAgent, sampleLocally } from "../../../src/agent/run.js";
import { measureOnce, NodeSampler } from "../../../src/agent/sampler.js";
import { silentLog } from "../../../src/base/log.js";
import { settingsSchema } from "../../../src/config/settings.js";
import { reportSchema } from "../../../src/protocol/report.js";
import { fakeEngine, keptLog, scratchFolder, taskContainer, writeFiles } from "../../support/fake-host.js";

const ID = "c".repeat(64);
const CGROUPS = "sys/fs/cgroup";
const settingsFor = (hostRoot, more) => ({ ...settingsSchema.parse({}).agent, hostRoot, interval: 10, ...more });

function group(path, microseconds, memory) {
  const files = { "cpu.stat": `usage_usec ${microseconds}\n`, "memory.current": `${memory}\n` };
  const all = Object.entries({ ...files, "memory.stat": "inactive_file 0\n" });
  return Object.fromEntries(all.map(([name, text]) => [join(CGROUPS, path, name), text]));
}

function host(files) {
  return writeFiles(scratchFolder(), {
    [`${CGROUPS}/cgroup.controllers`]: "cpu memory\n",
    "proc/stat": "cpu  100 0 0 900 0 0 0 0 0 0\n",
    "proc/meminfo": "MemTotal:  1000 kB\nMemFree:  100 kB\nMemAvailable:  600 kB\n",
    "proc/77/cgroup": `0::/../${ID}\n`,
    "proc/77/net/dev": "",
    ...files,
  });
}

const LIMITED_ROOT = {
  ...group("", 0, 5000),
  [`${CGROUPS}/cgroup.type`]: "domain\n",
  [`${CGROUPS}/cpu.max`]: "25000 100000\n",
  [`${CGROUPS}/memory.max`]: "8192\n",
};

const measure = async (engine, root) =>
  reportSchema.parse(await measureOnce(engine, settingsFor(root), { milliseconds: 15 }));

test.each([`docker/${ID}`, `system.slice/docker-${ID}.scope`, `own.slice/own-apps.slice/docker-${ID}.scope`])(
  "finds a task under %s, and inspects it once",
  async (path) => {
    const engine = fakeEngine({ [ID]: taskContainer() });
    const report = await measure(engine, host(group(path, 1, 4096)));
    expect(report).toMatchObject({ source: "cgroup-v2", host: { memory: totalmem() } });
    expect(report.samples[0]).toMatchObject({ node: { memory: 400 * 1024 }, tasks: [{ slot: 3, memory: 4096 }] });
    expect(engine.calls.filter((call) => call.includes(ID))).toHaveLength(1);
  },
);

test("a limited root that holds the engine's containers is the node", async () => {
  const root = host({ ...LIMITED_ROOT, ...group(`docker/${ID}`, 1, 4096) });
  const report = await measure(fakeEngine({ [ID]: taskContainer() }), root);
  expect(report.host).toMatchObject({ cpu: 0.25, memory: 8192 });
  expect(report.samples[0].node.memory).toBe(5000);
});

test("a limited root that holds none of them is the agent's own container, and says nothing of the node", async () => {
  const report = await measure(fakeEngine({ [ID]: taskContainer() }), host(LIMITED_ROOT));
  expect(report).toMatchObject({ source: "docker-stats", host: { cpu: 64, memory: 2 ** 40 } });
  expect(report.samples[0].node).toBeUndefined();
});

test("an agent told to use cgroups does not start without them", async () => {
  const settings = { agent: settingsFor(host({}), { source: "cgroup" }) };
  const client = fakeEngine({ [ID]: taskContainer() });
  await expect(runAgent({ client, settings, log: silentLog })).rejects.toThrow("cgroups cannot be read");
});

test("a counter reset, and then a stop, give no sample of the task", async () => {
  const root = host(group(`docker/${ID}`, 900, 4096));
  const sampler = await NodeSampler.create(fakeEngine({ [ID]: taskContainer() }), settingsFor(root), silentLog);
  expect(await sampler.sample()).toBeUndefined();
  writeFiles(root, group(`docker/${ID}`, 5, 4096));
  expect((await sampler.sample()).tasks).toEqual([]);
  expect((await sampler.sample()).tasks).toHaveLength(1);
  rmSync(join(root, CGROUPS, "docker"), { recursive: true });
  expect((await sampler.sample()).tasks).toEqual([]);
});

test("the engine is asked for its containers only when their cgroups have changed", async () => {
  const [other, containers] = ["d".repeat(64), { [ID]: taskContainer() }];
  const [root, engine] = [host(group(`docker/${ID}`, 1, 4096)), fakeEngine(containers)];
  const sampler = await NodeSampler.create(engine, settingsFor(root), silentLog);
  const look = async () => {
    await sampler.sample();
    const lists = engine.calls.filter((call) => call.includes("/containers/json"));
    return { lists: lists.length, tasks: (await sampler.report([], [])).containers.length };
  };
  await look();
  expect(await look()).toEqual({ lists: 1, tasks: 1 });

  // A container has its group before the engine lists it.
  writeFiles(root, group(`docker/${other}`, 1, 4096));
  expect(await look()).toEqual({ lists: 2, tasks: 1 });
  containers[other] = taskContainer();
  expect(await look()).toEqual({ lists: 3, tasks: 2 });
  expect(await look()).toEqual({ lists: 3, tasks: 2 });

  rmSync(join(root, CGROUPS, "docker", ID), { recursive: true });
  delete containers[ID];
  expect(await look()).toEqual({ lists: 4, tasks: 1 });
});

test.each([
  ["a task", taskContainer(), [1, 1, 2]],
  ["no task", taskContainer({ Config: { Labels: {} } }), [1, 2, 3]],
])("beside %s, unchanged cgroups are trusted only for a while", async (_, container, expected) => {
  const engine = fakeEngine({ [ID]: container });
  const sampler = await NodeSampler.create(engine, settingsFor(host(group(`docker/${ID}`, 1, 4096))), silentLog);
  const clock = vi.spyOn(performance, "now");
  onTestFinished(() => clock.mockRestore());
  const lists = [];
  for (const minutes of [0, 2, 11]) {
    clock.mockReturnValue(minutes * 60_000);
    await sampler.sample();
    lists.push(engine.calls.filter((call) => call.includes("/containers/json")).length);
  }
  expect(lists).toEqual(expected);
});

test("a volume is shared by its own options, and one from the image is anonymous", async () => {
  const names = ["nfs", "cifs", "plain", "fromImage"];
  const container = taskContainer({
    HostConfig: { Mounts: names.slice(0, 3).map((Source) => ({ Source })) },
    Mounts: names.map((Name, at) => ({ Type: "volume", Name, Destination: `/${at}`, Driver: "local", RW: true })),
  });
  const volumes = {
    "/volumes/nfs": { Options: { type: "nfs4" } },
    "/volumes/cifs": { Options: { type: "cifs", o: "password=hunter2" } },
    "/volumes/plain": { Options: null },
  };
  const report = await measure(fakeEngine({ [ID]: container }, volumes), host(group(`docker/${ID}`, 1, 1)));
  expect(report.containers[0].mounts.map(({ source, shared }) => [source, shared])).toEqual([
    ["nfs", true],
    ["cifs", true],
    ["plain", false],
    [undefined, false],
  ]);
});

test("sampling outlasts an engine's restart, and logs it once", async () => {
  const [engine, log, stop, reports] = [fakeEngine(), keptLog(), new AbortController(), []];
  const deliver = (report) => (reports.push(report), { version: 1, paths: [] });
  const running = sampleLocally(engine, { agent: settingsFor(host({})), dataDir: host({}) }, log, deliver, stop.signal);
  await vi.waitUntil(() => reports.length > 0, 20_000);
  Object.assign(engine, { down: true, calls: [], swarm: { ...engine.swarm, NodeID: "rejoined" } });
  await vi.waitUntil(() => engine.calls.length > 3, 20_000);
  engine.down = false;
  await vi.waitUntil(() => reports.at(-1).nodeId === "rejoined", 20_000);
  stop.abort();
  await running;
  expect(log.lines.filter(({ level }) => level === "warn")).toMatchObject([{ error: "Docker is not running" }]);
});

test("an engine outside a swarm is refused in one line", async () => {
  const engine = Object.assign(fakeEngine(), { swarm: { NodeID: "", LocalNodeState: "inactive" } });
  await expect(measure(engine, host({}))).rejects.toThrow("not part of a swarm");
});
