import type { Layout } from "../layout.js";
import type { Term } from "./term.js";

/** The movable tasks that are still on a node that is being drained. */
export class Stranded implements Term {
  private readonly isLeaving: Uint8Array;

  constructor(private readonly layout: Layout) {
    this.isLeaving = Uint8Array.from(layout.problem.snapshot.nodes, ({ leaving }) => Number(leaving === true));
  }

  measure(): number {
    return this.layout.residents.reduce((count, tasks, node) => count + this.isLeaving[node]! * tasks.length, 0);
  }

  change(_task: number, from: number, to: number): number {
    return this.isLeaving[to]! - this.isLeaving[from]!;
  }

  move(): void {}
}
