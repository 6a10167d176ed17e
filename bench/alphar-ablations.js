// The paper's ablations: every design is trained on the same scenes for the same few steps.
import { DESIGNS, parseAlphaR } from "../dist/allocation/model.js";
import { even, learned } from "../dist/simulation/latency/episode.js";
import { trainAlphaR } from "../dist/training/alphar/train.js";
import { generatedRuns, outcomesOf, overall } from "./alphar/score.js";

export async function run(options) {
  const steps = options.short ? 1 : 100;
  const schemes = {};
  for (const [name, design] of Object.entries(DESIGNS).slice(0, options.short ? 1 : undefined)) {
    const model = parseAlphaR(await trainAlphaR({ design, steps }), design);
    schemes[name] = () => learned(model);
  }
  const outcomes = outcomesOf(
    { ...schemes, "Even targets": () => even() },
    generatedRuns(options.short ? 1 : 40),
    options,
  );
  return [overall(`The ablations, after ${steps} steps of training`, outcomes)];
}
