import type { Random } from "../../base/random.js";
import { type Deposit, Trail } from "./trail.js";

/** What an ant knows on reaching a node: the replicas that it has left there, and those that it could. */
export type Visit = { here: readonly number[]; offered: readonly number[]; temperature: number };

/** One node's pheromone for one species, under one of the encodings of the paper's Table 1. */
export type Table = {
  readonly trail: Trail;
  /** Eq. 5: which of the offered replicas to leave here. Undefined when no ant has marked any of the choices. */
  choose(visit: Visit, random: Random): number[] | undefined;
  /** Marks the choice of exactly these replicas. */
  mark(here: readonly number[], deposit: Deposit): void;
};

/** The position of one of the weights, in proportion, or -1 if all are 0. */
function draw(weights: readonly number[], random: Random): number {
  let total = 0;
  for (const weight of weights) total += weight;
  let left = total * random.next();
  for (let index = 0; index < weights.length; index++) if ((left -= weights[index]!) < 0) return index;
  return -1;
}

const MOST_BITS = 31;

function bitsOf(replicas: readonly number[]): number {
  return replicas.reduce((bits, replica) => bits | (1 << replica), 0);
}

/** An entry for each set of replicas. Only the sets that some ant has chosen take up memory. */
class Bitstring implements Table {
  readonly trail = new Trail();
  private readonly sets: number[] = [];

  constructor(replicas: number) {
    if (replicas > MOST_BITS) throw new RangeError(`The bitstring encoding holds at most ${MOST_BITS} replicas.`);
  }

  choose({ here, offered, temperature }: Visit, random: Random): number[] | undefined {
    const kept = bitsOf(here);
    const free = bitsOf(offered);
    const weights = this.sets.map((set, entry) =>
      (set & ~free) === kept ? this.trail.strength(entry, temperature) : 0,
    );
    const entry = draw(weights, random);
    return entry < 0 ? undefined : offered.filter((replica) => this.sets[entry]! & (1 << replica));
  }

  mark(here: readonly number[], deposit: Deposit): void {
    const set = bitsOf(here);
    const entry = this.sets.indexOf(set);
    this.trail.lay(entry < 0 ? this.sets.push(set) - 1 : entry, deposit);
  }
}

/** Two entries for each replica: not here, and here. */
class PerComponent implements Table {
  readonly trail = new Trail();

  constructor(private readonly replicas: number) {}

  choose({ offered, temperature }: Visit, random: Random): number[] | undefined {
    const chosen: number[] = [];
    for (const replica of offered) {
      const present = this.trail.strength(2 * replica + 1, temperature);
      const total = present + this.trail.strength(2 * replica, temperature);
      if (total === 0) return undefined;
      if (random.next() * total < present) chosen.push(replica);
    }
    return chosen;
  }

  mark(here: readonly number[], deposit: Deposit): void {
    for (let replica = 0; replica < this.replicas; replica++)
      this.trail.lay(2 * replica + Number(here.includes(replica)), deposit);
  }
}

/** An entry for each number of replicas, which cannot tell them apart. */
class ReplicaCount implements Table {
  readonly trail = new Trail();

  choose({ here, offered, temperature }: Visit, random: Random): number[] | undefined {
    const weights: number[] = [];
    for (let more = 0; more <= offered.length; more++)
      weights.push(this.trail.strength(here.length + more, temperature));
    const more = draw(weights, random);
    if (more < 0) return undefined;
    return more === 0 ? [] : random.shuffle(offered.slice()).slice(0, more);
  }

  mark(here: readonly number[], deposit: Deposit): void {
    this.trail.lay(here.length, deposit);
  }
}

export type Encoding = "bitstring" | "per-component" | "replica-count";

export const ENCODINGS: Record<Encoding, new (replicas: number) => Table> = {
  bitstring: Bitstring,
  "per-component": PerComponent,
  "replica-count": ReplicaCount,
};
