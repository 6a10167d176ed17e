import { sum } from "../../../base/collections.js";
import { isOpen } from "../../../cluster/placement.js";
import type { Layout } from "../layout.js";
import type { Term } from "./term.js";

export class FailureRisk implements Term {
  /** By task: its share of all requests. */
  private readonly share: Float64Array;
  private readonly failureRate: Float64Array;

  constructor(private readonly layout: Layout) {
    const { problem } = layout;
    const { nodes, services } = problem.snapshot;
    const requests = sum(services.map(({ requestRate = 0 }) => requestRate));
    this.share = Float64Array.from(problem.serviceOf, (service) =>
      requests > 0
        ? (services[service]!.requestRate ?? 0) / requests / problem.replicas(service)
        : 1 / problem.tasks.length,
    );
    this.failureRate = Float64Array.from(nodes, (node) => (isOpen(node) ? node.failureRate : 0));
  }

  measure(): number {
    return this.share.reduce((total, share, task) => total + share * this.failureRate[this.layout.at[task]!]!, 0);
  }

  change(task: number, from: number, to: number): number {
    return this.share[task]! * (this.failureRate[to]! - this.failureRate[from]!);
  }

  move(): void {}
}
