import { expect, test } from "vitest";
import { engineBlockers, whyUnsteady } from "../../../dist/control/actions/move/engine-blockers.js";
import { evictionsByWrite } from "../../../dist/control/actions/evictions.js";
import { ledgerOf } from "../../../dist/control/actions/ledger.js";
import { outcomeOf } from "../../../dist/control/actions/move/outcome.js";
import { mayBeStoredDifferently } from "../../../dist/control/actions/move/trial.js";
import { whyHalted } from "../../../dist/policy/safety.js";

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
const web = { id: "s", name: "web", mode: "replicated", replicas: 1, hasPlacement: true, revision: "r", mounts: [] };

function reasons(service, { nodes = [manager("a")], tasks = [task("t")], ledger = ledgerOf() } = {}) {
  return engineBlockers({ nodes, tasks }, { ...web, ...service }, ledger).map(({ reason }) => reason);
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

test.each([
  ["25.0.12", false],
  ["25.0.13", true],
  ["25.0.15", false],
  ["28.5.2", false],
  ["29.0.0", true],
  ["29.1.4", true],
  ["29.1.5", false],
])("whether a worker at %s holds a service with a virtual IP is %s", (engineVersion, held) => {
  const nodes = [manager("a"), manager("b", { engineVersion, manager: undefined })];
  expect(reasons({ addresses: ["net/10.0.0.2"] }, { nodes })).toEqual(
    held ? [expect.stringContaining("on b would cut the open connections")] : [],
  );
  expect(reasons({}, { nodes })).toEqual([]);
});

test("in a swarm of mixed managers, only one of the newest release may write", () => {
  const nodes = [manager("a", { engineVersion: "24.0.9" }), manager("b", { engineVersion: "28.5.2" })];
  const through = (localNodeId) => engineBlockers({ nodes, tasks: [task("t")], localNodeId }, web, ledgerOf());
  expect(through("a")).toMatchObject([{ remedy: "run swarmopt on b, or upgrade a" }]);
  expect(through("b")).toEqual([]);
});

test.each([
  ["a health check", { ContainerSpec: { Healthcheck: {} } }, "24.0.9", "25.0.0"],
  ["tmpfs options", { ContainerSpec: { Mounts: [{ TmpfsOptions: {} }] } }, "26.1.5", "27.0.1"],
  ["networks", { Networks: [{}] }, "28.5.2", "29.0.0"],
])("an upgrade may change how a spec with %s is stored", (_, TaskTemplate, older, newer) => {
  expect([older, newer].map((engine) => mayBeStoredDifferently({ TaskTemplate }, engine))).toEqual([false, true]);
  expect(mayBeStoredDifferently({ TaskTemplate: {} }, newer)).toBe(false);
});

test.each([
  ["29.5.2", ["web", "nightly"]],
  ["29.6.0", []],
])("under a leader at %s, a write to a node with finished jobs may stop %j", (engineVersion, stopped) => {
  const reservations = { cpu: 3, memory: 0 };
  const state = {
    nodes: [manager("a", { engineVersion, cpu: 4, memory: 1 })],
    services: [web, { id: "j", name: "nightly", mode: "replicated-job" }].map((each) => ({ ...each, constraints: [] })),
    tasks: [
      task("t", { reservations }),
      task("u", { serviceId: "j", reservations, state: "complete", desiredState: "complete" }),
    ],
  };
  expect(evictionsByWrite(state, "a").map(({ service }) => service)).toEqual(stopped);
});

test.each([
  ["stalled", true],
  ["error", true],
  ["interrupted", false],
])("whether three moves in a row that end as %s halt unattended runs is %s", (kind, halts) => {
  const journal = { id: "m", service: "web", serviceId: "s", from: "a", to: "b", leaving: [], leader: "a" };
  const { status } = outcomeOf({ journal, setback: { kind } }, { nodes: [manager("a")], services: [web], tasks: [] });
  const attempt = { service: "web", at: 0, ok: false, aborted: status === "aborted" };
  expect(whyHalted([attempt, attempt, attempt], { maxFailures: 3 }) !== undefined).toBe(halts);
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
