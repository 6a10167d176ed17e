import type { Random } from "../../base/random.js";
import type { Draft, Solution } from "../model/draft.js";
import type { Effort } from "../planner.js";
import { Annealer } from "./annealer.js";
import { scaleOf, Schedule } from "./schedule.js";

/** Improves a plan by local search until it converges or the effort is spent. The result is never worse. */
export function polish(draft: Draft, start: Solution, random: Random, effort: Effort): Solution {
  const { budget } = draft;
  const schedule = new Schedule(scaleOf(draft), effort);
  const annealer = new Annealer(draft, random);
  annealer.offer(start);
  for (let [round] = schedule.next(); round; [round] = schedule.next()) schedule.record(annealer.round(round));
  draft.budget = budget;
  return annealer.finish();
}
