import { Placement } from "../cluster/placement.js";
import type { Move } from "../cluster/plan.js";
import { gainOf, goalMixOf, scoresOf } from "../cluster/scores.js";
import type { Snapshot } from "../cluster/snapshot.js";
import { whyDataIsUnfit } from "../policy/policy.js";
import { type PlanPayoff, plansToJudge, savePayoff } from "../store/outcomes.js";
import type { Controller } from "./controller.js";
import { undoneOnPaper } from "./recheck.js";

/** A plan has paid if it gained this share of what it promised. */
const PAID_SHARE = 0.25;

/** Both sides are scored under the load measured since, so that a busier or quieter hour does not pass for a result. */
export function measuredGain(since: Snapshot, moves: readonly Move[], goal: string): number {
  const without = scoresOf(new Placement(undoneOnPaper(since, moves).snapshot));
  return gainOf(goalMixOf(goal), without, scoresOf(new Placement(since)));
}

/** Records what each plan really gained, once there is enough load from after it to tell. */
export async function judgePastPlans({
  store,
  observer,
  settings,
}: Controller): Promise<(PlanPayoff & { plan: number; predicted: number })[]> {
  const { minHistory, staleAfter, window } = settings.load;
  const wait = Math.min(minHistory, window) + 3 * settings.agent.interval;
  const longestWait = Math.max(settings.retention.samples, window + staleAfter);
  const judged = [];
  for (const { id, endedAt, moved } of plansToJudge(store.database, Date.now() - longestWait, Date.now() - wait)) {
    const { plan, status } = store.plans.find(id)!;
    const load = { ...settings.load, window: Math.min(window, Date.now() - endedAt) };
    const { snapshot, now } = await observer.observe({ ...settings, load });
    if (snapshot.swarmId !== plan.swarmId || whyDataIsUnfit(snapshot) !== undefined) continue;
    const gain = measuredGain(snapshot, plan.moves.slice(0, moved), plan.goal);
    const predicted = gainOf(goalMixOf(plan.goal), plan.before, plan.after);
    const outcome = {
      at: now,
      gain,
      paid: status === "applied" && predicted > 0 ? gain >= PAID_SHARE * predicted : undefined,
    };
    savePayoff(store.database, id, outcome);
    judged.push({ plan: id, predicted, ...outcome });
  }
  return judged;
}
