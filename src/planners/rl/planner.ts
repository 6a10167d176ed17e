import type { Solution } from "../model/draft.js";
import type { Planner } from "../planner.js";
import { planAgainstHeat } from "./against-heat.js";
import type { RlModel } from "./model.js";
import { planSingleMoves } from "./single-moves.js";
import { isSmall, planWholePlacement } from "./small-clusters.js";

export { loadRlModel, type RlModel, untrainedRlModel } from "./model.js";

/** Q-learning (Rovnyagin and Hrapov). A small cluster gets the paper's whole placement, unless single moves beat it. */
export function rlPlanner(model: RlModel): Planner {
  return (draft, random, effort) => {
    if (draft.brief.heat) return planAgainstHeat(draft, effort.deadline);
    const total = ({ cost, tasks }: Solution): number => cost + draft.price * tasks.length;
    let best = planSingleMoves(model, draft, random, effort);
    if (model.training && isSmall(draft.problem) && performance.now() < effort.deadline) {
      const whole = planWholePlacement(draft, random, effort.deadline);
      if (total(whole) <= total(best)) best = whole;
    }
    draft.load(best);
    return draft.save();
  };
}
