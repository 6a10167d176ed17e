import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { digest, overridden, ownerSpec } from "../../../src/cluster/specs.js";
import { held, tied } from "../../../src/cluster/tie.js";
import { readTimeline } from "../../../src/control/timeline.js";
import { recordActivity } from "../../../src/control/watch/recorder.js";
import { ActivityWatch } from "../../../src/docker/activity.js";
import { MOST_ROWS_A_DAY } from "../../../src/store/events.js";
import { Store } from "../../../src/store/store.js";
import { settingsWith } from "../../support/snapshots.js";
import { addOomKill, linesOf, StagedSwarm } from "../../support/staged-swarm.js";

let swarm;
let store;
/** The lines since the last call, after a look at the swarm. */
let news;

beforeEach(async () => {
  vi.useFakeTimers({ toFake: ["Date"], now: Date.parse("2027-01-04T03:00:00Z") });
  [swarm, store] = [new StagedSwarm(), Store.inMemory()];
  let shown = 0;
  news = async () => {
    swarm.pass(1);
    await swarm.record(store);
    swarm.pass(1);
    const lines = linesOf(store);
    return lines.slice(shown, (shown = lines.length));
  };
  swarm.create("web", { Env: ["PASSWORD=hunter2"] });
  await news();
});
afterEach(() => void vi.useRealTimers());

const tie = { nodes: ["id2"], constraint: "node.id == id2" };
const scaleTo = (count) => (spec) => (spec.Mode.Replicated.Replicas = count);
const imageOf = (image) => (spec) => (spec.TaskTemplate.ContainerSpec.Image = image);

test("a deploy says what changed, and no value of the environment is kept", async () => {
  swarm.update("web", ({ TaskTemplate, Labels }) => {
    Object.assign(TaskTemplate.ContainerSpec, {
      Image: "app:2@sha256:abc",
      Env: ["PASSWORD=hunter3", "hunter4"],
      Args: ["-p", "hunter5"],
    });
    TaskTemplate.Resources = { Limits: { MemoryBytes: 2 ** 29 } };
    Labels.auth = "hunter6";
  });
  expect(await news()).toEqual([
    "deploy: web was deployed: image app:1 to app:2, memory limit none to 512 MiB, environment (PASSWORD), command, labels.",
  ]);
  swarm.end("web", 'expanding env failed: expanding env "PASSWORD={{hunter7": bad', { state: "rejected" });
  expect(await news()).toEqual(["crash: web.1 on node2 was rejected: expanding env."]);
  expect(store.database.serialize().includes("hunter")).toBe(false);
});

test("two writes between two looks are both found, also when the second undoes the first", async () => {
  swarm.update("web", imageOf("app:2"));
  swarm.update("web", scaleTo(3));
  expect(await news()).toEqual([
    "deploy: web was deployed: image app:1 to app:2.",
    "scale: web was scaled from 1 to 3 replicas.",
  ]);
  swarm.update("web", scaleTo(0));
  swarm.update("web", scaleTo(3));
  expect(await news()).toEqual([
    "scale: web was scaled from 3 to 0 replicas.",
    "scale: web was scaled from 0 to 3 replicas.",
  ]);
  expect(await news()).toEqual([]);
});

test("a deploy that Swarm rolls back between two looks is found once", async () => {
  swarm.update("web", () => {}, { State: "rollback_completed", StartedAt: new Date().toISOString() });
  delete swarm.service("web").PreviousSpec;
  expect(await news()).toEqual(["deploy: A deploy of web failed, and Swarm rolled it back."]);
  expect(await news()).toEqual([]);
});

test("swarmopt's own writes and jobs are no deploys", async () => {
  const writes = [
    (spec) =>
      overridden(spec, {
        move: "m",
        tag: "t",
        placement: { Constraints: ["node.id != id2"] },
        update: { Order: "start-first" },
      }),
    (spec) => ({ ...ownerSpec(spec), TaskTemplate: { ...spec.TaskTemplate, Placement: {} } }),
    (spec) => tied(spec, tie),
    (spec) => tied(spec, { ...tie, stopped: 1 }),
    (spec) => held(ownerSpec(spec)),
    (spec) => ownerSpec(spec),
  ];
  swarm.create("swarmopt-job-1", { labels: { "swarmopt.job": "copy" } });
  addOomKill(store, "swarmopt-job-1", swarm.end("swarmopt-job-1"));
  for (const write of writes) {
    swarm.update("web", write);
    expect(await news()).toEqual([]);
  }
});

test("a tie that passes through the deploy before is no deploy", async () => {
  swarm.update("web", imageOf("app:2"));
  await news();
  const { Spec, PreviousSpec } = swarm.service("web");
  for (const spec of [tied(PreviousSpec, { ...tie, interim: digest(ownerSpec(Spec)) }), tied(Spec, tie)]) {
    swarm.update("web", () => spec);
    expect(await news()).toEqual([]);
  }
});

test("each kind of end has its words", async () => {
  swarm.create("many", { replicas: 4 });
  swarm.create("cron", { template: { RestartPolicy: { Condition: "none" } } });
  await news();
  swarm.end("many", "task: non-zero exit (137)");
  swarm.end("many", "task: non-zero exit (143): dockerexec: unhealthy container", { slot: 2 });
  swarm.end("many", "No such image: app:1", { slot: 3, state: "rejected" });
  swarm.end("many", "", { slot: 4, state: "shutdown" });
  swarm.end("cron", "", { state: "complete" });
  expect(await news()).toEqual([
    "crash: many.1 on node2 was ended by SIGKILL (exit code 137).",
    "unhealthy: many.2 on node2 failed its health check, and Swarm stopped it.",
    "crash: many.3 on node2 was rejected: No such image: app:1.",
  ]);
});

