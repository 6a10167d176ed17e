import { split } from "shlex";
import { expect, onTestFinished, test, vi } from "vitest";
import { SwarmError } from "../../../src/cluster/swarm.js";
import { leaseRegister, pauseRegister } from "../../../src/control/actions/records.js";
import { Health } from "../../../src/control/health.js";
import { writeMaintenance } from "../../../src/control/maintenance/record.js";
import { Observer } from "../../../src/control/observing/observer.js";
import { DockerSwarm } from "../../../src/docker/swarm.js";
import { Answers } from "../../../src/server/dashboard/answers.js";
import { attentionOf } from "../../../src/server/dashboard/attention.js";
import { later, orRecent } from "../../../src/server/dashboard/cache.js";
import { cureOf } from "../../../src/server/dashboard/concerns/concern.js";
import { SlowRunner } from "../../../src/server/dashboard/slow-runner.js";
import { DemoAgents } from "../../../src/simulation/demo/agents.js";
import { DemoEngine } from "../../../src/simulation/demo/engine.js";
import { inventWorld } from "../../../src/simulation/demo/world.js";
import { readLongNodeLoad } from "../../../src/store/node-load.js";
import { readServiceLoad } from "../../../src/store/service-load.js";
import { Store } from "../../../src/store/store.js";
import { scratch } from "../../support/cli.js";
import { settingsWith } from "../../support/snapshots.js";

const HOLDER = { token: "t", actor: "move", hostname: "node1", processSpace: "", pid: 1, since: Date.now() };

/** A swarm with nothing amiss: no volumes, and nodes with room. The slow answers stay pending. */
function stage() {
  const world = inventWorld(6, 1);
  for (const node of world.nodes) Object.assign(node, { cpu: 16, memory: 2 ** 36 });
  for (const service of world.services) Object.assign(service, { volume: undefined, labels: {} });
  const [engine, store, health] = [new DemoEngine(world), Store.inMemory(), new Health()];
  const [swarm, agents] = [new DockerSwarm(engine), new DemoAgents(world, engine)];
  for (const report of agents.reports(Date.now(), 10)) store.addReport({ ...report, measuresWaits: true }, Date.now());
  const slow = vi.spyOn(SlowRunner.prototype, "run").mockReturnValue(new Promise(() => {}));
  onTestFinished(() => slow.mockRestore());
  const answers = new Answers({ swarm, store, health, observer: new Observer(swarm, store), settings: settingsWith() });
  return {
    engine,
    agents,
    swarm,
    health,
    answers,
    pressing: async () => (await attentionOf(answers)).concerns.filter(({ severity }) => severity !== "notice"),
    work: async () => answers.overview(await answers.look()).work,
  };
}

test("a well swarm raises nothing, and what is not yet checked is named", async () => {
  const { answers, pressing } = stage();
  expect(await pressing()).toEqual([]);
  expect(await attentionOf(answers)).toMatchObject({
    isPartial: true,
    unchecked: [expect.stringMatching(/capacity/), expect.stringMatching(/leaks/)],
  });
});

test("a lost node and a service that is down come before a pause, and a name stays one harmless word", async () => {
  const { engine, swarm, pressing } = stage();
  Object.assign(engine.nodes[4], { Status: { State: "down" } }).Description.Hostname = "a b'; rm $x";
  const task = engine.tasks.find(({ ServiceID }) => ServiceID === "shop_db");
  Object.assign(task, { NodeID: "", Status: { State: "pending", Err: "no suitable node" } });
  await pauseRegister.write(swarm, {}, { pause: { by: "root", at: Date.now() } });
  const [node, service, ...rest] = await pressing();
  expect(split(node.command)).toEqual(["docker", "node", "ps", "a b'; rm $x"]);
  expect(service).toMatchObject({
    severity: "critical",
    title: "shop_db is down.",
    command: "swarmopt explain shop_db",
  });
  expect(service.evidence).toContain("Swarm cannot place a task: no suitable node.");
  expect(rest).toMatchObject([{ severity: "warning", command: "swarmopt resume" }]);
});

