import { sum } from "../../../base/collections.js";
import { Random } from "../../../base/random.js";
import { Heat, type HeatBrief } from "../heat.js";
import type { Layout } from "../layout.js";
import type { Term } from "./term.js";

const CACHE_SIZE = 2 ** 15;
/** Sums of a few hundred keys this large are still exact. */
const KEY_HALF = 2 ** 22;
const NONE = -1;

/**
 * The heat of all open nodes. One reading of a node walks its whole history, and a search comes back to the same few
 * sets of tasks, so readings are cached by a hash of what the node holds, which each move updates.
 */
export class ForeseenHeat implements Term {
  readonly heat: Heat;
  /** By task: its number in the snapshot. */
  private readonly rows: Int32Array;
  private readonly taskKeys: Float64Array;
  private readonly startKeys: Float64Array;
  private readonly nodeKeys: Float64Array;
  private readonly cachedKeys = new Float64Array(CACHE_SIZE).fill(NaN);
  private readonly cachedHeats = new Float64Array(CACHE_SIZE);

  constructor(
    private readonly layout: Layout,
    brief: HeatBrief,
  ) {
    const { snapshot, tasks } = layout.problem;
    const random = new Random(1);
    const drawKey = (): number => random.below(KEY_HALF) * KEY_HALF + random.below(KEY_HALF);
    const rowOf = new Map(snapshot.tasks.map(({ id }, row) => [id, row]));
    this.heat = new Heat(snapshot, brief);
    this.rows = Int32Array.from(tasks, ({ id }) => rowOf.get(id)!);
    this.taskKeys = Float64Array.from(tasks, drawKey);
    this.startKeys = Float64Array.from(snapshot.nodes, drawKey);
    this.nodeKeys = this.startKeys.slice();
  }

  /** Those of the tasks whose move could pay for itself. */
  worthMoving(tasks: Int32Array): Int32Array {
    const rows = new Set(this.heat.worthMoving());
    return tasks.filter((task) => rows.has(this.rows[task]!));
  }

  measure(): number {
    const { moved, at, problem } = this.layout;
    this.nodeKeys.set(this.startKeys);
    for (const task of moved) this.move(task, problem.home[task]!, at[task]!);
    return sum(this.heat.openNodes.map((node) => this.of(node)));
  }

  change(task: number, from: number, to: number): number {
    return this.of(from, NONE, task) - this.of(from) + this.of(to, task) - this.of(to);
  }

  move(task: number, from: number, to: number): void {
    this.nodeKeys[from]! -= this.taskKeys[task]!;
    this.nodeKeys[to]! += this.taskKeys[task]!;
  }

  /** The heat of a node as the layout has it, if one more task arrived or one left. */
  of(node: number, arriving = NONE, leaving = NONE): number {
    let key = this.nodeKeys[node]!;
    if (arriving !== NONE) key += this.taskKeys[arriving]!;
    if (leaving !== NONE) key -= this.taskKeys[leaving]!;
    const slot = key & (CACHE_SIZE - 1);
    if (this.cachedKeys[slot] !== key) {
      this.cachedKeys[slot] = key;
      this.cachedHeats[slot] = this.read(node, arriving, leaving);
    }
    return this.cachedHeats[slot]!;
  }

  private read(node: number, arriving: number, leaving: number): number {
    const { moved, at, problem } = this.layout;
    const [more, less]: [number[], number[]] = [[], []];
    const note = (task: number, isThere: boolean): void => {
      if (isThere !== (problem.home[task] === node)) (isThere ? more : less).push(this.rows[task]!);
    };
    for (const task of moved) if (task !== arriving && task !== leaving) note(task, at[task] === node);
    if (arriving !== NONE) note(arriving, true);
    if (leaving !== NONE) note(leaving, false);
    // Sums round alike in a fixed order, so a reading does not depend on the search that first asked for it.
    const inOrder = (a: number, b: number): number => a - b;
    return this.heat.of(node, more.sort(inOrder), less.sort(inOrder));
  }
}
