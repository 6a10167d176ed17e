import type { Layout } from "../../model/layout.js";
import type { Term } from "../../model/terms/term.js";

/** What a network sees of one move: the two columns of the location matrix that it touches, and their metrics. */
export type View = {
  /** How much of the score one unit of reward stands for. It makes rewards alike on clusters of every size. */
  readonly unit: number;
  describe(task: number, from: number, to: number, into: Float32Array): void;
  /** Called just after the layout has made a move. */
  moved?(task: number, from: number, to: number): void;
};

/** One thing that a network learns to improve. Views and terms start from a layout with no moves. */
export type Skill = {
  View: { inputs: number; new (layout: Layout): View };
  /** Lower is better, so S is its negative. */
  Score: new (layout: Layout) => Term;
  /** Counts in S too, where the score alone is flat. */
  Guide?: new (layout: Layout) => Term;
  /** Hidden units. */
  width: number;
};

/** Inputs are near 1 in size. A network has seen none far beyond that, and would answer wildly. */
const LARGEST_INPUT = 8;

export function bounded(input: number): number {
  return input > LARGEST_INPUT ? LARGEST_INPUT : input < -LARGEST_INPUT ? -LARGEST_INPUT : input;
}
