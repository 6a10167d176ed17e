import type { Draft } from "../model/draft.js";
import type { Effort } from "../planner.js";
import type { Round } from "./annealer.js";

const STEPS_PER_ITERATION = 2000;
const SHORTEST_ROUND = 1000;
/** The first round also shows how fast the machine is, so it must not take much of the time. */
const LONGEST_FIRST_ROUND = 100_000;
/** A small budget puts only so many tasks in play for each of its moves, and effort is counted by those. */
const TASKS_IN_PLAY_PER_MOVE = 20;
/** Round lengths, in steps a task. Rounds grow fast up to the second, and then only while they gain. */
const FIRST_ROUND = 100;
const FULL_ROUND = 500;
const FAST_GROWTH = 3;
const SLOW_GROWTH = 1.1;
/** With so few tasks, many short, hot starts find the best plan more often than a few long ones. */
const FEW_TASKS = 100;
const FEW_TASKS_HEAT = 0.3;
/** The search has converged after so many steps a task without progress: fewer where there are few tasks to arrange. */
const stallLimitFor = (tasks: number): number => tasks * Math.min(15_000, 600 * tasks);
/** Less than this part of a move's price is no progress. */
const LEAST_PROGRESS = 0.01;

/** The size of a search: its tasks in play, and the price of a move. */
export type Scale = { tasks: number; price: number };

export function scaleOf({ candidates, budget, price }: Draft): Scale {
  return { tasks: Math.min(candidates.length, TASKS_IN_PLAY_PER_MOVE * budget), price };
}

/** The temperature that a round of so many steps can cool from: the less time for each task, the lower. */
export function heatFor(steps: number, { tasks }: Scale): number {
  return Math.min(0.15, Math.max(0.03, 0.1 * Math.sqrt(steps / (FULL_ROUND * tasks))));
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
    this.length = Math.max(SHORTEST_ROUND, Math.min(LONGEST_FIRST_ROUND, FIRST_ROUND * scale.tasks));
  }

  /** A round for each lane, or none when the search is over. */
  next(): Round[] {
    const { deadline, iterations } = this.effort;
    const paced = iterations === undefined;
    this.started = performance.now();
    if (this.fruitless.steps >= stallLimitFor(this.scale.tasks) || this.stepsLeft <= 0 || this.started >= deadline)
      return [];
    // One long cooling beats two short ones, so a round that would leave too little for the next takes all there is.
    const affordable = paced ? (deadline - this.started) / this.timePerStep : this.stepsLeft;
    const few = this.scale.tasks <= FEW_TASKS;
    const last = affordable < 2.5 * Math.max(this.length, few ? 0 : FULL_ROUND * this.scale.tasks);
    const heat = few ? FEW_TASKS_HEAT : heatFor(last ? affordable : this.length, this.scale);
    if (last) this.length = this.stepsLeft;
    const { length, fruitless } = this;
    return Array.from({ length: this.lanes }, (_, lane) => {
      const afresh = (fruitless.rounds + (last && fruitless.rounds === 0 ? 0 : lane)) % 4 > 0;
      return { length, heat, deadline, paced, afresh };
    });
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
    if (scale.tasks > FEW_TASKS) this.length *= gained || length < FULL_ROUND * scale.tasks ? FAST_GROWTH : SLOW_GROWTH;
  }
}
