import { describe, expect, test } from "vitest";
import { mean } from "../../../src/base/collections.js";
import { Random } from "../../../src/base/random.js";
import { runColony } from "../../../src/planners/aco/colony.js";
import { PAPER_COLONY, placeFromScratch } from "../../../bench/paper-aco/from-scratch.js";
import { evaluation, greedyBounds, objectivesOf, utilisations } from "../../../bench/paper-aco/paper-model.js";
import { antPlanner, REBALANCING_COLONY } from "../../../src/planners/aco/rebalancing.js";
import { Draft } from "../../../src/planners/model/draft.js";
import { Problem } from "../../../src/planners/model/problem.js";
import { randomCluster } from "../../support/clusters.js";

const SEEDS = [1, 2, 3, 4, 5];
const effort = (iterations) => ({ deadline: Infinity, iterations });

const tiny = {
  services: [
    { requests: 10, scale: 2, cpu: 4, storage: 2 },
    { requests: 6, scale: 1, cpu: 5, storage: 5 },
  ],
  calls: [{ consumer: 0, provider: 1, requests: 6, volume: 2 }],
  nodes: [
    { cpu: 100, storage: 100, failureRate: 0.01 },
    { cpu: 100, storage: 100, failureRate: 0.03 },
  ],
  distances: [
    [0, 4],
    [4, 0],
  ],
};

function randomApplication(seed) {
  const random = new Random(seed);
  const nodes = Array.from({ length: 20 }, () => ({
    cpu: random.pick([100, 200, 400]),
    storage: random.pick([100, 200, 400]),
    failureRate: 0.01 + 0.02 * random.next(),
  }));
  const services = Array.from({ length: 8 }, () => {
    const scale = 1 + random.below(6);
    return { requests: 10 * scale, scale, cpu: 1 + 3 * random.next(), storage: 1 + 3 * random.next() };
  });
  const calls = services.slice(1).map((_, consumer) => ({ consumer, provider: consumer + 1, requests: 20, volume: 4 }));
  const distances = nodes.map((_, a) => nodes.map((__, b) => (a === b ? 0 : a % 4 === b % 4 ? 1 : 4)));
  return { services, calls, nodes, distances };
}

describe("the colony", () => {
  /** The share of ants that take the second of two paths in the last iteration, when it is worth `values[1]`. */
  function secondPathShare(settings, expectations, values, iterations) {
    const taken = [];
    const walk = (choose) => {
      taken.push(choose(Int32Array.of(0, 1), Float64Array.from(expectations), 2));
      return { tour: taken.at(-1), value: values[taken.at(-1)] };
    };
    runColony({ pathCount: 2, walk }, { ...PAPER_COLONY, ants: 4000, ...settings }, new Random(1), effort(iterations));
    return mean(taken.slice(-4000));
  }

  test("chooses by the heuristic to the power β", () => {
    expect(secondPathShare({ beta: 2 }, [1, 3], [1, 1], 1)).toBeCloseTo(9 / 10, 1);
  });

  test("lays Q ÷ Eval on each path, unless pheromone is off", () => {
    expect(secondPathShare({}, [1, 1], [3, 1], 2)).toBeCloseTo(3 / 4, 1);
    expect(secondPathShare({ alpha: 0 }, [1, 1], [3, 1], 2)).toBeCloseTo(1 / 2, 1);
  });
});

describe("the paper's problem", () => {
  test("has the objectives of eq. 1 to 3 and 13", () => {
    const objectives = objectivesOf(tiny, [[0, 1], [0]]);
    // Half of 12 units travel a distance of 4. CPU is 0.5 and 0.2, storage 0.4 and 0.1: each σ is 0.15.
    expect(objectives.communication).toBeCloseTo(24);
    expect(objectives.resourceConsumption).toBeCloseTo(0.25);
    expect(objectives.failures).toBeCloseTo(5 * 0.01 + 5 * 0.03 + 6 * 0.01);
    const bounds = { communication: { least: 12, most: 36 }, failures: greedyBounds(tiny).failures };
    expect(bounds.failures).toEqual({ least: expect.closeTo(0.26), most: expect.closeTo(0.38) });
    expect(evaluation(objectives, bounds)).toBeCloseTo((0.5 + 0.25 + 0) / 3);
  });

  test("gets every container placed within capacity, one of a service a node", () => {
    const application = randomApplication(1);
    const { allocation } = placeFromScratch(application, new Random(1), effort(3));
    expect(allocation.map((hosts) => new Set(hosts).size)).toEqual(application.services.map(({ scale }) => scale));
    for (const resource of ["cpu", "storage"])
      expect(Math.max(...utilisations(application, allocation, resource))).toBeLessThanOrEqual(1);
  });

  test("doubles up only when there are more containers than nodes", () => {
    const crowded = { ...tiny, services: [{ ...tiny.services[0], scale: 4 }, tiny.services[1]] };
    const { allocation } = placeFromScratch(crowded, new Random(1), effort(3));
    expect(allocation[0].toSorted((a, b) => a - b)).toEqual([0, 0, 1, 1]);
  });

  test("has no answer when a container fits nowhere", () => {
    const heavy = { ...tiny, services: [tiny.services[0], { ...tiny.services[1], cpu: 50 }] };
    expect(placeFromScratch(heavy, new Random(1), effort(3))).toBeUndefined();
  });
});

describe("pheromone improves", () => {
  test("a placement from scratch", () => {
    const reached = (alpha) =>
      mean(
        SEEDS.map(
          (seed) =>
            placeFromScratch(randomApplication(seed), new Random(seed), effort(60), { ...PAPER_COLONY, alpha })
              .evaluation,
        ),
      );
    expect(reached(1)).toBeLessThan(reached(0));
  });

  test("a plan within a budget", () => {
    const reached = (alpha) =>
      mean(
        SEEDS.map((seed) => {
          const problem = new Problem(randomCluster(seed, { nodeCount: 20, serviceCount: 100 }));
          const draft = new Draft(problem, { goal: { balance: 1 }, maxMoves: 25, minGain: 0 });
          return antPlanner({ ...REBALANCING_COLONY, alpha })(draft, new Random(seed), effort(15)).cost;
        }),
      );
    expect(reached(1)).toBeLessThan(reached(0));
  });
});
