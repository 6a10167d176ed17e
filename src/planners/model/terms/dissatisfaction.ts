import { performanceWeight } from "../../../cluster/labels.js";
import { nodeAppeal } from "../../../cluster/scores.js";
import type { Layout } from "../layout.js";
import { isScheduled } from "./nodes-used.js";
import type { Term } from "./term.js";

export class Dissatisfaction implements Term {
  /** By task: the weight that it gives to performance. */
  private readonly weight: Float64Array;
  private readonly performance: Float64Array;
  private readonly thrift: Float64Array;
  /** The tasks that count: those on open nodes that are not global. */
  private readonly counted: number[];
  /** By node: how many of those it holds, and their weights. */
  private readonly sharers: Int32Array;
  private readonly weights: Float64Array;
  private satisfaction = 0;

  constructor(private readonly layout: Layout) {
    const { problem } = layout;
    const { nodes, services } = problem.snapshot;
    const appeal = nodeAppeal(problem.snapshot);
    const byService = services.map(performanceWeight);
    this.weight = Float64Array.from(problem.serviceOf, (service) => byService[service]!);
    this.performance = Float64Array.from(nodes, ({ id }) => appeal.get(id)?.performance ?? 0);
    this.thrift = Float64Array.from(nodes, ({ id }) => appeal.get(id)?.thrift ?? 0);
    this.counted = problem.tasks.flatMap(({ node }, task) =>
      appeal.has(node) && isScheduled(problem, task) ? [task] : [],
    );
    this.sharers = new Int32Array(nodes.length);
    this.weights = new Float64Array(nodes.length);
  }

  measure(): number {
    this.sharers.fill(0);
    this.weights.fill(0);
    for (const task of this.counted) this.book(task, this.layout.at[task]!, 1);
    this.satisfaction = this.weights.reduce((total, _, node) => total + this.satisfactionOn(node, 0, 0), 0);
    return this.score(this.satisfaction);
  }

  change(task: number, from: number, to: number): number {
    return this.score(this.satisfactionAfter(task, from, to)) - this.score(this.satisfaction);
  }

  move(task: number, from: number, to: number): void {
    this.satisfaction = this.satisfactionAfter(task, from, to);
    this.book(task, from, -1);
    this.book(task, to, 1);
  }

  private book(task: number, node: number, sign: number): void {
    this.sharers[node]! += sign;
    this.weights[node]! += sign * this.weight[task]!;
  }

  private score(satisfaction: number): number {
    return satisfaction === 0 ? 0 : this.counted.length / satisfaction;
  }

  private satisfactionAfter(task: number, from: number, to: number): number {
    const weight = this.weight[task]!;
    const before = this.satisfactionOn(from, 0, 0) + this.satisfactionOn(to, 0, 0);
    return this.satisfaction - before + this.satisfactionOn(from, -1, -weight) + this.satisfactionOn(to, 1, weight);
  }

  private satisfactionOn(node: number, moreSharers: number, moreWeight: number): number {
    const sharers = this.sharers[node]! + moreSharers;
    const weights = this.weights[node]! + moreWeight;
    return sharers === 0 ? 0 : (this.performance[node]! * weights) / sharers + (sharers - weights) * this.thrift[node]!;
  }
}
