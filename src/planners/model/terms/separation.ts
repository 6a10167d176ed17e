import type { Layout } from "../layout.js";
import type { Term } from "./term.js";

/**
 * The `swarmopt.together` preference. Two services are apart by the share of the smaller one's replicas that have no
 * replica of the other beside them. Pairs are weighted so that joining one service to the rest of its group is worth 1.
 */
export class Separation implements Term {
  constructor(private readonly layout: Layout) {}

  measure(): number {
    const { at, count, problem } = this.layout;
    const { companions, firstTask, nodeCount } = problem;
    let total = 0;
    companions.forEach((groups, service) => {
      if (groups.length === 0) return;
      const hosts = new Set(at.subarray(firstTask[service], firstTask[service + 1]));
      for (const group of groups)
        for (const other of group) {
          if (other <= service) continue;
          let paired = 0;
          for (const node of hosts)
            paired += Math.min(count[service * nodeCount + node]!, count[other * nodeCount + node]!);
          total += (1 - paired / this.mostPaired(service, other)) / (group.length - 1);
        }
    });
    return total;
  }

  change(task: number, from: number, to: number): number {
    const { count, problem } = this.layout;
    const service = problem.serviceOf[task]!;
    const own = service * problem.nodeCount;
    let change = 0;
    for (const group of problem.companions[service]!)
      for (const other of group) {
        if (other === service) continue;
        const row = other * problem.nodeCount;
        const parted = Number(count[own + from]! <= count[row + from]!);
        const joined = Number(count[own + to]! < count[row + to]!);
        change += (parted - joined) / this.mostPaired(service, other) / (group.length - 1);
      }
    return change;
  }

  move(): void {}

  private mostPaired(service: number, other: number): number {
    const { problem } = this.layout;
    return Math.min(problem.replicas(service), problem.replicas(other));
  }
}
