import { expect, test } from "vitest";
import { capacityOf } from "../../../src/capacity/report.js";
import { reportLoss } from "../../../src/capacity/losses.js";
import { judge } from "../../../src/cluster/gate.js";
import { keptConstraint } from "../../../src/cluster/tie.js";
import { survivalFindings } from "../../../src/control/doctor/survival-check.js";
import { withNodeLeaving } from "../../../src/planners/explain/evacuation.js";
import { Scheduler } from "../../../src/planners/explain/scheduler.js";
import { exposures } from "../../../src/planners/explain/survival.js";
import { EXAMPLE, expectOneLineFailure, swarmopt } from "../../support/cli.js";
import { cluster, GIB, settingsWith } from "../../support/snapshots.js";

const PLAN = { ...settingsWith().plan, planner: "aco", iterations: 1 };
const mounts = [{ type: "volume", source: "data", target: "/data" }];
const cores = (cpu, on = [1]) => ({ on, reservations: { cpu } });
const port = (protocol) => ({ hostPorts: [{ port: 80, protocol }] });
const gpu = { genericResources: [{ kind: "gpu", amount: 1 }] };
const manager = { role: "manager" };

/** The loss of n1. */
function loss(services, nodes = [{}, {}], facts) {
  const snapshot = cluster({ nodes, services });
  return reportLoss(new Scheduler(snapshot, facts), { place: "n1", kind: "node", members: [snapshot.nodes[0]] });
}

test.each([
  ["room to the last billionth", { a: cores(0.1, Array(40).fill(1)) }, undefined, "restarts"],
  ["too little room", { a: cores(3), b: cores(2, [2]) }, undefined, "down", /unreserved CPU runs out on n2/],
  ["room for some", { a: cores(2, [1, 1]), b: cores(1, [2]) }, undefined, "short"],
  ["a global service's room", { a: cores(3), b: { ...cores(1.5, [2]), mode: "global" } }, undefined, "down"],
  ["a constraint", { a: { on: [1], constraints: ["node.id==n1"] } }, undefined, "down", /node.id==n1 is not met/],
  ["max replicas", { a: { on: [1, 2], maxReplicasPerNode: 1 } }, undefined, "short", /limit of 1 replica/],
  ["a host port", { a: { on: [1], ...port("tcp") }, b: { on: [2], ...port("tcp") } }, undefined, "down", /80\/tcp is/],
  ["another protocol", { a: { on: [1], ...port("tcp") }, b: { on: [2], ...port("udp") } }, undefined, "restarts"],
  ["a taken GPU", { a: { on: [1], ...gpu }, b: { on: [2], ...gpu } }, [gpu, gpu], "down", /free gpu runs out/],
  ["a free GPU", { a: { on: [1], ...gpu } }, [gpu, gpu], "restarts"],
  ["a paused node", { a: { on: [1] } }, [{}, { availability: "pause" }], "down", /pause on n2/],
  [
    "a node that only swarmopt avoids",
    { a: { on: [1] } },
    [{}, { labels: { "swarmopt.enable": "false" } }],
    "restarts",
  ],
  ["two managers", { a: { on: [1] } }, [manager, manager], "down", /too few managers/],
  ["three managers", { a: { on: [1] } }, [manager, manager, manager], "restarts"],
  ["a manager already down", { a: { on: [1] } }, [manager, manager, { ...manager, state: "down" }], "down"],
  [
    "local data",
    { a: { on: [1, 2], mounts, labels: { "swarmopt.move": "never" } } },
    undefined,
    "without-data",
    /data$/,
  ],
  ["shared data", { a: { on: [1], mounts: [{ ...mounts[0], shared: true }] } }, undefined, "restarts"],
  ["no restarts", { a: { on: [1], restartCondition: "none" } }, undefined, "down", /condition is none/],
  ["a global service", { a: { on: [1, 2], mode: "global" } }, undefined, "stops"],
  ["a global service's only node", { a: { on: [1], mode: "global" } }, undefined, "down"],
  ["a missing image", { a: { on: [1], imageCheck: { usual: "missing" } } }, undefined, "down", /image/],
  [
    "an unconfirmed path",
    { a: { on: [1], mounts: [{ type: "bind", source: "/etc/a", readOnly: true, availableOn: ["n1"] }] } },
    undefined,
    "may-be-down",
    /paths/,
  ],
])("the loss of a node, with %s", (_name, services, nodes, outcome, reason = /^/) => {
  const found = loss(services, nodes).services[0];
  expect(found.outcome).toBe(outcome);
  expect(found.reason ?? "").toMatch(reason);
});

test("a large task may lose its room to a small one, and doctor says the same", () => {
  const [services, nodes] = [{ large: cores(3), small: cores(1) }, [{}, { cpu: 3 }, { cpu: 1 }]];
  const found = loss(services, nodes);
  expect(found).toMatchObject({ fit: "maybe", services: [{ outcome: "may-be-down" }, { outcome: "restarts" }] });
  // The small one comes first in half of the orders, and then takes the wrong node in half of those.
  expect(found.ordersThatFit / found.orders).toBeCloseTo(0.75, 0.7);
  const state = { nodes: [], services: [], tasks: [] };
  expect(survivalFindings({ snapshot: cluster({ nodes, services }), state, now: 0 })[0].message).toBe(
    "If n1 were lost, large may stay down, if other services take the room first.",
  );
});

