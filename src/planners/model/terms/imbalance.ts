import type { Layout } from "../layout.js";
import { DIMENSIONS } from "../problem.js";
import type { Term } from "./term.js";

/** Indices into the sums, which are over open nodes: each utilisation, the squares of both, and the score itself. */
const CPU = 0;
const MEMORY = 1;
const SQUARES = 2;
const SCORE = 3;

export class Imbalance implements Term {
  private readonly perCore: Float64Array;
  private readonly perByte: Float64Array;
  private readonly perNode: number;
  private readonly sums = new Float64Array(4);
  private readonly next = new Float64Array(4);

  constructor(private readonly layout: Layout) {
    const { snapshot, openNodes } = layout.problem;
    this.perCore = Float64Array.from(snapshot.nodes, ({ cpu }) => 1 / cpu);
    this.perByte = Float64Array.from(snapshot.nodes, ({ memory }) => 1 / memory);
    this.perNode = 1 / Math.max(1, openNodes.length);
  }

  measure(): number {
    const { sums, perNode } = this;
    const { use, problem } = this.layout;
    const cpu = (node: number): number => use[node * DIMENSIONS]! * this.perCore[node]!;
    const memory = (node: number): number => use[node * DIMENSIONS + 1]! * this.perByte[node]!;
    sums.fill(0);
    for (const node of problem.openNodes) {
      sums[CPU]! += cpu(node);
      sums[MEMORY]! += memory(node);
      sums[SQUARES]! += cpu(node) ** 2 + memory(node) ** 2;
    }
    // A second pass, because the running sums cannot tell an even cluster from a nearly even one.
    let deviations = 0;
    for (const node of problem.openNodes)
      deviations += (cpu(node) - sums[CPU]! * perNode) ** 2 + (memory(node) - sums[MEMORY]! * perNode) ** 2;
    sums[SCORE] = Math.sqrt((deviations * perNode) / 2);
    return sums[SCORE];
  }

  change(task: number, from: number, to: number): number {
    this.project(task, from, to, this.next);
    return this.next[SCORE]! - this.sums[SCORE]!;
  }

  move(task: number, from: number, to: number): void {
    this.project(task, from, to, this.sums);
  }

  private project(task: number, from: number, to: number, into: Float64Array): void {
    const { sums, perCore, perByte, perNode } = this;
    const { use, problem } = this.layout;
    const cores = problem.demand[task * DIMENSIONS]!;
    const bytes = problem.demand[task * DIMENSIONS + 1]!;
    const cpu = sums[CPU]! + cores * (perCore[to]! - perCore[from]!);
    const memory = sums[MEMORY]! + bytes * (perByte[to]! - perByte[from]!);
    const squares =
      sums[SQUARES]! +
      cores * (cores + 2 * use[to * DIMENSIONS]!) * perCore[to]! * perCore[to]! +
      cores * (cores - 2 * use[from * DIMENSIONS]!) * perCore[from]! * perCore[from]! +
      bytes * (bytes + 2 * use[to * DIMENSIONS + 1]!) * perByte[to]! * perByte[to]! +
      bytes * (bytes - 2 * use[from * DIMENSIONS + 1]!) * perByte[from]! * perByte[from]!;
    into[CPU] = cpu;
    into[MEMORY] = memory;
    into[SQUARES] = squares;
    into[SCORE] = Math.sqrt(Math.max(0, ((squares - (cpu * cpu + memory * memory) * perNode) * perNode) / 2));
  }
}
