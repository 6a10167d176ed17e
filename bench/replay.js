// Real load under Swarm's spread, a threshold evictor and the unattended policy with its default settings.
import { groupBy, mean, sum } from "../dist/base/collections.js";
import { runAll } from "./replay/pool.js";

const seeded = (...seeds) => seeds.map((seed) => ({ seed }));

// Heat was learned on later days of Google's trace, and the price of a move was chosen on other seeds of this day.
const SETUPS = [
  {
    name: "Bitbrains, September, 10 nodes",
    file: "bitbrains/month.csv.gz",
    nodes: 10,
    replicas: 100,
    runs: [
      { seed: 11, days: [1, 7] },
      { seed: 12, days: [8, 14] },
    ],
  },
  { name: "Google, 10 nodes", file: "google-2011/usage.csv.gz", nodes: 10, replicas: 150, runs: seeded(11, 12, 13) },
  { name: "Google, 20 nodes", file: "google-2011/usage.csv.gz", nodes: 20, replicas: 300, runs: seeded(11, 12, 13) },
  {
    name: "Bitbrains, August, 20 nodes",
    file: "bitbrains/usage.csv.gz",
    nodes: 20,
    replicas: 200,
    runs: seeded(11, 12),
  },
];
const SHORT_SETUPS = [{ name: "Synthetic, 6 nodes", nodes: 6, replicas: 60, runs: seeded(1) }];

/** Of the 80 services in the public stacks, 5 may move by default, and 23 once restarts are allowed. */
const MOVABLE = { all: 1, "23 of 80": 23 / 80, "5 of 80": 5 / 80 };

/** Every setup's first run comes before any second one, so that a benchmark that is cut short has met them all. */
function jobsOf(setups, data) {
  const jobs = setups.flatMap((setup) =>
    Object.entries(MOVABLE).flatMap(([movable, share]) =>
      setup.runs.map((each, turn) => ({ ...each, turn, setup, movable, share, data })),
    ),
  );
  return jobs.toSorted((a, b) => a.turn - b.turn);
}

const point = ({ overloadHours, moves }) => `${overloadHours.toFixed(1)} h / ${moves}`;

function runRow({ setup, movable, seed, spread, ours, frontier }) {
  return [
    setup.name,
    movable,
    seed,
    `${spread.overloadHours.toFixed(1)} h`,
    point(ours),
    frontier.map(point).join(", "),
  ];
}

function summaryRow(runs) {
  const hotHours = (pick) => sum(runs.map((each) => pick(each).overloadHours));
  const total = hotHours(({ spread }) => spread);
  const percentOf = (hours) => (total > 0 ? `${((100 * hours) / total).toFixed(1)}%` : undefined);
  const perRun = (pick, key) => Math.round(mean(runs.map((each) => pick(each)[key])));
  const cells = (pick) => [percentOf(total - hotHours(pick)), perRun(pick, "moves")];
  const [best, own] = [({ evictor }) => evictor, ({ ours }) => ours];
  // Its cheapest setting that is as cool as ours, or its coolest if none is.
  const matching = ({ frontier, ours }) =>
    frontier.findLast(({ overloadHours }) => overloadHours <= ours.overloadHours) ?? frontier[0];
  const thrifty = ({ frontier, ours, spread }) => frontier.find(({ moves }) => moves <= ours.moves) ?? spread;
  return [
    runs[0].setup.name,
    runs[0].movable,
    `${(100 * mean(runs.map(({ spread }) => spread.overloadShare))).toFixed(1)}%`,
    percentOf(sum(runs.map(({ unavoidable }) => unavoidable))),
    ...[own, best, matching, thrifty].map((pick) => cells(pick).join(" / ")),
    `${perRun(own, "returns")} / ${perRun(best, "returns")}`,
  ];
}

export async function run({ data, short, progress }) {
  const setups = short ? SHORT_SETUPS : SETUPS;
  const jobs = jobsOf(setups, data);
  const each = {
    title: "Each replay: hot hours / moves",
    columns: ["Trace", "May move", "Seed", "Spread", "Ours", "The evictor's frontier"],
    rows: [],
  };
  await runAll(new URL("replay/worker.js", import.meta.url), jobs, (job) => {
    each.rows.push(runRow(job));
    progress(each);
  });
  const groups = [...groupBy(jobs, ({ setup, movable }) => `${setup.name} ${movable}`).values()];
  const evictors = ["Evictor, coolest", "Evictor, as cool as ours", "Evictor, within our moves"];
  return [
    { ...each, rows: groups.flat().map(runRow) },
    {
      title: "Over real load: cut / moves",
      columns: ["Trace", "May move", "Hot under spread", "Unavoidable", "Ours", ...evictors, "Returns, ours / coolest"],
      rows: groups.map(summaryRow),
      notes: [
        "A node is hot above 85% CPU or memory. The whole swarm peaks at 80% CPU and 60% memory. Moves are means a run.",
        "Unavoidable is the share of the spread's hot hours in which one replica alone overloads a node.",
        "The evictor's thresholds are chosen in hindsight for each run. Where it is never as cool as ours, its coolest stands in; where it never makes as few moves, doing nothing does.",
      ],
    },
  ];
}
