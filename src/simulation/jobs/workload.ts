import type { Random } from "../../base/random.js";

/** Times are in seconds. `work` is the running time on 1 GHz, and `weight` is what the user gives to performance. */
export type Job = { kind: string; release: number; work: number; weight: number };

/** What a resource runs: a job, or a piece of one. `satisfaction` is eq. 5 at the moment that it was assigned. */
export type Piece = { job: Job; work: number; left: number; satisfaction: number };

/** `failureRate` is the share of pieces that fail at their end, and `outages` are from one time to another. */
export type Resource = { speed: number; price: number; failureRate?: number; outages?: [number, number][] };

/** `performance` and `cost` are the shares of users who put that first. The others weigh both alike. */
export type JobKind = { kind: string; count: number; work: number; performance: number; cost: number };

/** The paper's Table 1. */
export const PAPER_JOBS: readonly JobKind[] = [
  { kind: "easy", count: 3000, work: 2, performance: 0.15, cost: 0.7 },
  { kind: "medium", count: 2000, work: 5, performance: 0.33, cost: 0.33 },
  { kind: "difficult", count: 1000, work: 10, performance: 0.7, cost: 0.15 },
];

/** The paper's Table 2, in GHz. */
export const PAPER_SPEEDS: readonly number[] = [0.5, 0.5, 0.5, 1, 1, 1, 1, 2, 2, 2];

/** Jobs released at random over so many seconds, in the order of their release. */
export function jobStream(kinds: readonly JobKind[], seconds: number, random: Random): Job[] {
  const jobs = kinds.flatMap(({ kind, count, work, performance, cost }) =>
    Array.from({ length: count }, (_, index) => {
      const place = (index + 0.5) / count;
      const weight = place < performance ? 0.8 : place < performance + cost ? 0.2 : 0.5;
      return { kind, release: seconds * random.next(), work, weight };
    }),
  );
  return jobs.sort((a, b) => a.release - b.release);
}
