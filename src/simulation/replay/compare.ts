import { groupBy, sum } from "../../base/collections.js";
import { HOUR } from "../../base/units.js";
import { pinsOf } from "../../cluster/pins.js";
import { withSettings } from "../../config/overlay.js";
import type { PlannerChoice } from "../../config/sections/plan.js";
import type { Settings } from "../../config/settings.js";
import { evictorTrials, frontierOf, type Thresholds } from "./evictor.js";
import { type ReplayScore, replay } from "./replay.js";
import type { Scenario } from "./scenario.js";
import { unattended } from "./unattended.js";

export type Result = ReplayScore & {
  name: string;
  /** The share of the spread's overload that it avoids; null when there was none. */
  overloadCut: number | null;
  thresholds?: Thresholds;
};

export type FrontierPoint = Pick<Result, "overloadHours" | "overloadCut" | "moves" | "returns"> & {
  thresholds: Thresholds;
};

export type Comparison = {
  nodes: number;
  replicas: number;
  /** How many of the replicas no contender may move. */
  pinnedReplicas: number;
  /** How many belong to a service that fills every node evenly, which a planner may not bunch up. */
  evenReplicas: number;
  /** Whether local search improved the planners' plans. */
  polish: boolean;
  hours: number;
  stepSeconds: number;
  hot: number;
  /** Swarm's spread, the evictor, and then each planner. */
  results: Result[];
  /** What the evictor can trade, from its least overload, which is the one in `results`, to its fewest moves. */
  evictorFrontier: FrontierPoint[];
};

/** A replay plans hundreds of times, so each search is bounded by work, which also makes it repeatable. */
export const REPLAY_ITERATIONS = 3;

function pinnedServices({ swarm, replicas }: Scenario, settings: Settings): Set<string> {
  const replicasOf = groupBy(replicas, ({ service }) => service);
  const { services } = withSettings(swarm, settings);
  return new Set(
    services.filter((each) => pinsOf(each, replicasOf.get(each.name)!.length).length > 0).map(({ name }) => name),
  );
}

export async function compare(
  scenario: Scenario,
  settings: Settings,
  planners: readonly PlannerChoice[],
  onProgress?: (name: string, done: number) => void,
): Promise<Comparison> {
  const { hot } = settings.policy;
  const spread = await replay(scenario, () => [], hot);
  const result = (name: string, outcome: ReplayScore): Result => ({
    name,
    overloadCut: spread.overloadHours > 0 ? 1 - outcome.overloadHours / spread.overloadHours : null,
    ...outcome,
  });
  const pinned = pinnedServices(scenario, settings);
  const trials = await evictorTrials(scenario, hot, pinned, (done) => onProgress?.("evictor", done));
  const evictorFrontier = frontierOf(trials).map(({ thresholds, outcome }) => {
    const { overloadHours, overloadCut, moves, returns } = result("evictor", outcome);
    return { thresholds, overloadHours, overloadCut, moves, returns };
  });
  const best = trials[0]!;
  const results = [result("spread", spread), { ...result("evictor", best.outcome), thresholds: best.thresholds }];
  for (const planner of planners) {
    const plan = { ...settings.plan, planner, iterations: settings.plan.iterations ?? REPLAY_ITERATIONS };
    const onStep = (step: number): void => onProgress?.(planner, (step + 1) / scenario.steps);
    results.push(result(planner, await replay(scenario, unattended(scenario, { ...settings, plan }), hot, onStep)));
  }
  const { swarm, replicas, steps, step } = scenario;
  const sizes = [...groupBy(replicas, ({ service }) => service).values()].map(({ length }) => length);
  const hours = (steps * step) / HOUR;
  return {
    nodes: swarm.nodes.length,
    replicas: replicas.length,
    pinnedReplicas: replicas.filter(({ service }) => pinned.has(service)).length,
    evenReplicas: sum(sizes.filter((size) => size % swarm.nodes.length === 0)),
    polish: settings.plan.polish,
    hours,
    stepSeconds: step / 1000,
    hot,
    results,
    evictorFrontier,
  };
}
