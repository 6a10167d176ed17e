import { expect, test } from "vitest";
import { sum } from "../../../src/base/collections.js";
import { Random } from "../../../src/base/random.js";
import { assignJobs, PAPER_EVOLUTION } from "../../../bench/paper-genetic/assignment.js";
import { runJobs } from "../../../bench/paper-genetic/jobs/experiment.js";
import { jobStream, PAPER_JOBS, PAPER_SPEEDS } from "../../../bench/paper-genetic/jobs/workload.js";

const job = (work, release = 0) => ({ kind: "any", release, work, weight: 0.8 });
const resource = (speed, more) => ({ speed, price: 1, ...more });
const first = ({ weights }) => weights.map(() => 0);
const run = (experiment) => runJobs({ strategy: first, ...experiment }, new Random(1));
const times = ({ results }) => results.map(({ responseTime }) => responseTime);

test("the paper's jobs offer 63% of its resources' capacity, with its mix of users", () => {
  const jobs = jobStream(PAPER_JOBS, 3600, new Random(1));
  expect(sum(jobs.map(({ work }) => work)) / 3600 / sum(PAPER_SPEEDS)).toBeCloseTo(0.63, 2);
  expect(jobs.filter(({ kind, weight }) => kind === "easy" && weight === 0.2)).toHaveLength(2100);
});

test("jobs on one resource share its speed", () => {
  expect(times(run({ jobs: [job(1), job(4)], resources: [resource(2)] }))).toEqual([1, 2.5]);
});

test("a job in pieces ends with its last piece", () => {
  const strategy = ({ weights }) => [...weights.keys()];
  expect(times(run({ jobs: [job(4)], resources: [resource(2), resource(1)], grain: 2, strategy }))).toEqual([2]);
});

test("a job whose resource goes offline starts again on another", () => {
  const outcome = run({ jobs: [job(4)], resources: [resource(1, { outages: [[2, 100]] }), resource(1)] });
  expect([outcome.transfers, ...times(outcome)]).toEqual([1, 7]);
});

test("a resource that keeps failing loses its credibility, and then its jobs", () => {
  const random = new Random(1);
  const { results, transfers } = run({
    jobs: Array.from({ length: 30 }, (_, index) => job(1, 60 * index)),
    resources: [resource(2, { failureRate: 1 }), resource(1)],
    strategy: (round) => assignJobs(round, PAPER_EVOLUTION, random, { deadline: Infinity, iterations: 2 }),
  });
  expect(results).toHaveLength(30);
  expect(transfers).toBeGreaterThan(0);
  expect(transfers).toBeLessThan(4);
});
