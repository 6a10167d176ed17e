import { Random } from "../../base/random.js";
import { MINUTE } from "../../base/units.js";
import { type Settings, settingsSchema } from "../../config/settings.js";
import { Adam } from "../../learning/adam.js";
import { Tape } from "../../learning/tape.js";
import { constant, type Tensor } from "../../learning/tensor.js";
import { type HeatModel, INPUTS, softsign, weightsOf } from "../../planners/model/heat-network.js";
import { type Replica, sampleOf, type Scenario, scenarioOfTrace } from "../../simulation/replay/scenario.js";
import { ReplayMemory } from "../rl/replay.js";
import { playEpisode } from "./episode.js";

/** A round plays some episodes with the network held still, and then takes some steps of descent. */
export type HeatCourse = { rounds: number; episodes: number; steps: number; rate: number };

const BATCH = 128;
const MEMORY = 150_000;
/** A day and a half, so that the end of an episode has a yesterday. */
const EPISODE_STEPS = 432;
const MOST_NODES = 10;

/** The agent alone decides, with the default cool-downs and rules. A move must promise 0.6 of a hot step. */
const agentSettings = (seed: number): Settings =>
  settingsSchema.parse({
    plan: { seed, planner: "rl", polish: false, iterations: 1 },
    policy: { minRelief: 0.045 },
  }) as Settings;

/** Some of a trace's replicas for a while, on a swarm that their load comes near to filling. */
export function drawScenario(trace: readonly Replica[], random: Random): Scenario {
  const between = (least: number, most: number): number => least + (most - least) * random.next();
  const perNode = between(8, 16);
  const nodes = Math.max(3, Math.min(MOST_NODES, Math.floor(trace.length / perNode)));
  const first = random.below(Math.max(1, trace[0]!.cpu.length - EPISODE_STEPS + 1));
  const seed = random.below(2 ** 32);
  const cut = (series: Float32Array): Float32Array => series.subarray(first, first + EPISODE_STEPS);
  const during = trace.map((replica) => ({ ...replica, cpu: cut(replica.cpu), memory: cut(replica.memory) }));
  const peak = { cpu: between(0.7, 0.85), memory: between(0.5, 0.7) };
  return scenarioOfTrace(sampleOf(during, Math.round(nodes * perNode), seed), { nodes, peak, step: 5 * MINUTE, seed });
}

/** Each row of `inputs` is one resource, and two rows in turn are one node. */
function forward(tape: Tape, { tensors }: HeatModel, inputs: Tensor): Tensor {
  const sums = tape.matmul(inputs, tensors.hidden, tensors.bias);
  const units = tape.map(sums, softsign, (x) => (1 + x * x) ** -1.5);
  const values = tape.add(tape.matmul(inputs, tensors.direct, tensors.base), tape.matmul(units, tensors.output));
  const nodeOf = Int32Array.from({ length: inputs.rows }, (_, row) => row >> 1);
  return tape.segmentSum(values, nodeOf, inputs.rows / 2);
}

function descend(
  model: HeatModel,
  optimiser: Adam,
  batch: { inputs: Tensor; targets: Float32Array },
  rate: number,
): number {
  const tape = new Tape();
  const values = forward(tape, model, constant(2 * batch.inputs.rows, INPUTS, batch.inputs.data));
  // Least squares, since hot steps are rare and it is their mean that counts.
  const loss = tape.huberLoss(values, batch.targets, Infinity);
  tape.backward(loss);
  optimiser.step(rate);
  const { direct, hidden, output } = model.tensors;
  for (const { data } of [direct, hidden, output]) for (let i = 0; i < data.length; i++) if (data[i]! < 0) data[i] = 0;
  return loss.data[0]!;
}

/** Q-learning of the heat network, in place, on episodes from this trace. Yields each round's mean loss. */
export async function* learnHeat(
  model: HeatModel,
  trace: readonly Replica[],
  { rounds, episodes, steps, rate }: HeatCourse,
  seed: number,
): AsyncGenerator<number> {
  const random = new Random(seed);
  const memory = new ReplayMemory(2 * INPUTS, MEMORY);
  const optimiser = new Adam(model.parameters.all, 1);
  for (let round = 0, played = 0; round < rounds; round++) {
    const target = { weights: weightsOf(model), idle: forward(Tape.off, model, constant(2, INPUTS)).data[0]! };
    for (let episode = 0; episode < episodes; episode++) {
      const scenario = drawScenario(trace, random);
      await playEpisode(scenario, agentSettings(++played), target, random, (inputs, cost) => memory.add(inputs, cost));
    }
    let loss = 0;
    for (let step = 0; step < steps; step++)
      loss += descend(model, optimiser, memory.sample(random, BATCH), rate * (1 - (round + step / steps) / rounds));
    yield loss / steps;
  }
}
