import { type CallGraph, callGraphOf } from "../../model/call-graph.js";
import type { Layout } from "../../model/layout.js";
import { bounded, type View } from "./view.js";

/** How much the task talks with what runs on each node. Rates span many orders, so the network sees their roots. */
export class PeerView implements View {
  static readonly inputs = 2;
  readonly unit: number;
  private readonly graph: CallGraph;

  constructor(private readonly layout: Layout) {
    this.graph = callGraphOf(layout.problem);
    this.unit = this.graph.weight.reduce((most, weight) => Math.max(most, weight), 0) / 4 || 1;
  }

  describe(task: number, from: number, to: number, into: Float32Array): void {
    const { count, problem } = this.layout;
    const { first, peer, weight } = this.graph;
    const service = problem.serviceOf[task]!;
    let here = 0;
    let there = 0;
    for (let link = first[service]!; link < first[service + 1]!; link++) {
      const row = peer[link]! * problem.nodeCount;
      here += weight[link]! * (count[row + from]! - Number(peer[link] === service));
      there += weight[link]! * count[row + to]!;
    }
    into[0] = bounded(Math.sqrt(here / this.unit));
    into[1] = bounded(Math.sqrt(there / this.unit));
  }
}

/** The share of the task's `together` companions that need it on each node, and how few replicas they have. */
export class CompanionView implements View {
  static readonly inputs = 3;
  readonly unit = 0.5;

  constructor(private readonly layout: Layout) {}

  describe(task: number, from: number, to: number, into: Float32Array): void {
    const { count, problem } = this.layout;
    const service = problem.serviceOf[task]!;
    const own = service * problem.nodeCount;
    into.fill(0);
    for (const group of problem.companions[service]!)
      for (const other of group) {
        if (other === service) continue;
        const row = other * problem.nodeCount;
        const share = 1 / (group.length - 1);
        if (count[row + from]! >= count[own + from]!) into[0]! += share;
        if (count[row + to]! > count[own + to]!) into[1]! += share;
        into[2]! += share / Math.min(problem.replicas(service), problem.replicas(other));
      }
  }
}
