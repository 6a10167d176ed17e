import { setImmediate } from "node:timers/promises";
import type { Design } from "../../allocation/bi-gnn.js";
import { graphOf } from "../../allocation/features.js";
import { ALPHAR_MODEL, AlphaR } from "../../allocation/model.js";
import { targetsFrom } from "../../allocation/targets.js";
import type { Observation } from "../../allocation/types.js";
import { mean } from "../../base/collections.js";
import { Random } from "../../base/random.js";
import { Adam } from "../../learning/adam.js";
import { toModelFile, type ModelFile } from "../../learning/model-file.js";
import { Tape } from "../../learning/tape.js";
import type { Tensor } from "../../learning/tensor.js";
import { runEpisode, type Scheme } from "../../simulation/latency/episode.js";
import { generateScene } from "../../simulation/latency/generate.js";
import { reward, withinGoal } from "../../simulation/latency/outcome.js";
import type { Control } from "../../simulation/latency/play.js";

/** With these, training gives the weights that ship. */
export const ALPHAR_TRAINING = { seed: 1, steps: 600 };

const SCENES_A_STEP = 6;
const PEAK_RATE = 0.003;
const REPORT_EVERY = 50;
/** How far priorities are tried from the policy's own: all of an application's together, and each by itself. */
const EXPLORATION = { application: 1.3, service: 0.5 };
/** One collapse would otherwise outweigh hundreds of decisions. */
const LARGEST_GAIN = 0.15;
/** Queues and raised weights outlast an interval, so a decision has this part in the reward of the next. */
const CARRY_OVER = 0.5;
/** Draws priorities back to even wherever the reward says nothing. */
const PULL_TO_EVEN = 0.0005;

export type TrainingProgress = { step: number; steps: number; withinGoal: number };

export type AlphaRTraining = {
  seed?: number;
  steps?: number;
  /** For the ablations. */
  design?: Design;
  onProgress?: (progress: TrainingProgress) => void;
  signal?: AbortSignal;
};

type Trial = { tape: Tape; priorities: Tensor; moves: number[]; ahead: Control; behind: Control };

function withoutWaiting(observation: Observation): Observation {
  const nodes = observation.nodes.map((node) => ({
    ...node,
    tenants: node.tenants.map((tenant) => ({ ...tenant, waiting: undefined })),
  }));
  return { ...observation, nodes };
}

/** The policy's priorities, and a random move away from them. */
function explore(model: AlphaR, observation: Observation, random: Random): Trial {
  const [graph, tape] = [graphOf(observation), new Tape()];
  const priorities = model.priorities(tape, graph);
  const shared = observation.applications.map(() => EXPLORATION.application * random.normal());
  const moves = Array.from(graph.applicationOf, (index) => shared[index]! + EXPLORATION.service * random.normal());
  const [ahead, behind] = [1, -1].map((sign) => {
    const tried = moves.map((move, row) => priorities.data[row]! + sign * move);
    return { targets: targetsFrom(graph.services, tried, observation.targets) };
  });
  return { tape, priorities, moves, ahead: ahead!, behind: behind! };
}

/**
 * Plays a scene twice with the same requests, with each decision's priorities moved one way and the opposite way. The
 * differences in reward estimate the policy gradient of eq. 5, which is added to the model's.
 */
function practise(model: AlphaR, random: Random): number {
  const [scene, seed] = [generateScene(random), random.below(2 ** 32)];
  // Some nodes cannot report waiting time.
  const reportsWaiting = random.next() < 0.85;
  const trials: Trial[] = [];
  const tryAhead: Scheme = (observation) => {
    trials.push(explore(model, reportsWaiting ? observation : withoutWaiting(observation), random));
    return trials.at(-1)!.ahead;
  };
  const ahead = runEpisode(scene, tryAhead, seed);
  const replayed = trials.values();
  const behind = runEpisode(scene, () => replayed.next().value!.behind, seed);
  const gains = ahead.map((played, at) => reward(played) - reward(behind[at]!));
  trials.forEach(({ tape, priorities, moves }, at) => {
    const gain = Math.max(-LARGEST_GAIN, Math.min(LARGEST_GAIN, gains[at]! + CARRY_OVER * (gains[at + 1] ?? 0)));
    const slope = (move: number, row: number): number =>
      (PULL_TO_EVEN * priorities.data[row]! - gain * move) / Math.sqrt(moves.length);
    tape.backward(tape.weightedSum(priorities, moves.map(slope)));
  });
  return withinGoal(ahead);
}

/** A short warm-up, then half a cosine down to zero. */
function learningRate(done: number): number {
  return PEAK_RATE * Math.min(1, done / 0.02) * 0.5 * (1 + Math.cos(Math.PI * done));
}

/** Trains on generated scenes alone. The same options give the same file. Throws when `signal` aborts. */
export async function trainAlphaR(options: AlphaRTraining = {}): Promise<ModelFile> {
  const { seed = ALPHAR_TRAINING.seed, steps = ALPHAR_TRAINING.steps, design, onProgress, signal } = options;
  const random = new Random(seed);
  const model = new AlphaR(seed, design);
  const adam = new Adam(model.parameters.all);
  const shares: number[] = [];
  for (let step = 1; step <= steps; step++) {
    for (let scene = 0; scene < SCENES_A_STEP; scene++) shares.push(practise(model, random));
    adam.step(learningRate(step / (steps + 1)));
    if (step % REPORT_EVERY === 0 || step === steps) onProgress?.({ step, steps, withinGoal: mean(shares.splice(0)) });
    await setImmediate();
    signal?.throwIfAborted();
  }
  return toModelFile(ALPHAR_MODEL, model.parameters, { seed, steps });
}
