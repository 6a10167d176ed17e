import type { Random } from "../../base/random.js";
import type { Draft, Solution } from "../model/draft.js";
import { Rebuilder } from "./rebuild.js";
import { MoveSampler } from "./move-sampler.js";
import { Steps } from "./steps.js";
import { trim } from "./trim.js";

/** Steps between looks at the clock, the temperature and the best plan. */
const BLOCK = 256;
/** A round has so many blocks however late it is, so that a starved machine still gets a fair plan. */
const LEAST_BLOCKS = 8;
/** Temperatures, as parts of what the mean move gains. A round that starts from no plan starts hotter. */
const COLDEST = 0.001;
const AFRESH_HEAT = 2;
/** The end of each round is run cold and unguided, which sheds the moves that buy nothing. */
const QUENCH_FROM = 0.93;
/** The toll follows the demand for moves by at most this part of the temperature in a block, and is lifted at the end. */
const TOLL_STEP = 0.05;
const TOLL_UNTIL = 0.9;
/** Steps a task between two rankings of the tasks. */
const SURVEY_EVERY = 8;
const GUIDANCE = 0.3;
/** Which nodes stay in use is decided by whole-node changes, so a guided search tries more of them, and stays warm. */
const GUIDED_REBUILDS = 8;
const GUIDED_AFRESH_HEAT = 5;
const GUIDED_COLDEST = 0.05;
const REBUILD_HEAT = 5;

export type Round = {
  /** In steps. */
  length: number;
  /** The temperature to start from. */
  heat: number;
  deadline: number;
  /** Cool faster if that is needed to end by the deadline. The result then depends on the clock. */
  paced: boolean;
  /** Start from no plan, rather than from the best. */
  afresh: boolean;
};

/** Simulated annealing under the move budget, a round at a time, so that searches can share their best plans between rounds. */
export class Annealer {
  /** The best plan that is worth its moves. */
  best: Solution;
  private bestTotal: number;
  /** What the mean move gains, which sets the scale of the temperature. */
  private unit: number;
  private readonly sampler: MoveSampler;
  private readonly steps: Steps;
  private readonly rebuilder: Rebuilder;

  constructor(
    private readonly draft: Draft,
    private readonly random: Random,
  ) {
    this.sampler = new MoveSampler(draft, random);
    this.steps = new Steps(draft, this.sampler, random);
    this.rebuilder = new Rebuilder(draft, this.sampler, random);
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

  /** Cools once. Returns what the best plan gained by it. */
  round({ length, heat, deadline, paced, afresh }: Round): number {
    const { draft, random, steps } = this;
    const { bestTotal } = this;
    const started = performance.now();
    const surveyEvery = Math.ceil((SURVEY_EVERY * draft.candidates.length) / BLOCK);
    const hottest = heat * (afresh ? (draft.objective.guide ? GUIDED_AFRESH_HEAT : AFRESH_HEAT) : 1);
    const coldest = afresh && draft.objective.guide ? GUIDED_COLDEST : COLDEST;
    draft.load(afresh ? undefined : this.best);
    for (let block = 0; block * BLOCK < length; block++) {
      const timeUsed = Math.min(block / LEAST_BLOCKS, (performance.now() - started) / Math.max(1, deadline - started));
      if (timeUsed >= 1) break;
      const progress = Math.max((block * BLOCK) / length, paced ? timeUsed : 0);
      const temperature =
        progress < QUENCH_FROM ? this.unit * hottest * (coldest / hottest) ** progress : draft.price / 10;
      draft.guide(progress < QUENCH_FROM ? GUIDANCE : 0);
      draft.toll = progress < TOLL_UNTIL && draft.guidance === 0 ? this.nextToll(temperature) : 0;
      if (block % surveyEvery === 0) this.sampler.survey();
      for (let step = 0; step < BLOCK; step++) steps.any(draft.energy - temperature * Math.log(1 - random.next()));
      for (let left = draft.guidance > 0 ? GUIDED_REBUILDS : 1; left > 0; left--)
        this.rebuilder.any(draft.energy + REBUILD_HEAT * temperature);
      this.record();
    }
    draft.guide(0);
    draft.toll = 0;
    this.conclude();
    return bestTotal - this.bestTotal;
  }

  /** The best plan, which may have been met in mid-round, without its needless moves. */
  finish(): Solution {
    this.offer(this.best);
    return this.best;
  }

  /** Keeps a few moves of the budget free, so that each move must be worth what the last one could buy elsewhere. */
  private nextToll(temperature: number): number {
    const { toll, moves, budget } = this.draft;
    const spare = Math.max(1.5, Math.sqrt(budget) / 10);
    return Math.max(0, toll + TOLL_STEP * temperature * Math.max(-1, (moves - budget + spare) / spare));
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
