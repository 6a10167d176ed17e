// The placement cases, and the ways to plan and score them in this process.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { gunzipSync } from "node:zlib";
import { Random } from "../../dist/base/random.js";
import { judge } from "../../dist/cluster/gate.js";
import { placementAfter } from "../../dist/cluster/placement.js";
import { SCORE_OF_GOAL, scoresOf } from "../../dist/cluster/scores.js";
import { parseSnapshot } from "../../dist/cluster/snapshot-file.js";
import { Draft } from "../../dist/planners/model/draft.js";
import { Problem } from "../../dist/planners/model/problem.js";
import { sequence } from "../../dist/planners/model/sequence.js";
import { generateCluster } from "./generate.js";

/** The cases of the data folder. `cluster()` reads one's snapshot, as it is in its file. */
export function givenCases(data) {
  const folder = join(data, "bench");
  return JSON.parse(readFileSync(join(folder, "cases.json"), "utf8")).map((given) => ({
    ...given,
    cluster: () => JSON.parse(gunzipSync(readFileSync(join(folder, given.snapshot)))),
  }));
}

export function generatedCase({ goal, nodes, seed, maxMoves, seconds }) {
  const cluster = () => generateCluster(seed, nodes, goal);
  return { name: `${goal}/generated-${nodes}`, goal, maxMoves, seconds, cluster };
}

export function optionsOf({ goal, maxMoves, seconds }, changes) {
  const brief = { goal: { [goal]: 1 }, maxMoves, minGain: 0 };
  return { ...brief, planner: "auto", timeLimit: seconds, seed: 1, polish: true, ...changes };
}

/** The goal's score after the moves, which must pass the gate. */
export function scoreAfter(snapshot, moves, { goal, maxMoves }) {
  const [fault] = judge(snapshot, moves, maxMoves);
  if (fault) throw new Error(`An illegal plan: ${fault.reason}`);
  return scoresOf(placementAfter(snapshot, moves))[SCORE_OF_GOAL[goal]];
}

export function snapshotOf({ cluster }) {
  return parseSnapshot(cluster());
}

/** Runs a bare `Planner` for so many seconds at most. */
export function runPlanner(planner, snapshot, testCase, seconds) {
  const draft = new Draft(new Problem(snapshot), optionsOf(testCase));
  const solution = planner(draft, new Random(1), { deadline: performance.now() + 1000 * seconds });
  return { draft, solution, score: scoreAfter(snapshot, sequence(draft, solution), testCase) };
}
