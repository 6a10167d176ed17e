import { type Layout, TRACE } from "./layout.js";
import { DIMENSIONS } from "./problem.js";

/** A longer chain of nodes that wait for each other is refused, which bounds the recursion. */
const LONGEST_CHAIN = 64;
/** After the dimensions comes the number of rivals that have yet to leave. */
const NEEDS = DIMENSIONS + 1;

/**
 * Whether a plan's moves can be put in an order in which each is safe. A node is *clear* when all of its arrivals fit
 * once its departures to other clear nodes have gone. Two full nodes that swap tasks wait for each other, so neither
 * is. If every node that a change touched is clear, then so are all that were clear before.
 */
export class OrderCheck {
  private readonly askedIn: Float64Array;
  private readonly clear: Uint8Array;
  private readonly excess = new Float64Array((LONGEST_CHAIN + 1) * NEEDS);
  private inquiry = 0;

  constructor(private readonly layout: Layout) {
    this.askedIn = new Float64Array(layout.problem.nodeCount);
    this.clear = new Uint8Array(layout.problem.nodeCount);
  }

  isClear(node: number): boolean {
    this.inquiry++;
    return this.clears(node, 0);
  }

  private clears(node: number, depth: number): boolean {
    if (this.askedIn[node] === this.inquiry) return this.clear[node] === 1;
    const base = depth * NEEDS;
    this.measureExcess(node, base);
    if (this.isSettled(base)) return true;
    if (depth === LONGEST_CHAIN) return false;
    this.askedIn[node] = this.inquiry;
    this.clear[node] = 0;
    const { at, problem } = this.layout;
    for (const task of problem.natives[node]!) {
      if (at[task] === node || !this.clears(at[task]!, depth + 1)) continue;
      for (let dimension = 0; dimension < DIMENSIONS; dimension++)
        this.excess[base + dimension]! -= problem.demand[task * DIMENSIONS + dimension]!;
      if (this.hasRivals(task)) this.excess[base + DIMENSIONS]!--;
      if (this.isSettled(base)) {
        this.clear[node] = 1;
        return true;
      }
    }
    return false;
  }

  private measureExcess(node: number, base: number): void {
    const { arrived, at, contested, problem } = this.layout;
    for (let dimension = 0; dimension < DIMENSIONS; dimension++) {
      const cell = node * DIMENSIONS + dimension;
      this.excess[base + dimension] =
        arrived[cell]! > TRACE ? problem.startUse[cell]! + arrived[cell]! - problem.turnCeiling[cell]! : 0;
    }
    let leaving = 0;
    if (contested[node]! > 0)
      for (const task of problem.natives[node]!) if (at[task] !== node && this.hasRivals(task)) leaving++;
    this.excess[base + DIMENSIONS] = leaving;
  }

  private hasRivals(task: number): boolean {
    const { rivals, serviceOf } = this.layout.problem;
    return rivals[serviceOf[task]!]!.length > 0;
  }

  private isSettled(base: number): boolean {
    for (let need = base; need < base + NEEDS; need++) if (this.excess[need]! > 0) return false;
    return true;
  }
}
