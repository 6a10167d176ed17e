/** No step changes γ by more than this factor. A tangent says nothing far from where it touches. */
const LARGEST_STEP = 2;

/**
 * The temperature γ of eq. 9, in constant memory. Each term e^(-F/γ) is replaced by its tangent in 1/γ, at the
 * temperature γₖ that held when the cost F came in. With x = F/γₖ that is e^(-x)·(1 + x) - F·e^(-x)/γ, so the whole
 * sum is `constant - slope / γ`, and eq. 9 can be solved for γ.
 */
export class Temperature {
  /** γ, which is 0 until the first cost. */
  value = 0;
  private constant = 0;
  private slope = 0;
  /** (1 - βʳ) / (1 - β). */
  private samples = 0;

  /** `focus` is ρ and `memory` is β. */
  constructor(
    private readonly focus: number,
    private readonly memory: number,
  ) {}

  /** Takes in a cost, which must be positive, and returns the new temperature. */
  update(cost: number): number {
    const { focus, memory } = this;
    const before = this.value || -cost / Math.log(focus);
    const performance = Math.exp(-cost / before);
    this.samples = memory * this.samples + 1;
    this.constant = memory * this.constant + performance * (1 + cost / before);
    this.slope = memory * this.slope + performance * cost;
    const surplus = this.constant - focus * this.samples;
    const solved = surplus > 0 && this.slope > 0 ? this.slope / surplus : Infinity;
    this.value = Math.min(before * LARGEST_STEP, Math.max(before / LARGEST_STEP, solved));
    if (this.value !== solved) this.restart();
    return this.value;
  }

  /** Replaces a history that the tangents no longer describe with one of equal costs that gives this temperature. */
  private restart(): void {
    const exponent = -Math.log(this.focus);
    this.constant = this.samples * this.focus * (1 + exponent);
    this.slope = this.samples * this.focus * exponent * this.value;
  }
}
