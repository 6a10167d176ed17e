import type { Random } from "../../base/random.js";
import type { Draft, Solution } from "../model/draft.js";
import type { Effort } from "../planner.js";
import { Rebuilder } from "./rebuild.js";
import { Scout } from "./scout.js";
import { Steps } from "./steps.js";
import { trim } from "./trim.js";

/** Steps between looks at the clock, the temperature and the best plan. */
const BLOCK = 256;
const STEPS_PER_ITERATION = 2000;
const FIRST_ROUND_STEPS_PER_TASK = 100;
const ROUND_GROWTH = 3;
/** The search has converged after this many rounds in a row that gained less than `PROGRESS`. */
const PATIENCE = 3;
const PROGRESS = 1e-6;
/** Temperatures, as parts of what the mean move gains. */
const HOTTEST = 0.1;
const COLDEST = 0.001;
/** The part of a round for which the guide is on, and how much it then counts. */
const GUIDED_PART = 0.85;
const GUIDANCE = 2;

/** Simulated annealing in ever longer rounds, each from the best plan so far. It can be run a round at a time. */
export class Annealer {
  /** The best plan that is worth its moves. */
  best: Solution;
  private bestTotal: number;
  /** What the mean move gains, which sets the scale of the temperature. */
  private unit: number;
  private readonly scout: Scout;
  private readonly steps: Steps;
  private readonly rebuilder: Rebuilder;

  constructor(
    private readonly draft: Draft,
    private readonly random: Random,
  ) {
    this.scout = new Scout(draft, random);
    this.steps = new Steps(draft, this.scout, random);
    this.rebuilder = new Rebuilder(draft, this.scout, random);
    draft.load();
    this.best = draft.save();
    this.bestTotal = draft.total;
    this.unit = 0.1 / Math.max(1, draft.budget);
  }

  /** Takes a legal plan from elsewhere as the best, if it is. */
  offer(solution: Solution): void {
    this.draft.load(solution);
    trim(this.draft);
    this.record();
  }

  /** Cools once, over `length` steps or until the deadline, whichever is nearer when `paced`. Returns the gain. */
  round(length: number, deadline: number, paced: boolean): number {
    const { draft, random, steps } = this;
    const { bestTotal } = this;
    const started = performance.now();
    const surveyEvery = Math.ceil((20 * draft.problem.movable.length) / BLOCK);
    draft.load(this.best);
    for (let block = 0, now = started; block * BLOCK < length && now < deadline; block++, now = performance.now()) {
      const progress = Math.max((block * BLOCK) / length, paced ? (now - started) / (deadline - started) : 0);
      const temperature = this.unit * HOTTEST * (COLDEST / HOTTEST) ** progress;
      draft.guide(progress < GUIDED_PART ? GUIDANCE : 0);
      if (block % surveyEvery === 0) this.scout.survey();
      for (let step = 0; step < BLOCK; step++) steps.any(draft.energy - temperature * Math.log(1 - random.next()));
      this.rebuilder.any(draft.energy + temperature);
      this.record();
    }
    draft.guide(0);
    this.conclude();
    return bestTotal - this.bestTotal;
  }

  private conclude(): void {
    const { draft } = this;
    const { moves, paysItsWay } = draft;
    trim(draft);
    this.record();
    // The least gain allows fewer moves than the budget, so later rounds look for the best plan of about that size.
    if (!paysItsWay && moves > 0)
      draft.budget = Math.max(1, this.best.tasks.length, Math.min(moves - 1, Math.ceil((moves + 3 * draft.moves) / 4)));
  }

  private record(): void {
    const { draft } = this;
    if (draft.total >= this.bestTotal - 1e-12 || !draft.paysItsWay) return;
    this.best = draft.save();
    this.bestTotal = draft.total;
    if (draft.moves > 0) this.unit = Math.min(1, draft.startCost - draft.cost) / draft.moves;
  }
}

/** Improves a plan by local search until it converges or the effort is spent. The result is never worse. */
export function polish(draft: Draft, start: Solution, random: Random, { deadline, iterations }: Effort): Solution {
  const { budget } = draft;
  const annealer = new Annealer(draft, random);
  annealer.offer(start);
  let stepsLeft = (iterations ?? Infinity) * STEPS_PER_ITERATION;
  let length = Math.max(8 * BLOCK, FIRST_ROUND_STEPS_PER_TASK * draft.problem.movable.length);
  let expected = 0;
  for (let stale = 0; budget > 0 && stale < PATIENCE && stepsLeft > 0 && performance.now() < deadline;) {
    const started = performance.now();
    // One long cooling beats two short ones, so a round that would leave too little for the next takes all there is.
    const last = iterations === undefined ? started + 3 * expected > deadline : 3 * length > stepsLeft;
    const steps = last ? stepsLeft : length;
    stale = annealer.round(steps, deadline, iterations === undefined) > PROGRESS ? 0 : stale + 1;
    if (last) break;
    stepsLeft -= steps;
    length *= ROUND_GROWTH;
    expected = (performance.now() - started) * ROUND_GROWTH;
  }
  draft.budget = budget;
  draft.load(annealer.best);
  trim(draft);
  return draft.save();
}
