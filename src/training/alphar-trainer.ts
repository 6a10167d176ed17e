import { type AlphaR, loadAlphaR, parseAlphaR } from "../allocation/model.js";
import { UserError } from "../base/errors.js";
import { percent } from "../base/text.js";
import type { ModelFile } from "../learning/model-file.js";
import { compareAlphaR } from "./alphar/compare.js";
import { trainAlphaR } from "./alphar/train.js";
import type { Challenge, Trainer } from "./job.js";

const HELD_OUT_CASES = 200;

function modelInUse(modelDir: string | undefined, notes: string[]): AlphaR {
  try {
    return loadAlphaR(modelDir);
  } catch (error) {
    if (!(error instanceof UserError)) throw error;
    notes.push(`It was compared with the shipped model. ${error.message}`);
    return loadAlphaR();
  }
}

function challenge(generated: ModelFile, modelDir?: string): Challenge {
  const notes = ["It learned from simulated applications alone, and used no stored history."];
  const contest = compareAlphaR(parseAlphaR(generated), modelInUse(modelDir, notes), HELD_OUT_CASES);
  const trials = [{ network: "alphar", heldOut: "generated" as const, measure: "requests within goal", ...contest }];
  return { trials, notes, winner: contest.won ? generated : undefined };
}

export const alphaRTrainer: Trainer = async (seed, say) => {
  const generated = await trainAlphaR({
    seed,
    onProgress: ({ step, steps, withinGoal }) =>
      say(`step ${step} of ${steps}, ${percent(withinGoal)} of requests within their goal`),
  });
  return { generated, challenge: async ({ plan }) => challenge(generated, plan.modelDir) };
};
