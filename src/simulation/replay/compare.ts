import { percent } from "../../base/text.js";
import { HOUR } from "../../base/units.js";
import type { PlannerChoice } from "../../config/sections/plan.js";
import type { Settings } from "../../config/settings.js";
import { evictorTrials, type Thresholds } from "./evictor.js";
import { type Outcome, replay } from "./replay.js";
import type { Scenario } from "./scenario.js";
import { unattended } from "./unattended.js";

export type Result = Outcome & {
  name: string;
  /** The share of the spread's overload that it avoids; null when there was none. */
  overloadCut: number | null;
  thresholds?: Thresholds;
};

export type Comparison = {
  nodes: number;
  replicas: number;
  hours: number;
  stepSeconds: number;
  hot: number;
  /** Swarm's spread, the evictor, and then each planner. */
  results: Result[];
};

/** A replay plans hundreds of times, so each search is bounded by work, which also makes it repeatable. */
export const REPLAY_ITERATIONS = 3;

export async function compare(
  scenario: Scenario,
  settings: Settings,
  planners: readonly PlannerChoice[],
  onProgress?: (name: string, done: number) => void,
): Promise<Comparison> {
  const { hot } = settings.policy;
  const spread = await replay(scenario, () => [], hot);
  const result = (name: string, outcome: Outcome): Result => ({
    name,
    overloadCut: spread.overloadHours > 0 ? 1 - outcome.overloadHours / spread.overloadHours : null,
    ...outcome,
  });
  const best = (await evictorTrials(scenario, hot, (done) => onProgress?.("evictor", done)))[0]!;
  const results = [result("spread", spread), { ...result("evictor", best.outcome), thresholds: best.thresholds }];
  for (const planner of planners) {
    const plan = { ...settings.plan, planner, iterations: settings.plan.iterations ?? REPLAY_ITERATIONS };
    const onStep = (step: number): void => onProgress?.(planner, (step + 1) / scenario.steps);
    results.push(result(planner, await replay(scenario, unattended(scenario, { ...settings, plan }), hot, onStep)));
  }
  const { swarm, replicas, steps, step } = scenario;
  const hours = (steps * step) / HOUR;
  return { nodes: swarm.nodes.length, replicas: replicas.length, hours, stepSeconds: step / 1000, hot, results };
}

/** What the names of the two peers stand for. */
export function peerNotes({ results }: Comparison): string[] {
  const { low, high } = results[1]!.thresholds!;
  const level = (share: number): string => (share > 0 ? `${Number((100 * share).toFixed(1))}%` : percent(0));
  return [
    "spread: the first placement, left alone, as Swarm leaves it.",
    `evictor: moves replicas from nodes above ${level(high)} to nodes below ${level(low)}, its best thresholds in hindsight.`,
  ];
}
