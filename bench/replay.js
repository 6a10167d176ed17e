// Real load under Swarm's spread, a threshold evictor and the unattended policy with its default settings.
import { sum } from "../dist/base/collections.js";
import { MINUTE } from "../dist/base/units.js";
import { settingsSchema } from "../dist/config/settings.js";
import { compare } from "../dist/simulation/replay/compare.js";
import { PEAK, sampleOf, scenarioOfTrace } from "../dist/simulation/replay/scenario.js";
import { readTrace } from "../dist/simulation/replay/trace-file.js";
import { syntheticTrace } from "./replay/synthetic.js";

// The policy's constants were chosen on seeds 1 to 3, so these are others.
const CASES = [
  { trace: "google-2011", nodes: 10, replicas: 150, seeds: [11, 12, 13] },
  { trace: "google-2011", nodes: 20, replicas: 300, seeds: [11, 12, 13] },
  { trace: "bitbrains", nodes: 20, replicas: 200, seeds: [11, 12] },
];
const SHORT_CASES = [{ trace: "synthetic", nodes: 6, replicas: 60, seeds: [1] }];

/** One comparison a seed, each a list of the spread's, the evictor's and our results. */
async function runsOf({ trace, nodes, replicas, seeds }, data, log) {
  const load =
    trace === "synthetic" ? syntheticTrace(replicas, 48, 1) : readTrace(`${data}/data/${trace}/usage.csv.gz`);
  const runs = [];
  for (const seed of seeds) {
    const settings = settingsSchema.parse({ plan: { seed } });
    const scenario = scenarioOfTrace(sampleOf(load, replicas, seed), { nodes, peak: PEAK, step: 5 * MINUTE, seed });
    const { results } = await compare(scenario, settings, [settings.plan.planner]);
    const figures = results.map((each) => `${each.name} ${each.overloadHours.toFixed(1)} h, ${each.moves} moves`);
    log(`${trace}, ${nodes} nodes, seed ${seed}: ${figures.join("; ")}`);
    runs.push(results);
  }
  return runs;
}

function rowOf({ trace, nodes, seeds }, runs) {
  const [spread, evictor, ours] = [0, 1, 2].map((index) => (key) => sum(runs.map((results) => results[index][key])));
  const cut = (contender, key = "overloadHours") => `${(100 * (1 - contender(key) / spread(key))).toFixed(1)}%`;
  const perRun = (contender, key) => Math.round(contender(key) / runs.length);
  const met = runs.filter(
    ([, peer, own]) => own.overloadCut >= 0.97 && 2 * own.moves <= peer.moves && own.returns === 0,
  );
  return [
    `${trace}, ${nodes} nodes`,
    `${((100 * spread("overloadShare")) / runs.length).toFixed(1)}%`,
    cut(evictor),
    cut(ours),
    cut(ours, "cpuOverloadHours"),
    `${perRun(evictor, "moves")} / ${perRun(ours, "moves")}`,
    `${perRun(evictor, "returns")} / ${perRun(ours, "returns")}`,
    `${met.length} of ${seeds.length}`,
  ];
}

export async function run({ data, short, log }) {
  const rows = [];
  for (const each of short ? SHORT_CASES : CASES) rows.push(rowOf(each, await runsOf(each, data, log)));
  const cuts = ["Evictor's cut", "Our cut", "Ours, CPU alone"];
  return [
    {
      title: "Over real load",
      columns: ["Trace", "Hot under spread", ...cuts, "Moves, evictor / ours", "Returns", "Seeds on target"],
      rows,
      notes: [
        "A node is hot above 85% CPU or memory. The whole swarm peaks at 80% CPU and 60% memory.",
        "The target: a cut of 97%, half of the evictor's moves at most, and no return within the hour.",
      ],
    },
  ];
}
