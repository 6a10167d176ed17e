import { mean } from "../../src/base/collections.js";
import { Random } from "../../src/base/random.js";
import { Draft } from "../../src/planners/model/draft.js";
import { Problem } from "../../src/planners/model/problem.js";
import { randomCluster } from "./clusters.js";

/** The draft that a planner leaves, with no polish. */
export function rawPlan(planner, snapshot, { iterations, maxMoves = 20, goal = "balance", seed = 1 }) {
  const draft = new Draft(new Problem(snapshot), { goal: { [goal]: 1 }, maxMoves, minGain: 0 });
  draft.load(planner(draft, new Random(seed), { deadline: Infinity, iterations }));
  return draft;
}

/** The objective that a planner reaches on a few random clusters, where doing nothing is 1. */
export function meanRawCost(planner, iterations) {
  const costOn = (seed) =>
    rawPlan(planner, randomCluster(seed, { nodeCount: 20, serviceCount: 40 }), { iterations }).cost;
  return mean([1, 2, 3, 4].map(costOn));
}
