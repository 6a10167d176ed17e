import { Annealer } from "../../dist/planners/search/annealer.js";
import { scaleOf, Schedule } from "../../dist/planners/search/schedule.js";

/** Improves a plan by local search until it converges or the effort is spent. The result is never worse. */
export function polish(draft, start, random, effort) {
  const { budget } = draft;
  const schedule = new Schedule(scaleOf(draft), effort);
  const annealer = new Annealer(draft, random);
  annealer.offer(start);
  for (let [round] = schedule.next(); round; [round] = schedule.next()) schedule.record(annealer.round(round));
  draft.budget = budget;
  return annealer.finish();
}
