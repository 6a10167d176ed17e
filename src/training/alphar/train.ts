import { setImmediate } from "node:timers/promises";
import { amountsOf } from "../../allocation/allocate.js";
import type { Design } from "../../allocation/bi-gnn.js";
import { claimsOf } from "../../allocation/claims.js";
import { graphOf } from "../../allocation/features.js";
import { ALPHAR_MODEL, AlphaR } from "../../allocation/model.js";
import { RESOURCES } from "../../allocation/types.js";
import { mean } from "../../base/collections.js";
import { Random } from "../../base/random.js";
import { Adam } from "../../learning/adam.js";
import { toModelFile, type ModelFile } from "../../learning/model-file.js";
import { Tape } from "../../learning/tape.js";
import { byStation, Episode } from "../../simulation/latency/episode.js";
import { generateScenario } from "../../simulation/latency/generate.js";
import { shapedReward } from "../../simulation/latency/objectives.js";
import { marginalGains } from "../../simulation/latency/optimise.js";

/** With these, training gives the weights that ship. */
export const ALPHAR_TRAINING = { seed: 1, steps: 1500 };

const DECISIONS_A_STEP = 8;
const INTERVALS = 8;
const EPISODES_AT_ONCE = 64;
const PEAK_RATE = 0.004;
const REPORT_EVERY = 100;
/** One overloaded interval has a gradient thousands of times the usual, so each decision's is held to this length. */
const LONGEST_GRADIENT = 3;

export type TrainingProgress = { step: number; steps: number; reward: number };

export type AlphaRTraining = {
  seed?: number;
  steps?: number;
  /** For the ablations. */
  design?: Design;
  onProgress?: (progress: TrainingProgress) => void;
  signal?: AbortSignal;
};

/** Real nodes lend idle CPU, and some cannot report waiting time, so some episodes are seen that way. */
type Lesson = { episode: Episode; lends: boolean; reportsWaiting: boolean };

function newLesson(random: Random): Lesson {
  const episode = new Episode(generateScenario(random, INTERVALS), random);
  return { episode, lends: random.next() < 0.25, reportsWaiting: random.next() < 0.7 };
}

/**
 * Decides one interval, adds the policy gradient to the model's, and returns the reward an application. This is eq. 5
 * for a deterministic policy. The simulator stands in for Q, since an allocation's effect ends with its interval.
 */
function practise(model: AlphaR, { episode, lends, reportsWaiting }: Lesson): number {
  const { observation } = episode;
  const moment = episode.coming!;
  const claims = claimsOf(observation);
  if (!reportsWaiting) for (const claim of claims.claims) claim.waiting = undefined;
  const tape = new Tape();
  const fractions = model.divide(tape, graphOf(observation, claims));
  const decided = amountsOf(claims, fractions.data);
  const rowOf = new Map(claims.claims.map(({ service }, row) => [service, row]));
  const amounts = byStation(moment, (service) => decided[rowOf.get(service)!]!);

  const { value, gains } = marginalGains(moment, amounts, shapedReward);
  const count = observation.applications.length;
  const slopes = new Float64Array(fractions.data.length);
  moment.stations.forEach(({ model: { name } }, index) =>
    RESOURCES.forEach((resource, column) => {
      slopes[rowOf.get(name)! * RESOURCES.length + column] =
        (gains[index]![resource] * claims.headroom[resource]) / count;
    }),
  );
  const length = Math.hypot(...slopes.map((slope, at) => slope * fractions.data[at]!));
  tape.backward(tape.scale(tape.weightedSum(fractions, slopes), -Math.min(1, LONGEST_GRADIENT / length)));
  episode.advance(amounts, lends);
  return value / count;
}

/** A short warm-up, then half a cosine down to zero. */
function learningRate(done: number): number {
  return PEAK_RATE * Math.min(1, done / 0.02) * 0.5 * (1 + Math.cos(Math.PI * done));
}

/** Trains on generated clusters and loads alone. The same options give the same file. Throws when `signal` aborts. */
export async function trainAlphaR(options: AlphaRTraining = {}): Promise<ModelFile> {
  const { seed = ALPHAR_TRAINING.seed, steps = ALPHAR_TRAINING.steps, design, onProgress, signal } = options;
  const random = new Random(seed);
  const model = new AlphaR(seed, design);
  const adam = new Adam(model.parameters.all, DECISIONS_A_STEP);
  const lessons = Array.from({ length: EPISODES_AT_ONCE }, () => newLesson(random));
  const rewards: number[] = [];
  for (let step = 1; step <= steps; step++) {
    for (let decision = 0; decision < DECISIONS_A_STEP; decision++) {
      const at = random.below(lessons.length);
      rewards.push(practise(model, lessons[at]!));
      if (!lessons[at]!.episode.coming) lessons[at] = newLesson(random);
    }
    adam.step(learningRate(step / (steps + 1)));
    if (step % REPORT_EVERY === 0 || step === steps) onProgress?.({ step, steps, reward: mean(rewards.splice(0)) });
    await setImmediate();
    signal?.throwIfAborted();
  }
  return toModelFile(ALPHAR_MODEL, model.parameters, { seed, steps });
}
