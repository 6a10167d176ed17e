import type { AlphaR } from "../../allocation/model.js";
import { mean } from "../../base/collections.js";
import { Random } from "../../base/random.js";
import { runEpisode } from "../../simulation/latency/episode.js";
import { generateScenario } from "../../simulation/latency/generate.js";
import { learned } from "../../simulation/latency/schemes.js";

/** Far from any seed that a person would train with. */
const HELD_OUT_SEED = 2 ** 45;
const INTERVALS = 16;

/** The candidate's figures over the incumbent's, as geometric means. It is `better` with more GNP and no worse p95. */
export type AlphaRComparison = { gnp: number; mean: number; p95: number; better: boolean };

/** Runs both models on the same generated clusters, which no training has seen. */
export function compareAlphaR(candidate: AlphaR, incumbent: AlphaR, clusters = 40): AlphaRComparison {
  const random = new Random(HELD_OUT_SEED);
  const pairs = Array.from({ length: clusters }, (_, seed) => {
    const scenario = generateScenario(random, INTERVALS);
    return [runEpisode(scenario, learned(candidate), seed), runEpisode(scenario, learned(incumbent), seed)] as const;
  });
  const ratio = (figure: "gnp" | "mean" | "p95"): number =>
    Math.exp(mean(pairs.map(([ours, theirs]) => Math.log(ours[figure] / theirs[figure]))));
  const [gnp, p95] = [ratio("gnp"), ratio("p95")];
  return { gnp, mean: ratio("mean"), p95, better: gnp > 1 && p95 <= 1 };
}
