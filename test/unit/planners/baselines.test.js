import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { Random } from "../../../src/base/random.js";
import { judge } from "../../../src/cluster/gate.js";
import { utilisations } from "../../../bench/paper-aco/paper-model.js";
import { BASELINES_FROM_SCRATCH } from "../../../bench/baselines/from-scratch.js";
import { paretoFronts } from "../../../bench/baselines/nsga2.js";
import { BASELINES } from "../../../bench/baselines/planners.js";
import { Draft } from "../../../src/planners/model/draft.js";
import { Problem } from "../../../src/planners/model/problem.js";
import { sequence } from "../../../src/planners/model/sequence.js";
import { anyCluster, anyGoal, clusterOf } from "../../support/clusters.js";

const EFFORT = { deadline: Infinity, iterations: 2 };

function plan(name, snapshot, goal = { balance: 1 }, maxMoves = 5) {
  const draft = new Draft(new Problem(snapshot), { goal, maxMoves, minGain: 0 });
  const solution = BASELINES[name](draft, new Random(1), EFFORT);
  return { moves: sequence(draft, solution), gain: draft.startCost - solution.cost };
}

describe.each(Object.keys(BASELINES))("%s", (name) => {
  test("gives legal plans that are no worse, and some that gain", () => {
    let gains = 0;
    const property = fc.property(anyCluster, anyGoal, (snapshot, goal) => {
      const { moves, gain } = plan(name, snapshot, goal);
      expect(judge(snapshot, moves, 5)).toEqual([]);
      expect(gain).toBeGreaterThan(-1e-9);
      gains += gain;
    });
    fc.assert(property, { seed: 1, numRuns: 15 });
    expect(gains).toBeGreaterThan(0);
  });

  test("places a whole application within capacity, and gives up on one that cannot fit", () => {
    const application = (cpu) => ({
      services: [3, 4, 2].map((scale) => ({ requests: 10 * scale, scale, cpu, storage: 1 })),
      calls: [{ consumer: 0, provider: 1, requests: 5, volume: 2 }],
      nodes: [1, 2, 3, 4, 5].map((rank) => ({ cpu: 100, storage: 100, failureRate: rank / 100 })),
      distances: Array.from({ length: 5 }, () => [1, 1, 1, 1, 1]),
    });
    const allocation = BASELINES_FROM_SCRATCH[name](application(3), new Random(1), EFFORT);
    expect(allocation.map((hosts) => new Set(hosts).size)).toEqual([3, 4, 2]);
    expect(Math.max(...utilisations(application(3), allocation, "cpu"))).toBeLessThanOrEqual(1);
    expect(BASELINES_FROM_SCRATCH[name](application(6), new Random(1), EFFORT)).toBeUndefined();
  });
});

test("spread counts tasks, where least load and greedy weigh them", () => {
  const snapshot = clusterOf({ a: { p: [1], q: [1.4] }, b: { r: [0.1], s: [0.1] } });
  expect(plan("spread", snapshot).moves).toEqual([]);
  for (const name of ["least-load", "greedy"]) expect(plan(name, snapshot).moves[0].task).toBe("p.a.0");
});

test("Pareto fronts hold those that nothing in them or after them dominates", () => {
  const members = ["33", "14", "22", "41", "24", "55"].map((name) => ({
    name,
    objectives: name.split("").map(Number),
  }));
  const names = paretoFronts(members).map((front) => front.map(({ name }) => name));
  expect(names).toEqual([["14", "22", "41"], ["24", "33"], ["55"]]);
});
