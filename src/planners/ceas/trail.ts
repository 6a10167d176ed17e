/** What one ant adds to an entry: the coefficients of 1, -1/γ and 1/γ². */
export type Deposit = { constant: number; linear: number; square: number };

const TERMS = 3;
const RESCALE_AT = 1e60;

/**
 * e^(-F/γ) to the second order in 1/γ, about the present temperature γₖ. With x = F/γₖ it is
 * e^(-x)·[(1 + x + x²/2) - F·(1 + x)/γ + F²/(2γ²)].
 */
export function depositOf(cost: number, temperature: number): Deposit {
  const x = cost / temperature;
  const performance = Math.exp(-x);
  return {
    constant: performance * (1 + x + (x * x) / 2),
    linear: performance * cost * (1 + x),
    square: (performance * cost * cost) / 2,
  };
}

/** One species' pheromone table in one node. Three sums an entry give eq. 8 at any temperature, with no history. */
export class Trail {
  private readonly sums: number[] = [];
  /** Evaporation makes later deposits heavier, which is the same as fading every entry and takes one step. */
  private weight = 1;

  /** An ant has come by: all that was laid before it counts β times as much. */
  evaporate(memory: number): void {
    this.weight /= memory;
    if (this.weight < RESCALE_AT) return;
    for (let index = 0; index < this.sums.length; index++) this.sums[index]! /= this.weight;
    this.weight = 1;
  }

  lay(entry: number, { constant, linear, square }: Deposit): void {
    const { sums, weight } = this;
    const cell = entry * TERMS;
    while (sums.length < cell + TERMS) sums.push(0);
    sums[cell]! += weight * constant;
    sums[cell + 1]! += weight * linear;
    sums[cell + 2]! += weight * square;
  }

  /** τ. */
  strength(entry: number, temperature: number): number {
    const { sums } = this;
    const cell = entry * TERMS;
    if (cell >= sums.length || sums[cell + 2] === 0) return 0;
    const linear = sums[cell + 1]!;
    const square = sums[cell + 2]!;
    // The exact sum only falls as it gets colder, so the parabola is held at its lowest point.
    const coldness = Math.min(1 / temperature, linear / (2 * square));
    return (sums[cell]! - coldness * (linear - coldness * square)) / this.weight;
  }
}
