// AlphaR against its controls and the paper's baselines, on scenes that it was not trained on.
import { AlphaR, loadAlphaR } from "../dist/allocation/model.js";
import { TARGET_RANGE } from "../dist/allocation/targets.js";
import { mean } from "../dist/base/collections.js";
import { even, learned } from "../dist/simulation/latency/episode.js";
import { hourPattern, jaegerGraph, nezhaGraph, realScene, worldCupPatterns } from "./alphar/data.js";
import { BASELINES, noLimits } from "./alphar/rivals.js";
import { batchAgainst, generatedRuns, lead, outcomesOf, overall, percent, TROUBLES } from "./alphar/score.js";

function realRuns(data) {
  const graphs = [nezhaGraph(data, "train-ticket"), jaegerGraph(data, "social-network")];
  const patterns = [
    ...["bursty", "diurnal-2"].map((name) => hourPattern(data, name)),
    ...worldCupPatterns(data, 4).map(([, levels]) => levels),
  ];
  return Object.keys(TROUBLES).flatMap((trouble, kind) =>
    patterns.map((levels, at) => ({ trouble, scene: realScene(graphs, levels, trouble, 100 * kind + at) })),
  );
}

function byTrouble(title, outcomes) {
  const rivals = ["Even targets", "Loose even targets", "Untrained", "FullProfile", "No limits"];
  const rows = Object.entries(TROUBLES).map(([trouble, words]) => {
    const of = (name) => outcomes[name].filter((outcome) => outcome.trouble === trouble);
    const ours = of("AlphaR");
    const leads = rivals.map((name) => lead(ours, of(name)));
    return [words, percent(mean(ours.map(({ good }) => good))), ...leads, batchAgainst(of("Even targets"), ours)];
  });
  const columns = ["Scene", "AlphaR", ...rivals.map((name) => `Lead over: ${name}`), "Batch work ÷ even targets"];
  return { title, columns, rows };
}

export async function run(options) {
  const { data, short } = options;
  const model = loadAlphaR();
  const schemes = {
    AlphaR: () => learned(model),
    "Even targets": () => even(),
    "Tightest even targets": () => even(TARGET_RANGE.least),
    "Loose even targets": () => even(0.3),
    Untrained: (seed) => learned(new AlphaR(seed)),
    ...BASELINES,
    "No limits": noLimits,
  };
  const sets = {
    "generated scenes": generatedRuns(short ? 1 : 40),
    ...(!short && { "real call graphs": realRuns(data) }),
  };
  return Object.entries(sets).flatMap(([name, runs]) => {
    const outcomes = outcomesOf(schemes, runs, options);
    return [overall(`AlphaR on ${runs.length} ${name}`, outcomes), byTrouble(`AlphaR's lead on ${name}`, outcomes)];
  });
}
