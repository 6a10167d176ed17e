import type { Random } from "../../base/random.js";
import type { Draft, Solution } from "../model/draft.js";
import type { Effort } from "../planner.js";
import { Annealer } from "./annealer.js";

const STEPS_PER_ITERATION = 2000;
const SHORTEST_ROUND = 2000;
/** A small budget puts only so many tasks in play for each of its moves, and effort is counted by those. */
const TASKS_IN_PLAY_PER_MOVE = 20;
/** Round lengths, in steps a task. Rounds grow fast up to the second, and then only while they gain. */
const FIRST_ROUND = 100;
const FULL_ROUND = 500;
const FAST_GROWTH = 3;
const SLOW_GROWTH = 1.1;
/** The search has converged after so many steps a task without progress: fewer where there are few tasks to arrange. */
const patienceFor = (tasks: number): number => tasks * Math.min(15_000, 400 * tasks);
/** Less than this part of a move's price is no progress. */
const LEAST_PROGRESS = 0.01;

/** Improves a plan by local search until it converges or the effort is spent. The result is never worse. */
export function polish(draft: Draft, start: Solution, random: Random, { deadline, iterations }: Effort): Solution {
  const { budget } = draft;
  const tasks = Math.min(draft.problem.movable.length, TASKS_IN_PLAY_PER_MOVE * budget);
  const paced = iterations === undefined;
  const patience = patienceFor(tasks);
  const leastGain = LEAST_PROGRESS * draft.price;
  const annealer = new Annealer(draft, random);
  annealer.offer(start);

  let stepsLeft = (iterations ?? Infinity) * STEPS_PER_ITERATION;
  let length = Math.max(SHORTEST_ROUND, FIRST_ROUND * tasks);
  let timePerStep = 0;
  let fruitless = { rounds: 0, steps: 0 };
  while (fruitless.steps < patience && stepsLeft > 0 && performance.now() < deadline) {
    const started = performance.now();
    // One long cooling beats two short ones, so a round that would leave too little for the next takes all there is.
    if (paced ? started + 2.5 * length * timePerStep > deadline : 2.5 * length > stepsLeft) length = stepsLeft;
    const gained = annealer.round({ length, deadline, paced, afresh: fruitless.rounds % 3 > 0 }) > leastGain;
    if (length === stepsLeft) break;
    fruitless = gained ? { rounds: 0, steps: 0 } : { rounds: fruitless.rounds + 1, steps: fruitless.steps + length };
    stepsLeft -= length;
    timePerStep = (performance.now() - started) / length;
    length *= gained || length < FULL_ROUND * tasks ? FAST_GROWTH : SLOW_GROWTH;
  }
  draft.budget = budget;
  return annealer.finish();
}
