import type { Settings } from "../config/settings.js";
import type { ModelFile } from "../learning/model-file.js";
import type { Contest } from "./contest.js";

/** One network against its counterpart in use, on load that neither trained on. */
export type Trial = Contest & { network: string; measure: string; heldOut: "history" | "generated" };

export type Challenge = {
  trials: Trial[];
  /** What was learned from, or why it could not be. */
  notes: string[];
  /** The model to use from now on, if it beat the one in use. */
  winner?: ModelFile;
};

/** The training of one policy on generated load, if it has one, and the way on from there to the user's own. */
export type Trained = { generated?: ModelFile; challenge: (settings: Settings) => Promise<Challenge> };

export type Trainer = (seed: number, say: (progress: string) => void) => Promise<Trained>;
