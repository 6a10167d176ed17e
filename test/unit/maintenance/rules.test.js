import { describe, expect, test } from "vitest";
import { inTurn, missingNodes, quorumBlocker, whySkipped } from "../../../src/control/maintenance/checks.js";
import { runningJobs, shortServices } from "../../../src/control/maintenance/health.js";
import { RebootWatch } from "../../../src/control/maintenance/reboot.js";
import { roomBlocker } from "../../../src/control/maintenance/room.js";
import { planEvacuation } from "../../../src/planners/explain/evacuation.js";
import { cluster, GIB, settingsWith } from "../../support/snapshots.js";

const worker = (id, rest) => ({ id, hostname: id, state: "ready", availability: "active", updatedAt: 0, ...rest });
const manager = (id, rest) => worker(id, { manager: { reachable: true, leader: false }, ...rest });
const leader = (id) => manager(id, { manager: { reachable: true, leader: true } });
const NONE = { nodes: [] };

describe("the quorum", () => {
  const down = { state: "down", manager: { reachable: false } };
  const judge = (others, { maintenance = NONE, allowed = false, self = manager("m0") } = {}) => {
    const nodes = [self, ...others.map((rest, index) => manager(`m${index + 1}`, rest)), worker("w")];
    return quorumBlocker(self, nodes, maintenance, allowed)?.remedy;
  };

  test("can spare one of three managers, or a second of five, and any worker", () => {
    expect([judge([{}, {}]), judge([down, {}, {}, {}]), judge([], { self: worker("w0") })]).toEqual(
      Array(3).fill(undefined),
    );
  });

  test("is given up with one or two managers only on the user's word", () => {
    for (const others of [[], [{}]]) {
      expect(judge(others)).toMatch(/--allow-quorum-loss/);
      expect(judge(others, { allowed: true })).toBeUndefined();
    }
  });

  test("is never given up while a manager is down, or in maintenance and so about to be", () => {
    expect(judge([down, {}], { allowed: true })).toBe("bring m1 back first");
    expect(judge([down, {}, {}], { allowed: true })).toBe("bring m1 back first");
    const drained = [{ availability: "drain" }, {}];
    const maintenance = { nodes: [{ nodeId: "m1", phase: "drained" }] };
    expect(judge(drained, { maintenance })).toBe("first run swarmopt maintain m1 --done");
    expect(judge(drained)).toBeUndefined();
  });
});

test("workers go first, then the other managers, then our own node, and the leader last", () => {
  const nodes = [leader("a"), manager("b"), manager("c"), worker("w10"), worker("w9")];
  expect(inTurn(nodes, "b").map(({ id }) => id)).toEqual(["w9", "w10", "c", "b", "a"]);
});

test("a node that is down is missed, unless the operator has taken it out", () => {
  const nodes = ["active", "drain", "pause"].map((availability) =>
    worker(availability, { availability, state: "down" }),
  );
  expect(missingNodes(nodes, []).map(({ id }) => id)).toEqual(["active"]);
  expect(nodes.map((node) => whySkipped(node, [], NONE) !== undefined)).toEqual([false, true, true]);
});

describe("room", () => {
  const judge = (services) => {
    const snapshot = cluster({ services });
    return roomBlocker(
      snapshot,
      "n1",
      planEvacuation(snapshot, "n1", settingsWith({ plan: { planner: "aco", iterations: 1 } }).plan).moves,
    )?.reason;
  };
  const big = { memory: 2.5 * GIB };

  test("is lacking if replicas would overload or could not be reserved elsewhere", () => {
    expect(judge({ app: { on: [1, 2, 3], ...big } })).toMatch(/no room for app: n. would reach 125% memory/);
    expect(judge({ app: { on: [1, 2, 3], reservations: { cpu: 3, memory: 0 } } })).toMatch(/cannot reserve its CPU/);
  });

  test("counts the replicas that Swarm restarts, all together", () => {
    const lone = { on: [1], updateOrder: "stop-first", memory: 1.2 * GIB };
    const others = { on: [2, 3], memory: 2 * GIB };
    expect(judge({ others, a: lone, b: lone })).toBeUndefined();
    expect(judge({ others, a: lone, b: lone, c: lone })).toMatch(/no room for c/);
  });

  test("is no question for a replica that waits by its owner's rules, or for its data", () => {
    const services = {
      others: { on: [2, 3], ...big },
      fenced: { on: [1], constraints: ["node.id == n1"], ...big },
      db: { on: [1], mounts: [{ source: "data" }], ...big },
      one: { on: [1, 2, 3], maxReplicasPerNode: 1 },
    };
    expect(judge(services)).toBeUndefined();
  });
});

