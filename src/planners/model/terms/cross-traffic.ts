import { distance } from "../../../cluster/scores.js";
import type { Node } from "../../../cluster/snapshot.js";
import { type CallGraph, callGraphOf } from "../call-graph.js";
import type { Layout } from "../layout.js";
import type { Term } from "./term.js";

function distanceTable(nodes: readonly Node[]): Float64Array | undefined {
  if (nodes.every((node) => node.distances === undefined)) return undefined;
  const table = new Float64Array(nodes.length ** 2);
  nodes.forEach((a, row) => nodes.forEach((b, column) => (table[row * nodes.length + column] = distance(a, b))));
  return table;
}

export class CrossTraffic implements Term {
  private readonly graph: CallGraph;
  private readonly distances: Float64Array | undefined;
  /** Where two nodes disagree on their distance, what each service sends to each peer; otherwise direction is moot. */
  private readonly sent: Float64Array | undefined;

  constructor(private readonly layout: Layout) {
    const { problem } = layout;
    const size = problem.nodeCount;
    const distances = distanceTable(problem.snapshot.nodes);
    this.graph = callGraphOf(problem);
    this.distances = distances;
    const lopsided = distances?.some((value, cell) => value !== distances[(cell % size) * size + ((cell / size) | 0)]);
    this.sent = lopsided ? this.graph.sent : undefined;
  }

  measure(): number {
    const { at, problem } = this.layout;
    const { first } = this.graph;
    let total = 0;
    for (let task = 0; task < at.length; task++) {
      const service = problem.serviceOf[task]!;
      for (let link = first[service]!; link < first[service + 1]!; link++)
        total += this.crossing(task, link, at[task]!);
    }
    return total / 2;
  }

  change(task: number, from: number, to: number): number {
    const { count, problem } = this.layout;
    const { first, peer, weight } = this.graph;
    const service = problem.serviceOf[task]!;
    let change = 0;
    for (let link = first[service]!; link < first[service + 1]!; link++) {
      if (this.distances) change += this.crossing(task, link, to) - this.crossing(task, link, from);
      else {
        const row = peer[link]! * problem.nodeCount;
        change += weight[link]! * (count[row + from]! - count[row + to]! - (peer[link] === service ? 1 : 0));
      }
    }
    return change;
  }

  move(): void {}

  /** What crosses nodes between a task, were it on `node`, and the other tasks at the far end of a link. */
  private crossing(task: number, link: number, node: number): number {
    const { at, count, problem } = this.layout;
    const { firstTask, nodeCount } = problem;
    const peer = this.graph.peer[link]!;
    const weight = this.graph.weight[link]!;
    if (!this.distances) return weight * (problem.replicas(peer) - count[peer * nodeCount + node]!);
    let outward = 0;
    let inward = 0;
    for (let other = firstTask[peer]!; other < firstTask[peer + 1]!; other++) {
      if (other === task) continue;
      outward += this.distances[node * nodeCount + at[other]!]!;
      if (this.sent) inward += this.distances[at[other]! * nodeCount + node]!;
    }
    return this.sent ? this.sent[link]! * outward + (weight - this.sent[link]!) * inward : weight * outward;
  }
}
