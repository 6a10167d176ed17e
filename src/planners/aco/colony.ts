import { mean } from "../../base/collections.js";
import type { Random } from "../../base/random.js";
import type { Effort } from "../planner.js";

export type ColonySettings = {
  /** K. */
  ants: number;
  /** The weights of pheromone and of the heuristic in eq. 17. An α of 0 switches pheromone off. */
  alpha: number;
  beta: number;
  /** ρ. */
  evaporation: number;
  /** No path falls below this, so none is ruled out for good. */
  leastPheromone: number;
  /** The colony has converged after this many iterations in a row without a better tour. */
  stallLimit: number;
};

/** Eq. 17: takes one of the first `count` paths, given their heuristic values η, and returns its position. */
export type Choose = (paths: Int32Array, expectations: Float64Array, count: number) => number;

/** What the ants walk on: a placement from nothing, as in the paper, or a plan from today's placement. */
export type Terrain<Tour> = {
  pathCount: number;
  /** One ant's tour. Its value is Eval(X): lower is better. Undefined when the ant found no feasible solution. */
  walk(choose: Choose): { tour: Tour; value: number } | undefined;
  /** The lower bound to measure values from, where they are not already. */
  lowerBound?(best: number, mean: number): number;
};

/** ACO_MCMS, Algorithm 1. Returns the best tour found, and leaves `pheromone` as the ants did. */
export function runColony<Tour>(
  terrain: Terrain<Tour>,
  settings: ColonySettings,
  random: Random,
  { deadline, iterations = Infinity }: Effort,
  pheromone = new Float32Array(terrain.pathCount).fill(1),
): { tour: Tour; value: number } | undefined {
  const { ants, alpha, beta, evaporation, leastPheromone, stallLimit } = settings;
  const weights: number[] = [];
  let trail: number[] = [];

  const choose: Choose = (paths, expectations, count) => {
    let keenest = 0;
    for (let index = 0; index < count; index++) keenest = Math.max(keenest, expectations[index]!);
    let total = 0;
    for (let index = 0; index < count; index++) {
      total += pheromone[paths[index]!]! ** alpha * (expectations[index]! / keenest) ** beta;
      weights[index] = total;
    }
    const draw = random.next() * total;
    let chosen = 0;
    while (chosen < count - 1 && weights[chosen]! <= draw) chosen++;
    trail.push(paths[chosen]!);
    return chosen;
  };

  let best: { tour: Tour; value: number } | undefined;
  for (let iteration = 0, stale = 0; iteration < iterations && stale < stallLimit; iteration++, stale++) {
    const walked: { trail: number[]; value: number }[] = [];
    for (let ant = 0; ant < ants; ant++) {
      trail = [];
      const result = terrain.walk(choose);
      if (result) walked.push({ trail, value: result.value });
      if (result && (!best || result.value < best.value - 1e-12)) {
        best = result;
        stale = -1;
      }
      if (performance.now() >= deadline) return best;
    }
    if (!best) continue;
    // Eq. 14 to 16, where Q is the evaluation of the best solution so far.
    for (let path = 0; path < pheromone.length; path++)
      pheromone[path] = Math.max(leastPheromone, (1 - evaporation) * pheromone[path]!);
    const bound = terrain.lowerBound?.(best.value, mean(walked.map(({ value }) => value))) ?? 0;
    for (const { trail: paths, value } of walked) {
      const deposit = value > best.value ? Math.max(0, best.value - bound) / (value - bound) : 1;
      for (const path of new Set(paths)) pheromone[path]! += deposit;
    }
  }
  return best;
}