test("a service that meets its limit on several nodes is one concern, and a node that is not measured is named", async () => {
  const { answers, agents, pressing } = stage();
  for (let age = 30_000; age >= 0; age -= 10_000)
    for (const report of agents.reports(Date.now() - age + 1, 10)) {
      for (const task of report.samples[0].tasks.filter(({ service }) => service === "shop_api"))
        Object.assign(task, { throttled: 0.8, limitsMet: [{ kind: "cpu", value: 0.5 }] });
      answers.source.store.addReport({ ...report, measuresWaits: report.nodeId !== "node-id-6" }, report.sentAt);
    }
  expect(await pressing()).toMatchObject([
    {
      title: "shop_api is held back by its own limit.",
      evidence: [
        expect.stringMatching(/limit of 0.5 cores.*of the last 40 s/),
        expect.stringMatching(/also waits on node\d, node\d/),
      ],
      command: "docker service update --limit-cpu 1 shop_api",
    },
  ]);
  expect((await attentionOf(answers)).unchecked).toContain("Who slows whom is not measured on node6.");
});

test("a runtime's error, which can quote the environment, is not shown", async () => {
  const { engine, pressing } = stage();
  const task = engine.tasks.find(({ ServiceID }) => ServiceID === "shop_db");
  Object.assign(task, {
    CreatedAt: "2020-01-01T00:00:00Z",
    Status: { State: "starting", Err: "setenv PASSWORD=hunter2" },
  });
  const concerns = await pressing();
  expect(concerns).toMatchObject([{ title: "shop_db is down." }]);
  expect(JSON.stringify(concerns)).not.toContain("hunter2");
});

test("without Docker it says so, and never that all is well", async () => {
  const { engine, health, answers } = stage();
  engine.get = () => Promise.reject(new SwarmError("unavailable", "The swarm has no leader."));
  expect((await attentionOf(answers)).unchecked).toEqual([expect.stringMatching(/could not be checked.*no leader/)]);
  health.failed("swarm", "The swarm has no leader.");
  expect((await attentionOf(answers)).concerns).toMatchObject([
    { severity: "critical", evidence: ["The swarm has no leader."] },
  ]);
});

test("an action with a holder is work, and one without needs recovery", async () => {
  const end = (hostname) => ({ id: hostname, hostname, imageId: "" });
  const journal = {
    id: "a",
    kind: "move-with-data",
    version: 1,
    startedAt: Date.now(),
    service: "shop_db",
    from: end("node2"),
    to: end("node4"),
    image: "",
    services: [{ id: "shop_db", service: "shop_db", replicas: 1, spec: "" }],
    carried: [{ source: "shop_data", labels: {}, bytes: 2 ** 31 }],
    ...Object.fromEntries(["images", "olderCopies", "unguarded", "newlyKept"].map((key) => [key, []])),
    stopMs: 0,
    expectedDowntimeMs: 9000,
    phase: "closing",
  };
  const [alive, dead] = [stage(), stage()];
  await leaseRegister.write(alive.swarm, {}, { journal, holder: HOLDER });
  await leaseRegister.write(dead.swarm, {}, { journal });
  const [work] = await alive.work();
  expect(work).toMatchObject({
    title: "Moving shop_db with its data from node2 to node4",
    detail: expect.stringMatching(/2\.0 GiB.*9 s/),
  });
  expect(work.steps[work.step]).toBe("Stop it, and copy the rest");
  expect(await alive.pressing()).toEqual([]);
  expect([await dead.work(), await dead.pressing()]).toMatchObject([[], [{ command: "swarmopt recover" }]]);
});

