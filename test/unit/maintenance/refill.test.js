import { expect, test } from "vitest";
import { Random } from "../../../src/base/random.js";
import { judge } from "../../../src/cluster/gate.js";
import { withMoves } from "../../../src/cluster/placement.js";
import { planRefill } from "../../../src/control/maintenance/refill.js";
import { cluster, settingsWith } from "../../support/snapshots.js";

const unmeasured = (count, rest = []) =>
  Array.from({ length: count }, (_, index) => ({ data: "estimated", ...rest[index] }));
const lone = (...nodes) => Object.fromEntries(nodes.map((n, index) => [`s${index}`, { on: [n] }]));

function refill(swarm, { replicas = {}, evenOut = "into-node", plan } = {}) {
  const snapshot = cluster(swarm);
  const settings = settingsWith({ plan: { planner: "aco", iterations: 2, ...plan } }).plan;
  const moves = planRefill(snapshot, { returned: { nodeId: "n1", replicas }, evenOut }, settings);
  expect(judge(snapshot, moves)).toEqual([]);
  const { tasks } = withMoves(snapshot, moves);
  const counts = snapshot.nodes.map(({ id }) => tasks.filter(({ node }) => node === id).length);
  return { counts, moved: moves.map(({ service }) => service).toSorted() };
}

test("what left comes back, rather than anything else", () => {
  const swarm = { nodes: unmeasured(3), services: lone(2, 2, 2, 3, 3, 3) };
  expect(refill(swarm, { replicas: { s1: 1, s5: 1 } })).toEqual({ counts: [2, 2, 2], moved: ["s1", "s5"] });
});

test("other replicas take the place of one that cannot come back", () => {
  const services = { ...lone(2, 2, 3), stuck: { on: [2], updateOrder: "stop-first" } };
  const { counts, moved } = refill({ nodes: unmeasured(3), services }, { replicas: { stuck: 1 } });
  expect([counts, moved.includes("stuck")]).toEqual([[1, 2, 1], false]);
});

test("a node that had everything gets only its share back, by its cores", () => {
  const services = lone(2, 2, 2, 2, 3, 3, 3, 3);
  const replicas = Object.fromEntries(Object.keys(services).map((name) => [name, 1]));
  expect(refill({ nodes: unmeasured(3, [{ cpu: 8 }]), services }, { replicas }).counts).toEqual([4, 2, 2]);
});

test("replicas that doubled up are spread again, even where counts are even", () => {
  const db = { on: [1, 1], mounts: [{ source: "data" }] };
  const swarm = { nodes: unmeasured(2), services: { web: { on: [2, 2] }, db } };
  expect(refill(swarm, { replicas: { web: 1 } }).moved).toEqual(["web"]);
});

test("measured load counts for more than the number of tasks", () => {
  const light = Object.fromEntries(["a", "b", "c", "d"].map((name) => [name, { on: [2], cpu: 0.5 }]));
  const services = { heavy: { on: [1], cpu: 2, memory: 4 * 0.1 * 1024 ** 3 }, ...light };
  expect(refill({ nodes: [{ data: "measured" }, { data: "measured" }], services }).moved).toEqual([]);
  expect(refill({ nodes: unmeasured(2), services }).moved).toHaveLength(1);
  const crowded = { nodes: [{ data: "estimated" }, { data: "measured" }], services: light };
  expect(refill(crowded).counts).toEqual([2, 2]);
});

test("under another goal, only what left comes back", () => {
  const swarm = { nodes: unmeasured(2), services: lone(2, 2, 2, 2) };
  expect(refill(swarm, { replicas: { s0: 1 }, plan: { goal: "pack" } }).moved).toEqual(["s0"]);
});

test("any unmeasured swarm of free replicas ends within one task of even", () => {
  for (let seed = 1; seed <= 40; seed++) {
    const random = new Random(seed);
    const below = (count) => Math.floor(random.next() * count);
    const size = 3 + below(6);
    const service = () => ({
      on: Array.from({ length: 1 + below(4) }, () => 2 + below(below(size - 1) + 1)),
      cpu: 0.01,
      memory: 1,
    });
    const services = Object.fromEntries(Array.from({ length: 4 + below(12) }, (_, index) => [`s${index}`, service()]));
    const { counts } = refill({ nodes: unmeasured(size), services }, { evenOut: "everywhere" });
    expect(Math.max(...counts) - Math.min(...counts), `seed ${seed}: ${counts.join(" ")}`).toBeLessThanOrEqual(1);
  }
});
