import { sum } from "../../base/collections.js";
import { Random } from "../../base/random.js";
import { type RlModel, untrainedRlModel } from "../../planners/rl/model.js";
import { generateScenario } from "./generated.js";
import { type Course, QLearner } from "./q-learning.js";

export type Progress = { stage: string; done: number; total: number; loss: number };

const BRIEF = { rounds: 16, scenarios: 10, steps: 150, rate: 0.02 };

/** Any change here, or to what a course runs, calls for new shipped weights: see docs/science/rl.md. */
export const CURRICULUM: Course[] = [
  { skill: "balance", rounds: 60, scenarios: 24, steps: 300, rate: 0.01 },
  { skill: "traffic", ...BRIEF },
  { skill: "pack", ...BRIEF },
  { skill: "reliability", ...BRIEF },
  { skill: "cost", ...BRIEF },
  { skill: "together", ...BRIEF },
];

/** Trains on generated clusters alone. Equal seeds give equal weights. */
export function trainFromScratch(seed: number, report: (progress: Progress) => void, curriculum = CURRICULUM): RlModel {
  const model = untrainedRlModel(seed);
  // Nearly any change to what training runs alters this, so a quick test can tell that the shipped weights are stale.
  let firstRoundLoss = 0;
  for (const [index, course] of curriculum.entries()) {
    const random = new Random(seed + (index + 1) * 2 ** 32);
    let done = 0;
    for (const loss of new QLearner(model, course, random).rounds(() => generateScenario(random, course.skill))) {
      if (done === 0) firstRoundLoss += loss;
      report({ stage: course.skill, done: ++done, total: course.rounds, loss });
    }
  }
  const steps = sum(curriculum.map(({ rounds, steps }) => rounds * steps));
  return { ...model, training: { source: "generated clusters", seed, steps, firstRoundLoss } };
}
