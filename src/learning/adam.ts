import type { Tensor } from "./tensor.js";

const [MEAN_DECAY, SQUARE_DECAY, EPSILON] = [0.9, 0.999, 1e-8];

/** Kingma and Ba's optimiser, with gradients scaled down to a length of `maxNorm` at most. */
export class Adam {
  private readonly moments: { means: Float64Array; squares: Float64Array }[];
  private steps = 0;

  constructor(
    private readonly variables: readonly Tensor[],
    private readonly maxNorm = Infinity,
  ) {
    this.moments = variables.map(({ data: { length } }) => ({
      means: new Float64Array(length),
      squares: new Float64Array(length),
    }));
  }

  /** Descends the gathered gradients, clears them and returns their length. A gradient that is not finite is dropped. */
  step(rate: number): number {
    let square = 0;
    for (const { grad } of this.variables) for (let i = 0; i < grad!.length; i++) square += grad![i]! ** 2;
    const norm = Math.sqrt(square);
    if (Number.isFinite(norm)) this.descend(rate, norm > this.maxNorm ? this.maxNorm / norm : 1);
    for (const { grad } of this.variables) grad!.fill(0);
    return norm;
  }

  private descend(rate: number, scale: number): void {
    this.steps++;
    const stride = (rate * Math.sqrt(1 - SQUARE_DECAY ** this.steps)) / (1 - MEAN_DECAY ** this.steps);
    this.variables.forEach(({ data, grad }, index) => {
      const { means, squares } = this.moments[index]!;
      for (let i = 0; i < data.length; i++) {
        const slope = grad![i]! * scale;
        means[i] = MEAN_DECAY * means[i]! + (1 - MEAN_DECAY) * slope;
        squares[i] = SQUARE_DECAY * squares[i]! + (1 - SQUARE_DECAY) * slope * slope;
        data[i]! -= (stride * means[i]!) / (Math.sqrt(squares[i]!) + EPSILON);
      }
    });
  }
}
