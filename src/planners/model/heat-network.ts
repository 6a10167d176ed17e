import { Random } from "../../base/random.js";
import { Parameters } from "../../learning/layers.js";
import { type ModelKind, readOwnOrShipped, readWeights } from "../../learning/model-file.js";
import type { Tensor } from "../../learning/tensor.js";

/**
 * The value that Q-learning learns for a node: the hot time and the moves that are still to come, from one resource's
 * history. No weight is negative and every input rises with load, so more load never looks cooler, whatever was learned.
 */

export const HEAT_MODEL: ModelKind = { name: "heat", revision: 1 };

/** An input is how far the load was from each of these levels to the next, counted from the threshold. */
export const LEVELS = [-0.35, -0.24, -0.16, -0.1, -0.06, -0.03, -0.01, 0.01, 0.05, 0.15];
const RAMPS = LEVELS.length - 1;
/** The first age of each span of history, in steps of five minutes. */
const SPAN_STARTS = [0, 1, 2, 4, 8, 16, 48, 144];
/** Jobs run by the clock, so the moments whole hours before the next, and a day before the coming ones, are spans too. */
const [HOURLY, DAILY] = [SPAN_STARTS.length, SPAN_STARTS.length + 1];
const [HOUR, DAY, AHEAD] = [12, 288, 6];
const SPANS = DAILY + 1;

export const INPUTS = SPANS * RAMPS;
const WIDTH = 8;
/** In hot steps: what a move costs in training. */
export const MOVE_COST = 0.25;

/** Plain arrays, so that they reach the planners' threads. */
export type HeatWeights = Record<"direct" | "hidden" | "bias" | "output", Float32Array>;
export type HeatModel = { parameters: Parameters; tensors: Record<keyof HeatWeights | "base", Tensor> };

/** Before training, a node is as hot as it has been in the last few minutes. */
export function untrainedHeatModel(seed: number): HeatModel {
  const parameters = new Parameters(new Random(seed));
  const tensors = {
    direct: parameters.create("direct", INPUTS, 1, 0),
    hidden: parameters.create("hidden", INPUTS, WIDTH),
    bias: parameters.create("bias", 1, WIDTH, 0),
    output: parameters.create("output", WIDTH, 1, 0),
    base: parameters.create("base", 1, 1, 0),
  };
  tensors.hidden.data.forEach((weight, index) => (tensors.hidden.data[index] = Math.abs(weight)));
  tensors.bias.data.forEach((_, unit) => (tensors.bias.data[unit] = -1 - (3 * unit) / WIDTH));
  tensors.output.data.fill(0.01);
  tensors.direct.data[LEVELS.indexOf(-0.01)] = 1;
  return { parameters, tensors };
}

export function weightsOf({ tensors }: HeatModel): HeatWeights {
  const rising = ({ data }: Tensor): Float32Array => data.map((weight) => Math.max(0, weight));
  const { direct, hidden, bias, output } = tensors;
  return { direct: rising(direct), hidden: rising(hidden), bias: bias.data.slice(), output: rising(output) };
}

function readHeatModel(path: string): HeatModel {
  const model = untrainedHeatModel(0);
  readWeights(HEAT_MODEL, model.parameters, path);
  return model;
}

export function loadHeatModel(modelDir?: string, onFault?: (message: string) => void): HeatModel {
  return readOwnOrShipped(HEAT_MODEL, readHeatModel, modelDir, onFault);
}

function spanOf(age: number): number {
  if (age > AHEAD && (age + AHEAD) % DAY <= AHEAD) return DAILY;
  if ((age + 1) % HOUR === 0 && age < 6 * HOUR) return HOURLY;
  return SPAN_STARTS.findLastIndex((start) => start <= age);
}

/** Turns series of so many moments, newest first, into the network's inputs. */
export class HeatInputs {
  readonly values = new Float32Array(INPUTS);
  private readonly spans: Uint8Array;
  private readonly sizes = new Float32Array(SPANS);
  /** By span and ramp: the moments that passed the whole ramp, and no later one. */
  private readonly passed = new Float32Array(INPUTS);

  constructor(moments: number) {
    this.spans = Uint8Array.from({ length: moments }, (_, age) => spanOf(age));
    for (const span of this.spans) this.sizes[span]!++;
  }

  /** A span of which nothing is known is taken to be like the one before it. */
  read(series: Float32Array, size: number, threshold: number): Float32Array {
    const { values, passed, spans, sizes } = this;
    const [perUnit, lowest] = [1 / size, LEVELS[0]!];
    values.fill(0);
    passed.fill(0);
    for (let age = 0; age < spans.length; age++) {
      const excess = series[age]! * perUnit - threshold;
      if (excess <= lowest) continue;
      let ramp = 0;
      while (ramp < RAMPS - 1 && excess > LEVELS[ramp + 1]!) ramp++;
      const cell = spans[age]! * RAMPS + ramp;
      values[cell]! += Math.min(1, (excess - LEVELS[ramp]!) / (LEVELS[ramp + 1]! - LEVELS[ramp]!));
      if (ramp > 0) passed[cell - 1]!++;
    }
    for (let span = 0, row = 0; span < SPANS; span++, row += RAMPS) {
      if (sizes[span] === 0) values.copyWithin(row, row - RAMPS, row);
      else
        for (let ramp = RAMPS - 1, above = 0; ramp >= 0; ramp--) {
          above += passed[row + ramp]!;
          values[row + ramp] = (values[row + ramp]! + above) / sizes[span]!;
        }
    }
    return values;
  }
}

const sums = new Float64Array(WIDTH);

/** In hot steps, beyond those of an idle node. A search calls this millions of times, so it allocates nothing. */
export function costToCome({ direct, hidden, bias, output }: HeatWeights, inputs: Float32Array): number {
  let value = 0;
  sums.set(bias);
  for (let index = 0; index < INPUTS; index++) {
    const input = inputs[index]!;
    if (input === 0) continue;
    value += input * direct[index]!;
    for (let unit = 0, cell = index * WIDTH; unit < WIDTH; unit++, cell++) sums[unit]! += input * hidden[cell]!;
  }
  for (let unit = 0; unit < WIDTH; unit++) value += output[unit]! * (softsign(sums[unit]!) - softsign(bias[unit]!));
  return value;
}

export function softsign(x: number): number {
  return x / Math.sqrt(1 + x * x);
}
