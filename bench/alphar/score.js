// Plays scenes under schemes, and compares each scheme with AlphaR scene by scene.
import { mean, percentile, sum, variance } from "../../dist/base/collections.js";
import { Random } from "../../dist/base/random.js";
import { runEpisode } from "../../dist/simulation/latency/episode.js";
import { generateScene } from "../../dist/simulation/latency/generate.js";
import { batchWork, responseTimes, withinGoal } from "../../dist/simulation/latency/outcome.js";

export const TROUBLES = {
  hog: "A steady hog",
  bursts: "Hogs that come and go",
  floods: "Floods in turn",
  busy: "A busy protected service",
  disk: "A disk hog",
  none: "No contention",
};

/** From seeds that no training uses, since those are not negative. */
export function generatedRuns(each) {
  return Object.keys(TROUBLES).flatMap((trouble, kind) =>
    Array.from({ length: each }, (_, at) => ({
      trouble,
      scene: generateScene(new Random(-1 - 1000 * kind - at), trouble),
    })),
  );
}

export const geometric = (values) => Math.exp(mean(values.map(Math.log)));

function outcomeOf(intervals) {
  const applications = intervals[0].clients.map(({ application: { goal } }, at) => ({
    goal,
    times: intervals.flatMap(({ clients, clock }) => responseTimes(clients[at], clock.now)),
  }));
  const served = applications.filter(({ times }) => times.length > 0);
  const works = intervals.map(batchWork);
  return {
    good: withinGoal(intervals),
    gnp: sum(served.map(({ goal, times }) => goal / mean(times))),
    mean: geometric(served.map(({ times }) => mean(times))),
    p95: geometric(served.map(({ times }) => percentile(times, 95))),
    batch:
      works[0].length > 0 ? geometric(works[0].map((_, job) => 1 + sum(works.map((work) => work[job])))) : undefined,
  };
}

/** By scheme, the outcome of every run. A scheme is made afresh for each run, from the run's number. */
export function outcomesOf(schemes, runs, { short, log }) {
  const entries = Object.entries(schemes).map(([name, make]) => {
    log(name);
    const outcomes = runs.map(({ trouble, scene }, at) => {
      return { trouble, ...outcomeOf(runEpisode(scene, make(at), at, short ? 1 : undefined)) };
    });
    return [name, outcomes];
  });
  return Object.fromEntries(entries);
}

export const percent = (part) => `${(100 * part).toFixed(1)}%`;

/** In points, with two standard errors over the scenes. */
export function lead(ours, theirs) {
  const leads = ours.map(({ good }, at) => 100 * (good - theirs[at].good));
  const error = Math.sqrt(variance(leads) / Math.max(1, leads.length - 1));
  return `${mean(leads) < 0 ? "" : "+"}${mean(leads).toFixed(1)} ± ${(2 * error).toFixed(1)}`;
}

/** Over the scenes that have batch work. */
export function batchAgainst(base, outcomes) {
  const ratios = outcomes.flatMap(({ batch }, at) => (batch ? batch / base[at].batch : []));
  return ratios.length > 0 ? percent(geometric(ratios)) : undefined;
}

/** The first scheme is the one that the others are compared with. */
export function overall(title, outcomes) {
  const [first, ours] = Object.entries(outcomes)[0];
  const rows = Object.entries(outcomes).map(([name, theirs]) => {
    return [
      name,
      percent(mean(theirs.map(({ good }) => good))),
      theirs === ours ? "" : lead(ours, theirs),
      ...["gnp", "mean", "p95"].map((figure) => geometric(theirs.map((outcome) => outcome[figure])).toFixed(1)),
      batchAgainst(ours, theirs),
    ];
  });
  const columns = ["Scheme", "Within goal", `Lead of ${first}`, "GNP", "Mean ms", "p95 ms", "Batch work"];
  return { title, columns, rows };
}