test.each(["before", "after"])("an OOM kill that is reported %s Swarm's exit code is one line", async (order) => {
  const taskId = swarm.end("web", "task: non-zero exit (137)");
  if (order === "after") await swarm.record(store);
  addOomKill(store, "web", taskId);
  const expected = ["OOM kill: web.1 on node2 was OOM-killed: it reached its memory limit of 64 MiB."];
  expect(linesOf(store, await swarm.activity()).slice(1)).toEqual(expected);
  recordActivity(store, undefined);
  expect(await news()).toEqual(expected);
});

test("crashes outlast Swarm's five, a long run is one line, and the rows are bounded", async () => {
  for (let crash = 1; crash <= 400; crash++) {
    swarm.pass(6);
    swarm.end("web");
    if (crash % 4 === 0) await swarm.record(store);
  }
  const crashes = readTimeline(store, { from: 0 }).swarm.filter(({ topic }) => topic === "crash");
  expect(crashes).toHaveLength(MOST_ROWS_A_DAY);
  expect(await news()).toEqual([
    "crash: web.1 on node2 exited with code 1. 399 more like it followed in 40 min.",
    "crash loop: web failed 3 times in 12 s. The latest: web.1 on node2 exited with code 1.",
  ]);
  swarm.pass(60);
  expect(await news()).toEqual(["crash loop: web has run for 63 s without a failure, after 400 failures in 40 min."]);
});

test("a guard's refusals are one line, and no crash loop", async () => {
  for (let refusal = 0; refusal < 8; refusal++) {
    swarm.end("web", "failed to mount local volume: mount /swarmopt-guard/the-data-is-on-another-node: no such file", {
      state: "rejected",
    });
    swarm.pass(5);
    await swarm.record(store);
  }
  expect(await news()).toEqual([
    "guard: web.1 on node2 was kept from starting, since its data is not there. 7 more like it followed in 35 s.",
  ]);
});

test("nodes go and return, and an election alone takes none down", async () => {
  swarm.setNode(2, "unknown");
  [swarm.nodes[0].ManagerStatus.Leader, swarm.nodes[2].ManagerStatus.Leader] = [false, true];
  expect(await news()).toEqual(["leader: node3 became the leader, after node1."]);
  swarm.setNode(2, "down");
  expect(await news()).toEqual(["node: node2 is down. It ran web."]);
  swarm.pass(600);
  swarm.setNode(2, "ready");
  expect(await news()).toEqual(["node: node2 is back after 10 min."]);
  expect(store.events.latest(1)[0].services).toEqual(["web"]);
});

test("after a gap it catches up from what Swarm still has, and a reader sees the same without writing", async () => {
  swarm.create("old");
  await news();
  swarm.pass(3600);
  for (let crash = 0; crash < 3; crash++) swarm.end("web");
  swarm.update("web", imageOf("app:2"));
  swarm.remove("old");
  swarm.pass(3600);
  const stored = store.database.serialize();
  const preview = linesOf(store, await swarm.activity()).slice(2);
  expect(store.database.serialize().equals(stored)).toBe(true);
  expect(await news()).toEqual(preview);
  expect(preview.map((line) => line.split(":")[0])).toEqual(["crash", "crash", "crash", "deploy", "deploy"]);
  expect(preview.at(-1)).toMatch(/old was removed\. That was at some time after 2027-01-04 03:00 UTC/);
});

test("a node is hot only when it stays so, and cools with a margin", () => {
  const settings = settingsWith();
  const run = (minutes, share) => {
    for (let tick = 0; tick < 2 * minutes; tick++) {
      swarm.pass(30);
      const [at, host] = [Date.now(), { cpu: 4, memory: 1000 }];
      const samples = [{ at, seconds: 30, node: { cpu: 1, memory: share * 1000 }, tasks: [] }];
      store.addReport({ nodeId: "id2", sentAt: at, host, containers: [], samples }, at);
      recordActivity(store, undefined, settings);
    }
    return store.events.latest(9, "heat").map(({ message }) => message);
  };
  run(10, 0.5);
  run(5, 0.99);
  expect(run(5, 0.5)).toEqual([]);
  expect(run(13, 0.95)).toEqual([expect.stringMatching(/^node2 has used 9\d% of its memory for 10 min\.$/)]);
  expect(run(20, 0.83)).toHaveLength(1);
  expect(run(10, 0.5)[0]).toMatch(/^node2 is down to/);
});

test("of a large swarm it reads a batch at a time, and every service in turn", async () => {
  for (let index = 0; index < 20; index++) swarm.create(`app${index}`, { replicas: 50 });
  const { read } = new ActivityWatch(swarm);
  const look = async () =>
    (await read({ all: false, urgent: new Set() })).services.filter(({ tasks }) => tasks).map(({ name }) => name);
  expect(await look()).toHaveLength(21);
  const turns = [];
  for (let turn = 0; turn < 5; turn++) turns.push(await look());
  expect(turns.flat().sort((a, b) => a.localeCompare(b))).toEqual(
    swarm.services.map(({ Spec }) => Spec.Name).sort((a, b) => a.localeCompare(b)),
  );
  swarm.service("app19").ServiceStatus = { RunningTasks: 49, DesiredTasks: 50 };
  expect(await look()).toContain("app19");
});
