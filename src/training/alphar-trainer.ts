import { type AlphaR, loadAlphaR, parseAlphaR } from "../allocation/model.js";
import { UserError } from "../base/errors.js";
import type { ModelFile } from "../learning/model-file.js";
import { compareAlphaR } from "./alphar/compare.js";
import { trainAlphaR } from "./alphar/train.js";
import type { Challenge, Trainer } from "./job.js";

const HELD_OUT_CASES = 40;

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
  const { gnp, p95, better } = compareAlphaR(parseAlphaR(generated), modelInUse(modelDir, notes), HELD_OUT_CASES);
  notes.push(`Its 95th percentile of response time is ${p95.toFixed(3)} times that of the model in use.`);
  const scores = { measure: "relative GNP", cases: HELD_OUT_CASES, inUse: 1, trained: gnp, won: better };
  const trials = [{ network: "alphar", heldOut: "generated" as const, ...scores }];
  return { trials, notes, winner: better ? generated : undefined };
}

export const alphaRTrainer: Trainer = async (seed, say) => {
  const generated = await trainAlphaR({
    seed,
    onProgress: ({ step, steps, reward }) => say(`step ${step} of ${steps}, reward ${reward.toFixed(4)}`),
  });
  return { generated, challenge: async ({ plan }) => challenge(generated, plan.modelDir) };
};
