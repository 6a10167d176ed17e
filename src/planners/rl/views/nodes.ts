import { mean } from "../../../base/collections.js";
import { performanceWeight } from "../../../cluster/labels.js";
import { nodeAppeal } from "../../../cluster/scores.js";
import type { Layout } from "../../model/layout.js";
import { Dissatisfaction } from "../../model/terms/dissatisfaction.js";
import { anchoredNodes, isScheduled } from "../../model/terms/nodes-used.js";
import { bounded, type View } from "./view.js";

function relativeToLargest(values: ArrayLike<number>): { values: Float64Array; largest: number } {
  const all = Float64Array.from(values);
  const largest = all.reduce((most, value) => Math.max(most, value), 0) || 1;
  return { values: all.map((value) => value / largest), largest };
}

/** How crowded and how large both nodes are. One that can never be emptied shows as zeros. */
export class CrowdView implements View {
  static readonly inputs = 6;
  readonly unit = 0.25;
  private readonly anchored: Uint8Array;
  private readonly smallness: Float64Array;

  constructor(private readonly layout: Layout) {
    const { nodes } = layout.problem.snapshot;
    const cores = mean(nodes.map(({ cpu }) => cpu));
    const bytes = mean(nodes.map(({ memory }) => memory));
    this.anchored = anchoredNodes(layout.problem);
    this.smallness = Float64Array.from(nodes, ({ cpu, memory }) => bounded(2 / (cpu / cores + memory / bytes)));
  }

  describe(_task: number, from: number, to: number, into: Float32Array): void {
    const { residents } = this.layout;
    this.describeNode(from, residents[from]!.length - 1, into, 0);
    this.describeNode(to, residents[to]!.length, into, 3);
  }

  private describeNode(node: number, others: number, into: Float32Array, first: number): void {
    const free = 1 - this.anchored[node]!;
    into[first] = free * Number(others === 0);
    into[first + 1] = (2 * free) / Math.sqrt(others + 1);
    into[first + 2] = free * this.smallness[node]!;
  }
}

/** The task's requests, and the failure rates of both nodes. */
export class RiskView implements View {
  static readonly inputs = 3;
  readonly unit: number;
  private readonly requests: Float64Array;
  private readonly failures: Float64Array;

  constructor({ problem }: Layout) {
    const { nodes, services } = problem.snapshot;
    const rated = services.some(({ requestRate = 0 }) => requestRate > 0);
    const rates = Float64Array.from(problem.serviceOf, (service) =>
      rated ? (services[service]!.requestRate ?? 0) / problem.replicas(service) : 1,
    );
    const requests = relativeToLargest(rates);
    const failures = relativeToLargest(nodes.map(({ failureRate }) => failureRate));
    this.requests = requests.values;
    this.failures = failures.values;
    this.unit = failures.largest / (this.requests.reduce((total, share) => total + share, 0) || 1) / 2;
  }

  describe(task: number, from: number, to: number, into: Float32Array): void {
    into[0] = this.requests[task]!;
    into[1] = this.failures[from]!;
    into[2] = this.failures[to]!;
  }
}

/** What the task prefers, and for both nodes their price, their power for each sharer, and what the sharers prefer. */
export class AppealView implements View {
  static readonly inputs = 7;
  readonly unit: number;
  private readonly taste: Float64Array;
  private readonly power: Float64Array;
  private readonly thrift: Float64Array;
  private readonly sharers: Int32Array;
  private readonly tastes: Float64Array;

  constructor(layout: Layout) {
    const { problem } = layout;
    const { nodes, services } = problem.snapshot;
    const appeal = nodeAppeal(problem.snapshot);
    const tastes = services.map(performanceWeight);
    const thrift = relativeToLargest(nodes.map(({ id }) => appeal.get(id)?.thrift ?? 0));
    this.taste = Float64Array.from(problem.serviceOf, (service) => tastes[service]!);
    this.thrift = thrift.values;
    this.power = Float64Array.from(nodes, ({ id }) => (appeal.get(id)?.performance ?? 0) / thrift.largest);
    this.sharers = new Int32Array(nodes.length);
    this.tastes = new Float64Array(nodes.length);
    problem.home.forEach((node, task) => isScheduled(problem, task) && this.book(task, node, 1));
    const score = new Dissatisfaction(layout).measure() || 1;
    this.unit = (score * score * thrift.largest) / Math.max(1, problem.tasks.length) / 2;
  }

  describe(task: number, from: number, to: number, into: Float32Array): void {
    const taste = this.taste[task]!;
    into[0] = taste;
    this.describeNode(from, this.sharers[from]! - 1, this.tastes[from]! - taste, into, 1);
    this.describeNode(to, this.sharers[to]!, this.tastes[to]!, into, 4);
  }

  moved(task: number, from: number, to: number): void {
    this.book(task, from, -1);
    this.book(task, to, 1);
  }

  private describeNode(node: number, others: number, tastes: number, into: Float32Array, first: number): void {
    into[first] = this.thrift[node]!;
    into[first + 1] = bounded(this.power[node]! / (others + 1));
    into[first + 2] = others === 0 ? 0 : tastes / others;
  }

  private book(task: number, node: number, sign: number): void {
    this.sharers[node]! += sign;
    this.tastes[node]! += sign * this.taste[task]!;
  }
}
