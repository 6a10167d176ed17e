// What each method reaches alone, with local search, and with its learning off, beside the baselines.
import { Random } from "../dist/base/random.js";
import { BASELINES } from "./baselines/planners.js";
import { sequence } from "../dist/planners/model/sequence.js";
import { PLANNERS } from "../dist/planners/registry.js";
import { polish } from "./quality/polish.js";
import { generatedCase, givenCases, runPlanner, scoreAfter, snapshotOf } from "./quality/cases.js";
import { CONTROLS } from "./quality/controls.js";

/** Each run has its case's time, or this if that is less. */
const MOST_SECONDS = 2;
const MOST_NODES = 100;
const SHORT = { goal: "balance", nodes: 8, seed: 10, maxMoves: 8, seconds: 0.1 };

/** The score that each contender reaches on one case, by its name in the table. */
function scoresOn(testCase, snapshot) {
  const seconds = Math.min(MOST_SECONDS, testCase.seconds);
  const scores = new Map();
  for (const [name, { without, planner: unlearned }] of Object.entries(CONTROLS)) {
    const { draft, solution, score } = runPlanner(PLANNERS[name], snapshot, testCase, seconds);
    const polished = polish(draft, solution, new Random(1), { deadline: performance.now() + 1000 * seconds });
    scores.set(name, score);
    scores.set(`${name}, polished`, scoreAfter(snapshot, sequence(draft, polished), testCase));
    scores.set(`${name}, ${without}`, runPlanner(unlearned, snapshot, testCase, seconds).score);
  }
  for (const [name, baseline] of Object.entries(BASELINES))
    scores.set(name, runPlanner(baseline, snapshot, testCase, seconds).score);
  return scores;
}

export async function run({ data, short, log }) {
  const cases = short
    ? [generatedCase(SHORT)]
    : givenCases(data).filter(({ goal, cluster }) => goal === "balance" && cluster().nodes.length <= MOST_NODES);
  const columns = cases.map((testCase) => {
    log(testCase.name);
    const snapshot = snapshotOf(testCase);
    const scores = scoresOn(testCase, snapshot);
    const before = scoreAfter(snapshot, [], testCase);
    const best = testCase.bestKnown ?? Math.min(...scores.values());
    return new Map([...scores].map(([name, score]) => [name, (100 * (before - score)) / (before - best)]));
  });
  return [
    {
      title: "Each method's share of the best known gain",
      columns: ["Method", ...cases.map(({ name }) => name)],
      rows: [...columns[0].keys()].map((name) => [name, ...columns.map((shares) => `${shares.get(name).toFixed(1)}%`)]),
      notes: [`One thread and one seed. Each run and each polish has its case's time, and ${MOST_SECONDS} s at most.`],
    },
  ];
}
