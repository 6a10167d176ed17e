import { type Layer, linear, type Parameters } from "../../learning/layers.js";
import type { Tape } from "../../learning/tape.js";
import type { Tensor } from "../../learning/tensor.js";

/**
 * Q of one move, from what a `View` shows of it. Its one hidden layer squares its ReLU: what a move is worth depends
 * on products, such as a task's size times a node's load, which plain ReLU units can only piece together.
 */
export class MoveNetwork {
  readonly variables: Tensor[];
  private readonly hidden: Layer;
  private readonly output: Layer;
  private readonly sums: Float64Array;

  constructor(parameters: Parameters, name: string, inputs: number, width: number) {
    const known = parameters.all.length;
    this.hidden = linear(parameters, `${name}.hidden`, inputs, width, 0.5);
    this.output = linear(parameters, `${name}.output`, width, 1, 0.1);
    this.variables = parameters.all.slice(known);
    this.sums = new Float64Array(width);
  }

  /** One row of inputs for each move. */
  forward(tape: Tape, inputs: Tensor): Tensor {
    const active = tape.relu(this.hidden(tape, inputs));
    return this.output(tape, tape.multiply(active, active));
  }

  /** `forward` for one move, with no allocation. A plan calls it millions of times. */
  value(inputs: Float32Array): number {
    const { sums, variables } = this;
    const weights = variables[0]!.data;
    const bias = variables[1]!.data;
    const outputWeights = variables[2]!.data;
    const width = sums.length;
    for (let unit = 0; unit < width; unit++) sums[unit] = bias[unit]!;
    for (let index = 0; index < inputs.length; index++) {
      const input = inputs[index]!;
      if (input === 0) continue;
      for (let unit = 0, cell = index * width; unit < width; unit++, cell++) sums[unit]! += input * weights[cell]!;
    }
    let value = variables[3]!.data[0]!;
    for (let unit = 0; unit < width; unit++) {
      const sum = sums[unit]!;
      if (sum > 0) value += sum * sum * outputWeights[unit]!;
    }
    return value;
  }
}
