import type { Random } from "../../base/random.js";
import { constant, type Tensor } from "../../learning/tensor.js";

/** The latest moves that the agent made, each with the Q-value that it should have had. */
export class ReplayMemory {
  private readonly inputs: Float32Array;
  private readonly targets: Float32Array;
  private added = 0;

  constructor(
    private readonly width: number,
    capacity: number,
  ) {
    this.inputs = new Float32Array(capacity * width);
    this.targets = new Float32Array(capacity);
  }

  get size(): number {
    return Math.min(this.added, this.targets.length);
  }

  add(inputs: Float32Array, target: number): void {
    const row = this.added++ % this.targets.length;
    this.inputs.set(inputs, row * this.width);
    this.targets[row] = target;
  }

  sample(random: Random, rows: number): { inputs: Tensor; targets: Float32Array } {
    const { width } = this;
    const inputs = constant(rows, width);
    const targets = new Float32Array(rows);
    for (let row = 0; row < rows; row++) {
      const drawn = random.below(this.size);
      for (let column = 0; column < width; column++)
        inputs.data[row * width + column] = this.inputs[drawn * width + column]!;
      targets[row] = this.targets[drawn]!;
    }
    return { inputs, targets };
  }
}