test("maintenance shows its node and phase, until its runner falls silent", async () => {
  const [alive, silent] = [stage(), stage()];
  for (const [{ engine, swarm }, aliveAt] of [
    [alive, Date.now()],
    [silent, 0],
  ]) {
    engine.nodes[5].Spec.Availability = "drain";
    const entry = { nodeId: "node-id-6", hostname: "node6", since: Date.now(), phase: "reboot", wasDrained: false };
    await writeMaintenance(
      swarm,
      {},
      {
        runner: { token: "t", hostname: "node1", pid: 1, aliveAt },
        run: { startedAt: Date.now(), done: ["node-id-5", "node-id-6"], excused: [] },
        nodes: [{ ...entry, replicas: {}, excused: [], dataMoves: [], owner: "t" }],
      },
    );
  }
  const [work] = await alive.work();
  expect([work.title, work.steps[work.step], work.detail]).toEqual([
    "Maintaining node6",
    "Wait for it to return",
    expect.stringContaining("2 of the swarm's 6 nodes"),
  ]);
  expect(await silent.work()).toEqual([]);
  expect((await silent.pressing())[0].command).toBe("swarmopt maintain node6 --done");
});

test.each([
  "swarmopt recover takes it back; to stay where it is: swarmopt data release db",
  "swarmopt data keep db, once that is up and active",
  "Have three: docker node promote NODE",
])("%s is advice, and is not offered for pasting", (cure) => {
  expect(cureOf(cure, "swarmopt doctor")).toEqual({ advice: cure, command: "swarmopt doctor" });
});

test("slow work is begun once, is never waited for, and is dropped when nobody has looked for long", async () => {
  vi.useFakeTimers({ toFake: ["performance"] });
  onTestFinished(() => vi.useRealTimers());
  let runs = 0;
  const ask = later(30_000, async () => ++runs);
  expect([ask(), ask()]).toEqual([{}, {}]);
  await new Promise(setImmediate);
  vi.advanceTimersByTime(29_000);
  expect([runs, ask().value]).toEqual([1, 1]);
  await vi.advanceTimersByTimeAsync(3_600_000);
  expect(ask()).toEqual({});
});

test("a slow look is stood in for by the last, and a failed one is not", async () => {
  const looks = [() => "first", () => new Promise(() => {}), () => Promise.reject(new Error("gone"))];
  const ask = orRecent(async () => looks.shift()());
  expect([await ask(), await ask()]).toEqual(["first", "first"]);
  await expect(ask()).rejects.toThrow("gone");
});

test("a slow job's fault comes back in words, and closing ends the one at work", async () => {
  const { folder, write } = scratch();
  write("swarmopt.db", "x".repeat(4096));
  const runner = new SlowRunner(folder);
  const state = { nodes: [], services: [], tasks: [] };
  await expect(runner.run("sizes", state)).rejects.toThrow(/is damaged/);
  const ended = runner.run("sizes", state);
  setImmediate(() => runner.close());
  await expect(ended).rejects.toThrow(/abort/i);
});

test("a replica that moved within five minutes keeps its whole load in a chart", async () => {
  const store = Store.inMemory();
  const end = Math.floor(Date.now() / 300_000) * 300_000;
  const idle = { throttled: 0, diskRead: 0, diskWrite: 0, networkIn: 0, networkOut: 0 };
  for (const [at, host] of [
    [end - 150_000, "a"],
    [end, "b"],
  ])
    for (const nodeId of ["a", "b"]) {
      const tasks = nodeId === host ? [{ taskId: host, service: "web", slot: 1, cpu: 2, memory: 100, ...idle }] : [];
      store.addReport({ nodeId, sentAt: at, host: {}, samples: [{ at, seconds: 150, tasks }] }, at);
    }
  store.tidy({ samples: 1e9, rollups: 1e9, history: 1e9 }, end);
  for (const table of ["samples", "rollups"]) {
    const steps = await readServiceLoad(store.database, "web", { table, from: end - 600_000, step: 300_000 });
    expect(steps.at(-1).replicas).toEqual([{ cpu: 2, memory: 100 }]);
  }
  // These reports lack the whole node's load, so its tasks stand in.
  const query = { table: "samples", from: end - 600_000, step: 150_000 };
  expect(await readLongNodeLoad(store.database, query, "b")).toEqual([
    { nodeId: "b", at: end - 150_000, cpu: 0, memory: 0 },
    { nodeId: "b", at: end, cpu: 2, memory: 100 },
  ]);
});
