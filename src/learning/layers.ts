import type { Random } from "../base/random.js";
import type { Tape } from "./tape.js";
import { variable, type Tensor } from "./tensor.js";

/** The trained values of one network, by name. */
export class Parameters {
  readonly named = new Map<string, Tensor>();

  constructor(private readonly random: Random) {}

  get all(): Tensor[] {
    return [...this.named.values()];
  }

  /** A new matrix, drawn as He proposes for ReLU networks and scaled by `gain`; a gain of 0 gives zeros. */
  create(name: string, rows: number, cols: number, gain = 1): Tensor {
    if (this.named.has(name)) throw new Error(`Two parameters are named ${name}`);
    const tensor = variable(rows, cols);
    if (gain !== 0)
      for (let i = 0; i < tensor.data.length; i++) tensor.data[i] = gain * Math.sqrt(2 / rows) * this.random.normal();
    this.named.set(name, tensor);
    return tensor;
  }

  /** Takes the values of a network of the same shape. */
  copyFrom(other: Parameters): void {
    for (const [name, tensor] of this.named) tensor.data.set(other.named.get(name)!.data);
  }
}

export type Layer = (tape: Tape, input: Tensor) => Tensor;

export function linear(parameters: Parameters, name: string, inputs: number, outputs: number, gain = 1): Layer {
  const weights = parameters.create(`${name}.weights`, inputs, outputs, gain);
  const bias = parameters.create(`${name}.bias`, 1, outputs, 0);
  return (tape, input) => tape.matmul(input, weights, bias);
}

/** Linear layers with ReLU between them. `sizes` runs from the input's width to the output's. */
export function perceptron(parameters: Parameters, name: string, sizes: readonly number[], outputGain = 1): Layer {
  const layers = sizes
    .slice(1)
    .map((size, at) => linear(parameters, `${name}.${at}`, sizes[at]!, size, at === sizes.length - 2 ? outputGain : 1));
  return (tape, input) => layers.reduce((value, layer, at) => layer(tape, at === 0 ? value : tape.relu(value)), input);
}
