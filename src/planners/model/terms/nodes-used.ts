import { mean } from "../../../base/collections.js";
import type { Layout } from "../layout.js";
import { DIMENSIONS, type Problem } from "../problem.js";
import type { Term } from "./term.js";

export function isScheduled({ snapshot, serviceOf }: Problem, task: number): boolean {
  return !snapshot.services[serviceOf[task]!]!.mode.startsWith("global");
}

/** By node: 1 where a task that cannot move keeps it in use. */
export function anchoredNodes(problem: Problem): Uint8Array {
  const anchored = new Uint8Array(problem.nodeCount);
  problem.home.forEach((node, task) => {
    if (!problem.isMovable[task] && isScheduled(problem, task)) anchored[node] = 1;
  });
  return anchored;
}

export class NodesUsed implements Term {
  private readonly anchored: Uint8Array;

  constructor(private readonly layout: Layout) {
    this.anchored = anchoredNodes(layout.problem);
  }

  measure(): number {
    const { problem, residents } = this.layout;
    return problem.openNodes.filter((node) => this.anchored[node] === 1 || residents[node]!.length > 0).length;
  }

  change(_task: number, from: number, to: number): number {
    const { residents } = this.layout;
    const opened = this.anchored[to] === 0 && residents[to]!.length === 0;
    const emptied = this.anchored[from] === 0 && residents[from]!.length === 1;
    return Number(opened) - Number(emptied);
  }

  move(): void {}
}

/**
 * A slope across the plateaus of the node count, which only the last move off a node changes. Each node that could be
 * emptied counts the square root of how full it is, so tasks drift from emptier nodes to fuller and larger ones.
 */
export class Scatter implements Term {
  /** Half for being one more task to move, half for its size; the mean task is 1. */
  private readonly bulk: Float64Array;
  private readonly held: Float64Array;
  private readonly steepness: Float64Array;

  constructor(private readonly layout: Layout) {
    const { problem } = layout;
    const { tasks, demand, snapshot, openNodes } = problem;
    const cores = mean(snapshot.nodes.map(({ cpu }) => cpu));
    const bytes = mean(snapshot.nodes.map(({ memory }) => memory));
    const sizes = tasks.map((_, task) => demand[task * DIMENSIONS]! / cores + demand[task * DIMENSIONS + 1]! / bytes);
    const meanSize = mean(sizes) || 1;
    const tasksPerNode = Math.max(1, problem.movable.length / Math.max(1, openNodes.length));
    const anchored = anchoredNodes(problem);
    this.bulk = Float64Array.from(sizes, (size) => (1 + size / meanSize) / 2);
    this.held = new Float64Array(problem.nodeCount);
    this.steepness = Float64Array.from(snapshot.nodes, ({ cpu, memory }, node) =>
      anchored[node] ? 0 : 2 / (cpu / cores + memory / bytes) / Math.sqrt(tasksPerNode),
    );
  }

  measure(): number {
    this.held.fill(0);
    for (const task of this.layout.problem.movable) this.held[this.layout.at[task]!]! += this.bulk[task]!;
    return this.held.reduce((total, held, node) => total + this.steepness[node]! * Math.sqrt(held), 0);
  }

  change(task: number, from: number, to: number): number {
    return this.rise(from, -this.bulk[task]!) + this.rise(to, this.bulk[task]!);
  }

  move(task: number, from: number, to: number): void {
    this.held[from] = Math.max(0, this.held[from]! - this.bulk[task]!);
    this.held[to]! += this.bulk[task]!;
  }

  private rise(node: number, bulk: number): number {
    const held = this.held[node]!;
    return this.steepness[node]! * (Math.sqrt(Math.max(0, held + bulk)) - Math.sqrt(held));
  }
}
