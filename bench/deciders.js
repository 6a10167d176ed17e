// Who should choose unattended moves: the planners together, each alone beside its control, greedy, or a hand rule.
import { groupBy, mean, sum } from "../dist/base/collections.js";
import { CONTROLS } from "./quality/controls.js";
import { runAll } from "./replay/pool.js";

// Heat was learned on later days of Google's trace. The price of a move was chosen on seeds 101 to 130 of the day that
// these seeds sample anew, and checked on Bitbrains' days 25 to 28, which are left out here.
const SEEDS = Array.from({ length: 12 }, (_, index) => 201 + index);
const SETUPS = [
  {
    name: "Google",
    file: "google-2011/usage.csv.gz",
    nodes: 10,
    replicas: 150,
    runs: SEEDS.map((seed) => ({ seed })),
  },
  {
    name: "Bitbrains",
    file: "bitbrains/month.csv.gz",
    nodes: 10,
    replicas: 100,
    runs: SEEDS.map((seed, index) => ({ seed, days: [2 * index + 1, 2 * index + 2] })),
  },
];
const SHORT_SETUPS = [{ name: "Synthetic", nodes: 4, replicas: 24, runs: [{ seed: 1 }] }];

const RULE = { name: "The hand rule of 0.1.0", kind: "hand rule" };
const SPREAD = { name: "Swarm's own placement", kind: "spread" };
const CONTENDERS = [
  SPREAD,
  RULE,
  { name: "auto", kind: "auto" },
  { name: "auto, with untrained heat", kind: "untrained" },
  { name: "Greedy on the same objective", kind: "greedy" },
  ...Object.entries(CONTROLS).flatMap(([planner, { without }]) => [
    { name: `${planner}, raw`, kind: "raw", planner },
    { name: `${planner}, ${without}`, kind: "control", planner },
  ]),
  { name: "The evictor at its coolest", kind: "evictor" },
  { name: "auto, with hindsight", kind: "hindsight" },
];

function tableOf(jobs) {
  const byContender = groupBy(jobs, ({ contender }) => contender);
  const total = (contender, key) => sum(byContender.get(contender).map((job) => job[key]));
  const product = (contender) => total(contender, "overloadHours") * total(contender, "moves");
  const share = (part, whole, format) => (whole > 0 ? format(part / whole) : undefined);
  const rowOf = (contender) => [
    contender.name,
    ...["overloadHours", "moves"].map((key) => mean(byContender.get(contender).map((job) => job[key])).toFixed(2)),
    share(
      total(contender, "overloadHours"),
      total(SPREAD, "overloadHours"),
      (left) => `${(100 - 100 * left).toFixed(1)}%`,
    ),
    contender === SPREAD ? undefined : share(product(contender), product(RULE), (ratio) => ratio.toFixed(2)),
  ];
  const made = jobs
    .filter(({ contender }) => contender.kind === "auto")
    .flatMap(({ movesBy }) => Object.entries(movesBy));
  const makers = [...groupBy(made, ([planner]) => planner)].map(
    ([planner, own]) => `${planner} ${sum(own.map(([, moves]) => moves))}`,
  );
  return {
    title: `Who decides: ${jobs[0].setup.name}`,
    columns: ["Decider", "Hot hours a run", "Moves a run", "Cut", "Hot hours × moves ÷ the rule's"],
    rows: CONTENDERS.map(rowOf),
    notes: [`Moves under auto, by planner: ${makers.join(", ") || "none"}.`],
  };
}

export async function run({ data, short, log }) {
  const jobs = (short ? SHORT_SETUPS : SETUPS).flatMap((setup) =>
    CONTENDERS.flatMap((contender) => setup.runs.map((each) => ({ ...each, setup, contender, data }))),
  );
  await runAll(
    new URL("deciders/worker.js", import.meta.url),
    jobs,
    ({ setup, contender, seed, overloadHours, moves }) => {
      if (!short) log(`${setup.name}, ${contender.name}, seed ${seed}: ${overloadHours.toFixed(2)} h, ${moves} moves`);
    },
  );
  return [...groupBy(jobs, ({ setup }) => setup).values()].map(tableOf);
}
