import { expect, test } from "vitest";
import { engineHolds, whyUnsteady } from "../../../dist/control/moving/holds.js";
import { ledgerOf } from "../../../dist/control/moving/ledger.js";
import { outcomeOf } from "../../../dist/control/moving/outcome.js";

const manager = (id, more = {}) => ({
  id,
  hostname: id,
  state: "ready",
  engineVersion: "29.7.0",
  manager: { leader: id === "a", reachable: true },
  ...more,
});
const task = (id, more) => ({
  id,
  serviceId: "s",
  slot: 1,
  nodeId: "a",
  state: "running",
  desiredState: "running",
  createdAt: 1,
  ...more,
});
const web = { id: "s", name: "web", mode: "replicated", replicas: 1, hasPlacement: true, revision: "r" };

function reasons(service, { nodes = [manager("a")], tasks = [task("t")], ledger = ledgerOf() } = {}) {
  return engineHolds({ nodes, tasks }, { ...web, ...service }, ledger).map(({ reason }) => reason);
}

test.each([
  ["20.10.24+dfsg1", 1],
  ["29.6.2", 1],
  ["dev", 1],
  ["29.7.0", 0],
  ["29.10.1", 0],
  ["30.0.0", 0],
])("with a manager at %s, a spec without Placement has %i holds", (engineVersion, count) => {
  expect(reasons({ hasPlacement: false }, { nodes: [manager("a"), manager("b", { engineVersion })] })).toHaveLength(
    count,
  );
});

test("only a settled service is free to move", () => {
  expect(reasons({ updateState: "completed" })).toEqual([]);
  expect(reasons({ updateState: "updating" })).toEqual(["it is being updated"]);
  expect(reasons({ updateState: "rollback_paused" })).toEqual(["its update is paused"]);
  expect(reasons({ replicas: 2 })).toEqual(["1 of its 2 replicas are running"]);
});

test("when Swarm takes a task from another node, the service is held until all its tasks are newer", () => {
  const journal = {
    id: "m",
    service: "web",
    serviceId: "s",
    from: "a",
    to: "b",
    leaving: [{ id: "t", slot: 1 }],
    leader: "a",
    revision: "r",
  };
  const taken = task("u", { slot: 2, nodeId: "c", state: "shutdown", desiredState: "shutdown" });
  const tasks = [task("t"), taken, task("v", { slot: 2, nodeId: "b", tag: "m", createdAt: 5 })];
  const { status, message, wrongTaskAt } = outcomeOf({ journal }, { nodes: [manager("a")], services: [web], tasks });
  expect([status, message]).toEqual(["elsewhere", "Swarm moved web.2 from c to b, not from a to b."]);

  const ledger = ledgerOf({ services: [{ serviceId: "s", moved: [], wrongTaskAt }] });
  expect(reasons({ replicas: 2 }, { tasks, ledger })).toEqual([expect.stringContaining("registry credentials")]);
  expect(reasons({}, { tasks: [task("w", { createdAt: 9 })], ledger })).toEqual([]);
});

test("a quorum is steady while it can lose another manager, or has lost none", () => {
  const swarmOf = (size, lost) => ({
    nodes: ["a", "b", "c", "d", "e"]
      .slice(0, size)
      .map((id, index) => manager(id, index < size - lost ? {} : { state: "down" })),
  });
  expect([swarmOf(1, 0), swarmOf(3, 0), swarmOf(5, 1)].map(whyUnsteady)).toEqual([undefined, undefined, undefined]);
  expect(whyUnsteady(swarmOf(3, 1))).toContain("c cannot be reached");
  expect(whyUnsteady({ nodes: [manager("b")] })).toBe("the swarm has no leader");
});
