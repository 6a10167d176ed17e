// AlphaR against the paper's baselines and ablations, on graphs and loads that it was neither trained nor tuned on.
import { AlphaR, DESIGNS, loadAlphaR, parseAlphaR } from "../dist/allocation/model.js";
import { mean } from "../dist/base/collections.js";
import { Random } from "../dist/base/random.js";
import { runEpisode } from "../dist/simulation/latency/episode.js";
import { generateScenario } from "../dist/simulation/latency/generate.js";
import { shapedReward } from "../dist/simulation/latency/objectives.js";
import { learned } from "../dist/simulation/latency/schemes.js";
import { BASELINES, noLimits, oracle } from "./alphar/rivals.js";
import { trainAlphaR } from "../dist/training/alphar/train.js";
import { hourPattern, jaegerGraph, nezhaGraph, realScenario, worldCupPatterns } from "./alphar/data.js";

const SEEDS = [1, 2, 3, 4, 5];
const ABLATION_STEPS = 800;
const HOGS = [
  { cpu: 1, disk: 0 },
  { cpu: 1, disk: 0 },
  { cpu: 0.02, disk: 1 },
];

/** Each seed draws a cluster for the whole pattern and plays its own fifth, so together they cover the pattern. */
function heldOutRuns(data, hogs) {
  const graphs = [nezhaGraph(data, "train-ticket"), jaegerGraph(data, "social-network")];
  const patterns = [
    ...["bursty", "diurnal-2"].map((name) => [name, hourPattern(data, name)]),
    ...worldCupPatterns(data, 4),
  ];
  return patterns.flatMap(([pattern, levels], index) =>
    SEEDS.map((seed, part) => {
      const { world, load } = realScenario([...graphs, ...graphs], levels, 100 * seed + index, hogs);
      const length = load.length / SEEDS.length;
      return { pattern, seed, scenario: { world, load: load.slice(part * length, (part + 1) * length + 1) } };
    }),
  );
}

function generatedRuns() {
  return [1, 2].map((seed) => ({ pattern: "generated", seed, scenario: generateScenario(new Random(-seed), 6) }));
}

/** Every design, AlphaR's too, trained on the same clusters for the same few steps. */
async function ablations(steps, log) {
  const schemes = {};
  for (const [name, design] of Object.entries(DESIGNS)) {
    log(`training ${name}`);
    const model = parseAlphaR(await trainAlphaR({ design, steps }), design);
    schemes[`${name}, ${steps} steps`] = () => learned(model);
  }
  return schemes;
}

/** By scheme, the outcome of every run. */
function outcomesOf(schemes, runs, log) {
  const entries = Object.entries(schemes).map(([name, make]) => {
    const outcomes = runs.map(({ pattern, seed, scenario }) => ({
      pattern,
      seed,
      ...runEpisode(scenario, make(), seed),
    }));
    const times = ["mean", "p95"].map((figure) => `${figure} ${typical(outcomes, figure).toFixed(1)} ms`);
    log(`${name}: GNP ${average(outcomes, "gnp").toFixed(2)}, ${times.join(", ")}`);
    return [name, outcomes];
  });
  return Object.fromEntries(entries);
}

const average = (outcomes, figure) => mean(outcomes.map((outcome) => outcome[figure]));
/** Times differ by orders of magnitude between runs, and no one run should decide a row. */
const typical = (outcomes, figure) => Math.exp(mean(outcomes.map((outcome) => Math.log(outcome[figure]))));
const percent = (part) => `${(100 * part).toFixed(1)}%`;
const change = (ratio) => `${ratio < 1 ? "" : "+"}${percent(ratio - 1)}`;

function wins(ours, theirs) {
  const count = (better) => ours.filter((outcome, at) => better(outcome, theirs[at])).length;
  return [count((a, b) => a.gnp > b.gnp), count((a, b) => a.mean < b.mean), count((a, b) => a.p95 < b.p95)].join(" / ");
}

function overall(title, outcomes, notes) {
  const { AlphaR: ours, Oracle: best } = outcomes;
  const batch = average(ours, "batchCpu") > 0;
  const rows = Object.entries(outcomes).map(([name, theirs]) => {
    const times = ["mean", "p95"].map((figure) => [typical(ours, figure), typical(theirs, figure)]);
    return [
      name,
      average(theirs, "gnp").toFixed(2),
      percent(average(theirs, "gnp") / average(best, "gnp")),
      ...times.map(([, time]) => time.toFixed(1)),
      percent(average(theirs, "met")),
      ...(batch ? [percent(average(theirs, "batchCpu"))] : []),
      ...(theirs === ours ? ["", ""] : [times.map(([a, b]) => change(a / b)).join(" / "), wins(ours, theirs)]),
    ];
  });
  const figures = ["GNP", "Of oracle", "Mean ms", "p95 ms", "SLO met", ...(batch ? ["Hogs' part of unused CPU"] : [])];
  const columns = ["Scheme", ...figures, "AlphaR's mean / p95", `AlphaR wins of ${ours.length}: GNP / mean / p95`];
  return { title, columns, rows, notes };
}

function byPattern(outcomes) {
  const rows = [...new Set(outcomes.AlphaR.map(({ pattern }) => pattern))].map((pattern) => {
    const of = (name) => outcomes[name].filter((outcome) => outcome.pattern === pattern);
    const ofOracle = of("AlphaR").map(({ gnp }, at) => gnp / of("Oracle")[at].gnp);
    const baselines = Object.keys(BASELINES).map(of);
    const ours = (measure, figure, best) =>
      change(measure(of("AlphaR"), figure) / best(...baselines.map((theirs) => measure(theirs, figure))));
    return [
      pattern,
      percent(average(of("AlphaR"), "gnp") / average(of("Oracle"), "gnp")),
      `${percent(Math.min(...ofOracle))} to ${percent(Math.max(...ofOracle))}`,
      ours(average, "gnp", Math.max),
      ours(typical, "mean", Math.min),
      ours(typical, "p95", Math.min),
    ];
  });
  const columns = ["Load", "Of oracle's GNP", "Over seeds", "GNP against best baseline", "Mean", "p95"];
  return { title: "AlphaR by load pattern", columns, rows };
}

export async function run({ data, short, log }) {
  const model = loadAlphaR();
  const main = {
    AlphaR: () => learned(model),
    Oracle: () => oracle(),
    ...BASELINES,
    "No limits": noLimits,
    "AlphaR's shares as weights": () => learned(model, true),
  };
  const references = {
    "Oracle of AlphaR's reward": () => oracle(shapedReward),
    Untrained: () => learned(new AlphaR(1)),
  };
  const runs = short ? generatedRuns() : heldOutRuns(data);
  const outcomes = outcomesOf({ ...main, ...references }, runs, log);
  const besideHogs = short ? undefined : outcomesOf(main, heldOutRuns(data, HOGS), log);
  Object.assign(outcomes, outcomesOf(await ablations(short ? 2 : ABLATION_STEPS, log), runs, log));
  const tables = [
    overall("AlphaR in the simulator", outcomes, [
      "The paper claims a mean down by up to 80%, and a p95 by up to 77.5%.",
    ]),
    byPattern(outcomes),
  ];
  if (besideHogs) tables.push(overall("Beside CPU and disk hogs", besideHogs));
  return tables;
}
