import { mean, percentile } from "../../../base/collections.js";
import { RESOURCES } from "../../../cluster/snapshot.js";
import type { Layout } from "../../model/layout.js";
import { DIMENSIONS } from "../../model/problem.js";
import { bounded, type View } from "./view.js";
import { WINDOW_CELLS, WINDOW_PARTS, windowOffsets } from "./window.js";

const KINDS = RESOURCES.length;
/** For each resource: the task's share of both nodes, and their utilisation with it and without. */
const PRESENT_INPUTS = 6;
/** Task sizes are measured against this percentile of them: a plan moves mostly the large ones. */
const LARGE_TASK = 95;
const LEAST_SCALE = 1e-4;

/** CPU and memory of the task and of both nodes, now and over the window. Utilisation is standardised. */
export class LoadView implements View {
  static readonly inputs = KINDS * PRESENT_INPUTS + 3 * WINDOW_CELLS;
  readonly unit: number;
  /** By node and resource: 1 ÷ capacity. */
  private readonly perUnit: Float64Array;
  private readonly taskWindows: Float64Array;
  private readonly nodeWindows: Float64Array;
  private readonly hasHistory: boolean;
  private readonly perTaskSize: number;
  private readonly centre = new Float64Array(KINDS);
  private perSpread = 1;

  constructor(private readonly layout: Layout) {
    const { problem } = layout;
    const { snapshot, movable, demand, openNodes, home } = problem;
    this.perUnit = Float64Array.from(snapshot.nodes.flatMap(({ cpu, memory }) => [1 / cpu, 1 / memory]));
    const [perCore, perByte] = RESOURCES.map((resource) => mean(snapshot.nodes.map((node) => 1 / node[resource])));
    const sizes = Float64Array.from(movable, (task) =>
      Math.max(demand[task * DIMENSIONS]! * perCore!, demand[task * DIMENSIONS + 1]! * perByte!),
    );
    const taskSize = Math.max(LEAST_SCALE, percentile(sizes, LARGE_TASK), percentile(sizes, 100) / 4);
    this.perTaskSize = 1 / taskSize;
    this.unit = taskSize / Math.max(1, openNodes.length);
    this.taskWindows = windowOffsets(problem);
    this.hasHistory = this.taskWindows.some((offset) => offset !== 0);
    this.nodeWindows = new Float64Array(problem.nodeCount * WINDOW_CELLS);
    if (this.hasHistory) home.forEach((node, task) => this.book(task, node, 1));
    this.standardise();
  }

  describe(task: number, from: number, to: number, into: Float32Array): void {
    const { use, problem } = this.layout;
    const { perUnit, perSpread, perTaskSize } = this;
    for (let kind = 0, input = 0; kind < KINDS; kind++) {
      const amount = problem.demand[task * DIMENSIONS + kind]!;
      const leaves = amount * perUnit[from * KINDS + kind]!;
      const arrives = amount * perUnit[to * KINDS + kind]!;
      const source = use[from * DIMENSIONS + kind]! * perUnit[from * KINDS + kind]! - this.centre[kind]!;
      const target = use[to * DIMENSIONS + kind]! * perUnit[to * KINDS + kind]! - this.centre[kind]!;
      into[input++] = bounded(leaves * perTaskSize);
      into[input++] = bounded(arrives * perTaskSize);
      into[input++] = bounded(source * perSpread);
      into[input++] = bounded((source - leaves) * perSpread);
      into[input++] = bounded(target * perSpread);
      into[input++] = bounded((target + arrives) * perSpread);
    }
    if (this.hasHistory) this.describeWindows(task, from, to, into);
  }

  moved(task: number, from: number, to: number): void {
    this.book(task, from, -1);
    this.book(task, to, 1);
    this.standardise();
  }

  private describeWindows(task: number, from: number, to: number, into: Float32Array): void {
    const { perUnit, perSpread, taskWindows, nodeWindows } = this;
    for (let cell = 0, input = KINDS * PRESENT_INPUTS; cell < WINDOW_CELLS; cell++) {
      const kind = (cell / WINDOW_PARTS) | 0;
      const ofSource = perUnit[from * KINDS + kind]!;
      const ofTarget = perUnit[to * KINDS + kind]!;
      into[input++] = bounded(taskWindows[task * WINDOW_CELLS + cell]! * ofSource * this.perTaskSize);
      into[input++] = bounded(nodeWindows[from * WINDOW_CELLS + cell]! * ofSource * perSpread);
      into[input++] = bounded(nodeWindows[to * WINDOW_CELLS + cell]! * ofTarget * perSpread);
    }
  }

  private book(task: number, node: number, sign: number): void {
    for (let cell = 0; cell < WINDOW_CELLS; cell++)
      this.nodeWindows[node * WINDOW_CELLS + cell]! += sign * this.taskWindows[task * WINDOW_CELLS + cell]!;
  }

  private standardise(): void {
    const { use, problem } = this.layout;
    const nodes = Math.max(1, problem.openNodes.length);
    let variance = 0;
    for (let kind = 0; kind < KINDS; kind++) {
      let total = 0;
      let squares = 0;
      for (const node of problem.openNodes) {
        const utilisation = use[node * DIMENSIONS + kind]! * this.perUnit[node * KINDS + kind]!;
        total += utilisation;
        squares += utilisation * utilisation;
      }
      const centre = total / nodes;
      this.centre[kind] = centre;
      variance += (squares / nodes - centre * centre) / KINDS;
    }
    this.perSpread = 1 / Math.max(LEAST_SCALE, Math.sqrt(Math.max(0, variance)));
  }
}
