/** The paper's Table 1. */
export const PAPER_JOBS = [
  { kind: "easy", count: 3000, work: 2, performance: 0.15, cost: 0.7 },
  { kind: "medium", count: 2000, work: 5, performance: 0.33, cost: 0.33 },
  { kind: "difficult", count: 1000, work: 10, performance: 0.7, cost: 0.15 },
];

/** The paper's Table 2, in GHz. */
export const PAPER_SPEEDS = [0.5, 0.5, 0.5, 1, 1, 1, 1, 2, 2, 2];

/** Jobs released at random over so many seconds, in the order of their release. */
export function jobStream(kinds, seconds, random) {
  const jobs = kinds.flatMap(({ kind, count, work, performance, cost }) =>
    Array.from({ length: count }, (_, index) => {
      const place = (index + 0.5) / count;
      const weight = place < performance ? 0.8 : place < performance + cost ? 0.2 : 0.5;
      return { kind, release: seconds * random.next(), work, weight };
    }),
  );
  return jobs.sort((a, b) => a.release - b.release);
}