test("tasks that each fit alone do not all fit", () => {
  const services = { a: cores(2), b: cores(2), c: cores(2) };
  const nodes = [{ cpu: 6 }, { cpu: 3 }, { cpu: 3 }];
  expect(loss(services, nodes)).toMatchObject({ fit: "no", survives: "no", ordersThatFit: 0 });
  expect(exposures(cluster({ nodes, services })).map(({ harm }) => harm)).toEqual(Array(3).fill("stranded"));
});

test("Swarm goes by the engine's size, each task's own reservation, ties and restart attempts", () => {
  const fate = (facts) => loss({ a: cores(3), b: cores(2, [2]) }, undefined, facts).services[0].outcome;
  const sizes = new Map([["n2", { cpu: 8, memory: GIB }]]);
  expect(fate({ sizes })).toBe("restarts");
  expect(fate({ reservations: new Map([["b.1", { cpu: 1, memory: 0 }]]) })).toBe("restarts");
  expect(fate({ sizes, ties: new Map([["a", ["n1"]]]) })).toBe("down");
  expect(fate({ sizes, lastAttempts: new Set(["a.1"]) })).toBe("may-be-down");
});

test("Swarm sends a task to the node with the fewest, however full, and unmeasured load is unknown", () => {
  const services = { a: { on: [1], memory: 2 * GIB }, big: { on: [2], memory: 3 * GIB }, small: { on: [3, 3] } };
  expect(loss(services, [{}, {}, {}])).toMatchObject({
    fit: "yes",
    survives: "no",
    load: "overloads",
    peaks: { memory: { worst: 1.25, node: "n2" } },
  });
  expect(loss(services, [{}, { data: "estimated" }, {}])).toMatchObject({ load: "unknown", peaks: undefined });
  const zones = ["x", "x", "y"].map((zone) => ({ labels: { zone } }));
  const spread = { ...services, a: { on: [1, 4], memory: 2 * GIB, preferences: ["node.labels.zone"] } };
  expect(loss(spread, [...zones, zones[0]]).peaks.memory.node).toBe("n3");
});

test("more replicas are counted by reservations and by load", async () => {
  const snapshot = cluster({ services: { a: { ...cores(1), memory: GIB }, b: cores(2.5, [2]), idle: { on: [] } } });
  const headroom = async (index) =>
    (await capacityOf({ snapshot, now: 0 }, { service: snapshot.services[index] }, PLAN)).replicas[0];
  expect(await headroom(0)).toMatchObject({ byReservations: 3 + 1 + 4, byLoad: 2 + 1 + 3 });
  expect(await headroom(2)).toMatchObject({ byReservations: "unlimited", byLoad: "unknown" });
});

test("a node is spare when moves that pass the gate empty it", async () => {
  const snapshot = cluster({
    nodes: [manager, {}, {}, {}],
    services: {
      db: { on: [2], mounts },
      web: { on: [3, 4] },
      logs: { on: [1, 2, 3, 4], mode: "global" },
    },
  });
  const { nodes, together } = (await capacityOf({ snapshot, now: 0 }, {}, PLAN)).spare;
  expect(nodes.map(({ hostname, spare, obstacles }) => [hostname, spare, obstacles[0]?.reason])).toEqual([
    ["n3", "yes", undefined],
    ["n4", "yes", undefined],
    ["n2", "no", expect.stringContaining("local volume data")],
    ["n1", "no", "it is the only manager"],
  ]);
  expect(nodes[0].moves).toMatchObject([{ task: "web.1" }]);
  expect(judge(withNodeLeaving(snapshot, "n3"), nodes[0].moves)).toEqual([]);
  expect(together.hostnames).toEqual(["n3", "n4"]);
  expect(judge(snapshot, together.moves)).toEqual([]);
});

test("a service that moves with its data does not keep its node, though it is tied there", async () => {
  const tied = { keptOn: "n2", constraints: [keptConstraint("n2")], updateOrder: "stop-first" };
  const db = { on: [2], mounts, ...tied, labels: { "swarmopt.move": "with-data" } };
  const snapshot = cluster({ nodes: [manager, {}], services: { db } });
  const { spare, losses } = await capacityOf({ snapshot, now: 0 }, {}, PLAN);
  expect(spare.nodes[0]).toMatchObject({ hostname: "n2", spare: "yes", moves: [{ method: "with-data" }] });
  expect(losses[1].services).toMatchObject([{ outcome: "down", localData: true }]);
});

test("the command gives its verdict first, and exits with 2 only if asked", () => {
  const capacity = (...args) => swarmopt(["capacity", "--snapshot", EXAMPLE, ...args]);
  expect(capacity("--time-limit", "0.1")).toMatchObject({
    code: 0,
    stdout: expect.stringMatching(/^Services would suffer .*: node1\.\n[^]*no history\.\n\nNext.* --without node1\n$/),
  });
  const both = capacity("--without", "node1,NODE2", "--detailed-exitcode", "--format", "json");
  expect(both.code).toBe(2);
  expect(JSON.parse(both.stdout).losses).toMatchObject([{ kind: "nodes", keepsQuorum: false }]);
  expectOneLineFailure(capacity("--without", "zone=mars"), /No node has the label zone=mars/);
});
