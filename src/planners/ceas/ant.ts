import type { Random } from "../../base/random.js";

export const UNMAPPED = -1;

/** The nodes that a nest can reach, and the same by domain. */
export type Region = { nodes: readonly number[]; domains: readonly (readonly number[])[] };

/** The state that an ant carries. */
export class Ant {
  /** H: the nodes visited, once each. */
  readonly hops: number[] = [];
  /** M: the replicas on each node that was visited, and the node of each replica. */
  readonly guests: (number[] | undefined)[] = [];
  readonly nodeOf: number[] = [];

  constructor(replicas: number) {
    for (let replica = 0; replica < replicas; replica++) this.nodeOf.push(UNMAPPED);
  }

  /** Returns the replicas that the ant has left there. */
  visit(node: number): number[] {
    if (this.guests[node] === undefined) this.hops.push(node);
    return (this.guests[node] ??= []);
  }

  leave(replica: number, node: number): void {
    this.visit(node).push(replica);
    this.nodeOf[replica] = node;
  }

  uses(node: number): boolean {
    return (this.guests[node]?.length ?? 0) > 0;
  }
}

/** Algorithm 3, for one ant: a domain that it has not used, then a node that it has not used, then any node. */
export class Guide {
  private bareDomains: (readonly number[])[];
  private readonly bareNodes: number[];

  constructor(
    private readonly ant: Ant,
    private readonly region: Region,
  ) {
    this.bareDomains = region.domains.filter((domain) => !domain.some((node) => ant.uses(node)));
    this.bareNodes = region.nodes.filter((node) => !ant.uses(node));
  }

  nextHop(random: Random): number {
    const { nodes } = this.region;
    if (this.ant.hops.length === nodes.length) return random.pick(nodes);
    return random.pick(this.bareDomains.length > 0 ? random.pick(this.bareDomains) : this.bareNodes);
  }

  noteUse(node: number): void {
    const index = this.bareNodes.indexOf(node);
    if (index < 0) return;
    this.bareNodes.splice(index, 1);
    if (this.bareDomains.length > 0) this.bareDomains = this.bareDomains.filter((domain) => !domain.includes(node));
  }
}
