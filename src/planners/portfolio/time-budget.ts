import type { PlanOptions } from "../planner.js";
import { methodsIn } from "../registry.js";
import type { Round } from "../search/annealer.js";
import { heatFor } from "../search/schedule.js";
import { type Allowance, type Jobs, sharedClock } from "./jobs.js";

/** Ordering, judging and explaining a plan take about this many times as long as setting up its problem. */
const WRAP_UP = 4;
/** However slow the start, the search keeps this part of the time limit, and all of a limit this short in milliseconds. */
const LEAST_SEARCH = { share: 0.25, time: 1000 };
/** The parts of the search's time for all the methods, and for the short polish of each, when local search follows. */
const METHOD_SHARE = 0.12;
const TRIAL_SHARE = 0.03;
/** The solver's part, under `pack`. It seldom needs much of it. */
const EXACT_SHARE = 0.4;
/** Where iterations bound the methods instead, the clock only stops them in time for some polish. */
const COUNTED_METHOD_SHARE = 0.8;
/** In milliseconds: a small swarm's method has no use for more than this, and this much for each task in play. */
const METHOD_TIME = { least: 80, perTask: 0.5 };
const TRIAL_STEPS = { perTask: 100, perIteration: 200 };
/** The lanes of a search that is bounded by iterations, which may not depend on the machine. */
const COUNTED_LANES = 2;

export type TimeBudget = {
  method: Allowance;
  trial: { allowance: Allowance; round: Omit<Round, "deadline"> };
  exact: Allowance;
  lanes: number;
  /** The end of the search, by `performance.now()`. */
  deadline: number;
};

/** Shares out what is left of the time limit. */
export function timeBudgetFor(
  { planner, timeLimit, iterations, polish }: PlanOptions,
  { scale, setUpTime }: Jobs["survey"]["output"],
  threads: number,
  askedAt: number,
): TimeBudget {
  const now = performance.now();
  const limit = timeLimit * 1000;
  const time = Math.max(
    LEAST_SEARCH.share * limit,
    Math.min(LEAST_SEARCH.time, limit),
    askedAt + limit - WRAP_UP * setUpTime - now,
  );
  const paced = iterations === undefined;
  const waves = Math.ceil(methodsIn(planner).length / threads);
  const until = sharedClock(now + time);
  const allow = (share: number, most = Infinity): Allowance => ({
    time: paced ? Math.min(most, (share * time) / waves) : Infinity,
    until,
  });
  const beforePolish = paced
    ? allow(METHOD_SHARE, METHOD_TIME.least + METHOD_TIME.perTask * scale.tasks)
    : { time: Infinity, until: sharedClock(now + COUNTED_METHOD_SHARE * time) };
  const length = Math.min(TRIAL_STEPS.perTask * scale.tasks, TRIAL_STEPS.perIteration * (iterations ?? Infinity));
  return {
    method: polish ? beforePolish : allow(1),
    trial: { allowance: allow(TRIAL_SHARE), round: { length, heat: heatFor(0, scale), paced, afresh: false } },
    exact: { time: EXACT_SHARE * time, until },
    lanes: paced ? threads : COUNTED_LANES,
    deadline: now + time,
  };
}
