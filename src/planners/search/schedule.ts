import type { Draft } from "../model/draft.js";
import type { Effort } from "../planner.js";
import type { Round } from "./annealer.js";

const STEPS_PER_ITERATION = 2000;
const SHORTEST_ROUND = 1000;
/** A small budget puts only so many tasks in play for each of its moves, and effort is counted by those. */
const TASKS_IN_PLAY_PER_MOVE = 20;
/** Round lengths, in steps a task. Rounds grow fast up to the second, and then only while they gain. */
const FIRST_ROUND = 100;
const FULL_ROUND = 500;
const FAST_GROWTH = 3;
const SLOW_GROWTH = 1.1;
/** The search has converged after so many steps a task without progress: fewer where there are few tasks to arrange. */
const patienceFor = (tasks: number): number => tasks * Math.min(15_000, 200 * tasks);
/** Less than this part of a move's price is no progress. */
const LEAST_PROGRESS = 0.01;

/** The size of a search: its tasks in play, and the price of a move. */
export type Scale = { tasks: number; price: number };

export function scaleOf({ problem, budget, price }: Draft): Scale {
  return { tasks: Math.min(problem.movable.length, TASKS_IN_PLAY_PER_MOVE * budget), price };
}

/** Which rounds local search runs, in one lane or several side by side, and when it has converged. */
export class Schedule {
  private stepsLeft: number;
  private length: number;
  private timePerStep = 0;
  private started = 0;
  private fruitless = { rounds: 0, steps: 0 };

  constructor(
    private readonly scale: Scale,
    private readonly effort: Effort,
    private readonly lanes = 1,
  ) {
    this.stepsLeft = ((effort.iterations ?? Infinity) * STEPS_PER_ITERATION) / lanes;
    this.length = Math.max(SHORTEST_ROUND, FIRST_ROUND * scale.tasks);
  }

  /** A round for each lane, or none when the search is over. */
  next(): Round[] {
    const { deadline, iterations } = this.effort;
    const paced = iterations === undefined;
    this.started = performance.now();
    if (this.fruitless.steps >= patienceFor(this.scale.tasks) || this.stepsLeft <= 0 || this.started >= deadline)
      return [];
    // One long cooling beats two short ones, so a round that would leave too little for the next takes all there is.
    const needed = 2.5 * this.length;
    if (paced ? this.started + needed * this.timePerStep > deadline : needed > this.stepsLeft)
      this.length = this.stepsLeft;
    return Array.from({ length: this.lanes }, (_, lane) => ({
      length: this.length,
      deadline,
      paced,
      afresh: (this.fruitless.rounds + lane) % 3 > 0,
    }));
  }

  /** Takes what the last rounds gained. */
  record(gain: number): void {
    const { length, lanes, fruitless, scale } = this;
    const gained = gain > LEAST_PROGRESS * scale.price;
    this.fruitless = gained
      ? { rounds: 0, steps: 0 }
      : { rounds: fruitless.rounds + lanes, steps: fruitless.steps + lanes * length };
    this.stepsLeft = length === this.stepsLeft ? 0 : this.stepsLeft - length;
    this.timePerStep = (performance.now() - this.started) / length;
    this.length *= gained || length < FULL_ROUND * scale.tasks ? FAST_GROWTH : SLOW_GROWTH;
  }
}
