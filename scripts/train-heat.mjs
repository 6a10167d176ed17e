// Remakes models/heat.json from the Google trace: node scripts/train-heat.mjs DATA_FOLDER [OUT]
import { writeFileSync } from "node:fs";
import { modelText, toModelFile } from "../dist/learning/model-file.js";
import { HEAT_MODEL, untrainedHeatModel } from "../dist/planners/model/heat-network.js";
import { readTrace } from "../dist/simulation/replay/trace-file.js";
import { learnHeat } from "../dist/training/heat/learner.js";

const SOURCE = "google-2011/ten-days.csv.gz";
/** The benchmarks judge on the first day, and on the Bitbrains traces. */
const LEFT_OUT = 288;
const COURSE = { rounds: 24, episodes: 4, steps: 600, rate: 0.003 };
const SEED = 1;

const [data, out = "models/heat.json"] = process.argv.slice(2);
const trace = readTrace(`${data}/data/${SOURCE}`).replicas.map((replica) => ({
  ...replica,
  cpu: replica.cpu.slice(LEFT_OUT),
  memory: replica.memory.slice(LEFT_OUT),
}));
const model = untrainedHeatModel(SEED);
for await (const loss of learnHeat(model, trace, COURSE, SEED)) console.error(`loss ${loss.toFixed(4)}`);
writeFileSync(out, modelText(toModelFile(HEAT_MODEL, model.parameters, { seed: SEED, source: SOURCE, ...COURSE })));
