import { mkdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { openCgroups } from "../../../src/agent/cgroups.js";
import { FailureLog } from "../../../src/agent/failure-log.js";
import { GroupWatcher } from "../../../src/agent/group-watcher.js";
import { OomWatcher } from "../../../src/agent/oom/watcher.js";
import { Outbox } from "../../../src/agent/outbox.js";
import { fakeEngine, keptLog, scratchFolder, taskContainer, writeFiles } from "../../support/fake-host.js";

/** What the lab's kernel cannot show: cgroup v2, a whole machine that runs out, and events that are lost or refused. */

const ID = "c".repeat(64);
const GROUP = `system.slice/docker-${ID}.scope`;
const LIMIT = 1 << 26;
const memoryEvents = (oom, kills) =>
  `low 0\nhigh 0\nmax ${40 * oom}\noom ${oom}\noom_kill ${kills}\noom_group_kill 0\n`;

const KERNELS = {
  v2: (oom, kills) => ({
    "cgroup/cgroup.controllers": "cpu memory\n",
    "cgroup/system.slice/memory.events": memoryEvents(3 + oom, 5 + kills),
    "cgroup/system.slice/memory.events.local": memoryEvents(0, 0),
    [`cgroup/${GROUP}/memory.events`]: memoryEvents(oom, kills),
  }),
  v1: (_, kills) => ({
    "cgroup/cpuacct/release_agent": "",
    [`cgroup/memory/${GROUP}/memory.oom_control`]: `oom_kill_disable 0\nunder_oom 0\noom_kill ${kills}\n`,
    [`cgroup/memory/${GROUP}/memory.max_usage_in_bytes`]: `${LIMIT / 2}\n`,
    "proc/vmstat": `pgfault 9\noom_kill ${5 + kills}\n`,
  }),
};

/** A node with one task that has run for an hour, and a watcher that has had its first look. */
async function nodeOf(version, limit = LIMIT) {
  const root = writeFiles(scratchFolder(), version ? KERNELS[version](0, 0) : {});
  const cgroups = version && openCgroups(join(root, "cgroup"));
  const startedAt = Date.now() - 3_600_000;
  const container = taskContainer({ HostConfig: { Memory: limit } });
  container.State.StartedAt = new Date(startedAt).toISOString();
  const answers = { "/events": Buffer.alloc(0) };
  const [client, kills, log] = [fakeEngine({ [ID]: container }, answers), [], keptLog()];
  const kernel = cgroups && { cgroups, proc: join(root, "proc") };
  const running = () => [{ id: ID, group: GROUP, limit, startedAt }];
  const watcher = new OomWatcher({ client, kernel, running, onKills: (found) => kills.push(...found), log, settle: 2 });
  onTestFinished(() => watcher.close());
  await watcher.check();
  const node = {
    client,
    log,
    count: (oom, killed) => writeFiles(root, KERNELS[version](oom, killed)),
    emit(Action, attributes) {
      const Actor = { ID, Attributes: { ...container.Config.Labels, ...attributes } };
      const event = { Type: "container", Action, Actor, scope: "local", timeNano: (Date.now() + 1) * 1e6 };
      answers["/events"] = Buffer.from(`${answers["/events"].toString()}${JSON.stringify(event)}\n`);
    },
    end(exitCode = "137") {
      if (cgroups) rmSync(join(cgroups.tree, GROUP), { recursive: true });
      Object.assign(container.State, { Running: false, FinishedAt: new Date(Date.now() + 1).toISOString() });
      node.emit("die", { exitCode });
    },
    /** The kills after a few more looks. */
    async kills() {
      for (let look = 0; look < 3; look++) {
        void watcher.check();
        await sleep(15);
      }
      return kills;
    },
  };
  return node;
}

const TASK = { taskId: "t1", service: "web", slot: 3 };

describe("cgroup v2", () => {
  test.each([
    ["its limit", 1, true, "limit"],
    ["its limit, with Docker's event lost", 1, false, "limit"],
    ["the node", 0, true, "node"],
  ])("a task that is ended by %s", async (_, oom, isHeard, cause) => {
    const node = await nodeOf("v2");
    node.count(oom, 1);
    if (isHeard) node.emit("oom");
    node.end();
    expect(await node.kills()).toMatchObject([{ ...TASK, cause, limit: LIMIT, ended: true }]);
  });

  test("each killed child of a task that lives on is told of once, with its own cause", async () => {
    const node = await nodeOf("v2");
    node.count(1, 1);
    node.emit("oom");
    await node.kills();
    node.count(1, 2);
    const kills = await node.kills();
    expect(kills).toMatchObject([
      { ...TASK, cause: "limit", ended: false },
      { cause: "node", ended: false },
    ]);
    expect(kills[0].key).not.toBe(kills[1].key);
  });

  test("docker kill is none, even as something else on the node is OOM-killed", async () => {
    const node = await nodeOf("v2");
    node.count(1, 1);
    node.emit("kill", { signal: "9" });
    node.end();
    expect(await node.kills()).toEqual([]);
  });

  test("a SIGKILL from elsewhere is none, and Docker is not even asked", async () => {
    const node = await nodeOf("v2");
    node.client.calls.length = 0;
    node.end();
    expect([await node.kills(), node.client.calls]).toEqual([[], []]);
  });

  test("a kill while Docker is away is told of when it is back", async () => {
    const node = await nodeOf("v2");
    node.client.down = true;
    node.count(1, 1);
    node.end();
    expect(await node.kills()).toEqual([]);
    node.client.down = false;
    expect(await node.kills()).toMatchObject([{ cause: "limit", ended: true }]);
    expect(node.log.lines.map(({ level }) => level)).toEqual(["warn", "info"]);
  });
});

test.each([true, false])("cgroup v1 sends no event when the machine runs out; the task ended: %s", async (ended) => {
  const node = await nodeOf("v1");
  node.count(0, 1);
  if (ended) node.end();
  expect(await node.kills()).toMatchObject([{ ...TASK, cause: "node", ended }]);
});

test.each([
  [LIMIT, "unknown"],
  [0, "node"],
])("without cgroups, Docker's event tells of a kill under a limit of %i", async (limit, cause) => {
  const node = await nodeOf(undefined, limit);
  node.emit("oom");
  expect(await node.kills()).toMatchObject([{ ...TASK, cause, ended: false }]);
});

test("a container's group is noticed as it is made, even under a parent that is new", async () => {
  const [tree, seen] = [scratchFolder(), []];
  const watcher = new GroupWatcher(
    { tree },
    { created: (_, group) => seen.push(group), removed: () => seen.push("gone") },
  );
  onTestFinished(() => watcher.close());
  watcher.cover([]);
  mkdirSync(join(tree, "docker", ID), { recursive: true });
  await vi.waitUntil(() => seen.length > 0, { interval: 2 });
  rmSync(join(tree, "docker", ID), { recursive: true });
  await vi.waitUntil(() => seen.length > 1, { interval: 2 });
  expect(seen).toEqual([`docker/${ID}`, "gone"]);
});

test("a kill is sent until a manager has taken it, and then no more", async () => {
  const [sent, manager] = [[], { isAway: true }];
  const deliver = async (build) => {
    if (manager.isAway) throw new Error("away");
    sent.push((await build()).oomKills);
    return { paths: [] };
  };
  const outbox = new Outbox({ report: async () => ({}) }, deliver, new FailureLog(keptLog(), {}));
  await outbox.postKills([{ key: "a" }]);
  manager.isAway = false;
  for (const at of [1, 2]) await outbox.post({ at, tasks: [] });
  expect(sent).toEqual([[{ key: "a" }], undefined]);
});
