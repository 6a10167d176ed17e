import { Random } from "../base/random.js";
import { judge } from "../cluster/gate.js";
import type { Snapshot } from "../cluster/snapshot.js";
import { Draft, type Solution } from "./model/draft.js";
import { Problem } from "./model/problem.js";
import { sequence } from "./model/sequence.js";
import type { PlanOptions, Proposal } from "./planner.js";
import { PLANNERS } from "./registry.js";
import { polish } from "./search/polish.js";
import { trim } from "./search/trim.js";

/** The part of the time that a method gets when local search follows it. */
const METHOD_SHARE = 0.1;

/** The time kept back to order and judge a plan. It grows with the time that the problem took to build. */
function wrapUpTime({ budget, problem }: Draft, setUpTime: number): number {
  return setUpTime * (2 + (10 * budget) / Math.max(1, problem.tasks.length));
}

/** The objective of the goal alone, without the `together` preference. */
function objectiveAfter(draft: Draft, solution?: Solution): number {
  draft.load(solution);
  return draft.objective.goals.measure();
}

/** Plans on the calling thread, for simulations and tests. `spent` is the milliseconds of the limit already used. */
export function proposeNow(snapshot: Snapshot, options: PlanOptions, spent = 0): Proposal {
  const { planner, iterations } = options;
  const started = performance.now();
  const draft = new Draft(new Problem(snapshot), options);
  const random = new Random(options.seed);
  const before = objectiveAfter(draft);
  const ready = performance.now();
  const allowed = Math.max(options.timeLimit * 1000 - spent, options.timeLimit * 500);
  const time = Math.max(allowed / 2, allowed - (ready - started) - wrapUpTime(draft, ready - started));
  const share = options.polish && iterations === undefined ? METHOD_SHARE : 1;

  if (draft.budget > 0) draft.load(PLANNERS[planner](draft, random, { deadline: ready + share * time, iterations }));
  trim(draft);
  const raw = draft.save();
  const best = options.polish ? polish(draft, raw, random, { deadline: ready + time, iterations }) : raw;

  const moves = sequence(draft, best);
  const [fault] = judge(snapshot, moves, options.maxMoves);
  if (fault) throw new Error(`The gate refused the plan of ${planner}: ${fault.reason}`);
  const after = objectiveAfter(draft, best);
  const togetherGain = draft.startCost - before - (draft.cost - after);
  const method = { planner, raw: objectiveAfter(draft, raw), moves: moves.length };
  return { moves, planner, methods: [options.polish ? { ...method, polished: after } : method], togetherGain };
}
