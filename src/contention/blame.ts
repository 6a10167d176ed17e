import { sum } from "../base/collections.js";
import type { Diagnosis, User } from "./slowdown.js";

/** Chooses, among those who used a resource while a service waited for it, who is to blame. */

/** `usual` is what it has reserved, or has used all along. `isBatch` work takes all it can get, and answers nobody. */
export type Rival = { service: string; use: number; usual: number; isBatch: boolean };

export type Victim = Rival & {
  /** Its owner has asked for it to be protected. */
  isProtected: boolean;
};

/** Whoever is blamed has at least this share of the use. */
const LEAST_SHARE = 0.2;
/** It also uses this many times as much as its victim, unless it is batch work and the victim is not. */
const OUTWEIGHS = 2;
/** A second one is named if it counts for this much of the first. */
const RUNNER_UP = 0.6;
/** Use that is reserved or habitual still counts for something, since it fills the node all the same. */
const USUAL_COUNTS = 0.25;
/** A service with this share of the use waits for itself. */
const OWN_SHARE = 2 / 3;
const MOST_NAMED = 3;

const weightOf = ({ use, usual }: Rival): number => use - (1 - USUAL_COUNTS) * Math.min(use, usual);

export type Blame = Pick<Diagnosis, "cause" | "by" | "largest" | "load" | "minor">;

/** `outside` is the use that belongs to no task. */
export function blame(victim: Victim, rivals: readonly Rival[], outside: number): Blame {
  const total = victim.use + outside + sum(rivals.map(({ use }) => use));
  const userOf = ({ service, use }: Rival): User => ({ service, use, share: use / total });
  if (victim.use >= OWN_SHARE * total)
    return { cause: "own-load", by: [], load: { use: victim.use, share: victim.use / total || 1 }, minor: true };

  const standsOut = (rival: Rival): boolean =>
    rival.use >= LEAST_SHARE * total &&
    (victim.isProtected ||
      (rival.isBatch && !victim.isBatch) ||
      rival.use >= OUTWEIGHS * victim.use ||
      (!victim.isBatch && weightOf(rival) >= OUTWEIGHS * weightOf(victim)));
  const [first, ...rest] = rivals.filter(standsOut).sort((a, b) => weightOf(b) - weightOf(a));
  const minor = victim.isBatch;
  const stranger = { service: "", use: outside, usual: 0, isBatch: false };
  if (standsOut(stranger) && outside > (first ? weightOf(first) : 0))
    return { cause: "outside", by: [], load: { use: outside, share: outside / total }, minor };
  if (!first) {
    const largest = rivals.filter(({ use }) => use > 0).sort((a, b) => b.use - a.use);
    return { cause: "crowd", by: [], largest: largest.slice(0, MOST_NAMED).map(userOf), minor };
  }
  const others = rest.filter((rival) => weightOf(rival) >= RUNNER_UP * weightOf(first));
  return { cause: "neighbour", by: [first, ...others].slice(0, MOST_NAMED).map(userOf), minor };
}
