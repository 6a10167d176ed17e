import { expect, test } from "vitest";
import { Random } from "../../../src/base/random.js";
import { assignJobs, fitnessOf, PAPER_EVOLUTION, satisfactions } from "../../../bench/paper-genetic/assignment.js";
import { roulette } from "../../../src/planners/genetic/evolution.js";
import { geneticPlanner } from "../../../src/planners/genetic/planner.js";
import { meanRawCost, rawPlan } from "../../support/raw-plans.js";
import { cluster } from "../../support/snapshots.js";

const offers = [
  { performance: 2, thrift: 0.5, running: 1 },
  { performance: 1, thrift: 1, running: 0 },
  { performance: 0.5, thrift: 1.2, running: 0 },
];

test("eq. 5 shares a resource's credibility among its jobs", () => {
  const [first, second] = satisfactions({ weights: [0.8, 0.2, 0.5], offers }, [0, 1, 0]);
  expect(first).toBeCloseTo((0.8 * 2) / 3 + 0.2 * 0.5);
  expect(second).toBeCloseTo(0.2 + 0.8);
});

test("the roulette's slices are in proportion to the lead over the least fit", () => {
  const spins = Array.from({ length: 4000 }, roulette([11, 10, 13], new Random(1)));
  expect(spins).not.toContain(1);
  expect(spins.filter((position) => position === 2).length / 4000).toBeCloseTo(0.75, 1);
});

test("finds the best assignment of a batch small enough to try them all", () => {
  const batch = { weights: [0.8, 0.2, 0.5, 0.2, 0.8, 0.5, 0.2], offers };
  const all = Array.from({ length: 3 ** 7 }, (_, code) =>
    batch.weights.map((__, job) => Math.floor(code / 3 ** job) % 3),
  );
  const found = assignJobs(batch, PAPER_EVOLUTION, new Random(1), { deadline: Infinity });
  expect(fitnessOf(batch, found)).toBeCloseTo(Math.max(...all.map((genes) => fitnessOf(batch, genes))), 9);
});

test("selection gives better plans from today's placement", () => {
  expect(meanRawCost(geneticPlanner(), 40)).toBeLessThan(meanRawCost(geneticPlanner({ selection: false }), 40));
});

test.each([
  ["performance", "n2"],
  ["cost", "n3"],
])("a service that prefers %s goes to %s", (prefer, expected) => {
  const node = (speed, price) => ({ price, credibility: { speed, idleness: 1, uptime: 1, success: 1 } });
  const snapshot = cluster({
    nodes: [node(1, 4), node(8, 4), node(1, 1)],
    services: { web: { on: [1], labels: { "swarmopt.prefer": prefer } } },
  });
  const { nodes } = rawPlan(geneticPlanner(), snapshot, { iterations: 5, goal: "cost" }).save();
  expect(snapshot.nodes[nodes[0]].id).toBe(expected);
});
