// The result, time and memory of `auto` through the CLI, against the best known plans, greedy and CP-SAT.
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { SCORE_OF_GOAL } from "../dist/cluster/scores.js";
import { BASELINES } from "./baselines/planners.js";
import { propose } from "../dist/planners/propose.js";
import { generatedCase, givenCases, optionsOf, runPlanner, scoreAfter, snapshotOf } from "./quality/cases.js";
import { planByCli } from "./quality/run-cli.js";

/** What a case allows beyond its time limit, and the most memory. */
const START_UP_SECONDS = 3;
const MOST_MEGABYTES = 500;
/** The cases give their figures to five places. */
const ROUNDING = 5e-6;
const FIRST_TIME_LIMIT = 0.125;
const LONGER = 3;

const GENERATED = [
  { goal: "balance", nodes: 24, seed: 11, maxMoves: 30, seconds: 1 },
  { goal: "balance", nodes: 100, seed: 12, maxMoves: 200, seconds: 3 },
  { goal: "traffic", nodes: 24, seed: 13, maxMoves: 40, seconds: 1 },
  { goal: "traffic", nodes: 100, seed: 14, maxMoves: 200, seconds: 3 },
  { goal: "pack", nodes: 60, seed: 15, maxMoves: 600, seconds: 2 },
];
const SHORT = [{ goal: "balance", nodes: 10, seed: 10, maxMoves: 10, seconds: 0.3 }];

const figure = (score) => Number(score.toFixed(5));
const percent = (share) => `${(100 * share).toFixed(2)}%`;

function qualityRow(testCase, judge) {
  const { name, goal, maxMoves, seconds, target, bestKnown } = testCase;
  const cluster = testCase.cluster();
  const { plan, elapsed, megabytes } = planByCli(cluster, testCase);
  const { faults, before, after } = judge(cluster, plan.moves, maxMoves);
  const [start, score] = [before, after].map((scores) => scores[SCORE_OF_GOAL[goal]]);
  const miss = [
    faults.length > 0 && `illegal: ${faults[0]}`,
    score > target && "short",
    elapsed > seconds + START_UP_SECONDS && "slow",
    megabytes > MOST_MEGABYTES && "too large",
  ].find(Boolean);
  const gain = percent((start - score) / (start - bestKnown));
  const costs = [`${elapsed.toFixed(1)} of ${seconds}`, Math.round(megabytes)];
  return [name, figure(score), target, bestKnown, gain, plan.methods[0].planner, ...costs, miss || "met"];
}

/** Doubles the time limit until `auto` matches each rival, and gives the seconds that the matching run took. */
async function matchRow(testCase) {
  const snapshot = snapshotOf(testCase);
  const rivals = [testCase.greedy, testCase.cpSat];
  const times = rivals.map((rival) => (rival === undefined ? "–" : undefined));
  for (let limit = FIRST_TIME_LIMIT; times.includes(undefined) && limit < 2 * testCase.seconds; limit *= 2) {
    const started = performance.now();
    const { moves } = await propose(snapshot, optionsOf(testCase, { timeLimit: Math.min(limit, testCase.seconds) }));
    const elapsed = ((performance.now() - started) / 1000).toFixed(2);
    const score = scoreAfter(snapshot, moves, testCase);
    rivals.forEach((rival, index) => (times[index] ??= score <= rival + ROUNDING ? elapsed : undefined));
  }
  return times.map((time) => time ?? "missed");
}

async function givenTable(data, log) {
  const { judge } = await import(pathToFileURL(join(data, "bench/rules.mjs")).href);
  const rows = [];
  for (const testCase of givenCases(data)) {
    log(testCase.name);
    rows.push([...qualityRow(testCase, judge), ...(await matchRow(testCase))]);
  }
  const results = ["Case", "auto", "Target", "Best known", "Of its gain", "Won by", "Seconds", "MB", "Verdict"];
  return {
    title: "Placement quality of auto",
    columns: [...results, "Matches greedy, s", "Matches CP-SAT, s"],
    rows,
    notes: [
      "Seconds and MB are of the whole CLI process. The times to match leave out its start, but not its threads'.",
    ],
  };
}

async function generatedRow(testCase) {
  const snapshot = snapshotOf(testCase);
  const scoreOf = (moves) => scoreAfter(snapshot, moves, testCase);
  const before = scoreOf([]);
  const score = scoreOf(planByCli(testCase.cluster(), testCase).plan.moves);
  const longer = await propose(snapshot, optionsOf(testCase, { timeLimit: LONGER * testCase.seconds, seed: 2 }));
  const reference = scoreOf(longer.moves);
  const greedy = runPlanner(BASELINES.greedy, snapshot, testCase, Infinity).score;
  const scores = [before, greedy, score, reference].map(figure);
  return [testCase.name, testCase.seconds, ...scores, percent((before - score) / (before - reference))];
}

export async function run({ data, short, log }) {
  const tables = short ? [] : [await givenTable(data, log)];
  const rows = [];
  for (const kind of short ? SHORT : GENERATED) rows.push(await generatedRow(generatedCase(kind)));
  const columns = ["Case", "Seconds", "Before", "Greedy", "auto", `Other seed, ${LONGER}× the time`, "Of its gain"];
  return [...tables, { title: "auto on clusters that it was not tuned on", columns, rows }];
}