describe("a reboot", () => {
  /** The command ends at second 0. Gives the first second at which the node counts as back. */
  function play(stateAt, { self = worker, leaderAt = () => "m" } = {}) {
    const watch = new RebootWatch("n", { updatedAt: 0, leader: "m", isLocal: false, waitDown: 90_000, stayUp: 30_000 });
    for (let second = -60; second < 600; second++) {
      if (second === 0) watch.commandEnded(0);
      const seen = stateAt(second);
      watch.see(seen && [self("n", seen), leader(leaderAt(second))], second * 1000);
      if (watch.awaited(second * 1000) === undefined) return [second, watch.hasRestarted];
    }
    return [];
  }
  /** Each absence is `[from, to]`. Swarm notices one after 16 s, and writes the node when it is back. */
  const away =
    (...absences) =>
    (second) => ({
      state: absences.some(([from, to]) => second >= from + 16 && second < to) ? "down" : "ready",
      updatedAt: absences.filter(([, to]) => second >= to).length,
    });

  test.each([
    ["that begins at once", [[1, 40]], 70],
    ["that begins a minute later", [[60, 100]], 130],
    ["that is too quick to show as down", [[1, 10]], 90],
    [
      "after an upgrade that stopped Docker",
      [
        [-50, 2],
        [62, 110],
      ],
      140,
    ],
    [
      "that is followed by another",
      [
        [1, 40],
        [50, 80],
      ],
      110,
    ],
  ])("%s is waited out", (_, absences, second) => {
    expect(play(away(...absences))).toEqual([second, true]);
  });

  test("that never comes is waited for no longer than the user said", () => {
    expect(play(away())).toEqual([90, false]);
  });

  test("is not read into a new leader's writes", () => {
    const stateAt = (second) => ({ state: second === 20 ? "unknown" : "ready", updatedAt: Number(second >= 20) });
    expect(play(stateAt, { leaderAt: (second) => (second < 20 ? "m" : "other") })).toEqual([90, false]);
  });

  test("is not over while the swarm is silent, or a manager is ready but out of the quorum", () => {
    expect(play((second) => (second > 5 && second < 200 ? undefined : {}))[0]).toBe(230);
    const stateAt = (second) => ({ manager: { reachable: second < 5 || second >= 200 } });
    expect(play(stateAt, { self: manager })).toEqual([230, true]);
  });
});

describe("health", () => {
  const task = (serviceId, state, rest) => ({
    serviceId,
    nodeId: "w",
    slot: 1,
    state,
    desiredState: "running",
    ...rest,
  });
  const service = (id, rest) => ({ id, name: id, mode: "replicated", replicas: 1, ...rest });

  test("misses tasks that are starting, and none that are meant to end", () => {
    const ended = { desiredState: "shutdown" };
    const state = {
      nodes: [worker("w"), worker("off", { state: "down" })],
      services: [
        ...["fine", "starting", "stranded"].map((id) => service(id)),
        service("once", { restartCondition: "none" }),
        service("batch", { restartCondition: "on-failure" }),
        service("agent", { mode: "global", replicas: undefined }),
      ],
      tasks: [
        task("fine", "running"),
        task("starting", "starting"),
        task("stranded", "running", { nodeId: "off" }),
        task("once", "failed", ended),
        task("batch", "complete", ended),
        task("agent", "starting"),
      ],
    };
    expect(shortServices(state).map(({ id }) => id)).toEqual(["starting", "stranded", "agent"]);
  });

  test("a running job holds up its own node and the leader", () => {
    const nodes = [worker("w"), worker("other"), leader("m")];
    const state = { nodes, services: [service("job")], tasks: [task("job", "running", { desiredState: "complete" })] };
    expect(nodes.map(({ id }) => runningJobs(state, id))).toEqual([["job"], [], ["job"]]);
  });
});
