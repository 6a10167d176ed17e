import { readdirSync } from "node:fs";
import { expect, test } from "vitest";
import { syntheticTrace } from "../../../bench/replay/synthetic.js";
import { Random } from "../../../src/base/random.js";
import { settingsSchema } from "../../../src/config/settings.js";
import { toModelFile } from "../../../src/learning/model-file.js";
import {
  costToCome,
  HEAT_MODEL,
  HeatInputs,
  loadHeatModel,
  untrainedHeatModel,
  weightsOf,
} from "../../../src/planners/model/heat-network.js";
import { learnHeat } from "../../../src/training/heat/learner.js";
import { improveHeat } from "../../../src/training/heat/trainer.js";
import { saveModel } from "../../../src/training/model-store.js";
import { scratch, swarmopt } from "../../support/cli.js";

const COURSE = { rounds: 4, episodes: 3, steps: 100, rate: 0.01 };

/** Replicas that jump about, so that a node which is often near the threshold will pass it. */
function noisyTrace(steps, noise) {
  const random = new Random(1);
  return syntheticTrace(36, steps, 1).map((each) => ({
    ...each,
    cpu: each.cpu.map((load) => load * (1 - noise + 2 * noise * random.next())),
  }));
}

test("Q-learning learns that a node which has often been hot will cost more, though it is cool now", async () => {
  const model = untrainedHeatModel(1);
  const valueOf = (earlier) => {
    const series = Float32Array.from({ length: 48 }, (_, age) => (age % 3 === 1 ? earlier : 0.6));
    return costToCome(weightsOf(model), new HeatInputs(series.length).read(series, 1, 0.85));
  };
  const lead = () => valueOf(0.9) - valueOf(0.6);
  expect(lead()).toBeLessThan(0.1);
  for await (const loss of learnHeat(model, noisyTrace(96, 0.6), COURSE, 1)) expect(loss).toBeGreaterThan(0);
  expect(lead()).toBeGreaterThan(0.5);
});

test("a model is kept when it beats the one in use on later load, and not otherwise", async () => {
  const { folder } = scratch();
  const settings = settingsSchema.parse({ plan: { planner: "rl", polish: false } });
  const blind = untrainedHeatModel(1);
  blind.tensors.direct.data.fill(0);
  await saveModel(folder, toModelFile(HEAT_MODEL, blind.parameters, {}));
  const improve = (course, cases) =>
    improveHeat(
      noisyTrace(384, 0.1),
      { ...settings, plan: { ...settings.plan, modelDir: folder } },
      { seed: 1, say() {}, course, cases },
    );
  expect(await improve({ ...COURSE, rounds: 0 }, 3)).toMatchObject({ trials: [{ won: false }], winner: undefined });
  expect(await improve(COURSE)).toMatchObject({ trials: [{ won: true }], winner: { name: "heat" } });
});

test("a damaged model is passed over, with the reason", () => {
  const { folder, write } = scratch();
  write("heat.json", "{}");
  const faults = [];
  expect(weightsOf(loadHeatModel(folder, (fault) => faults.push(fault)))).toEqual(weightsOf(loadHeatModel()));
  expect(faults).toEqual([expect.stringContaining("swarmopt train")]);
});

test("with too little history, train says what it needs and writes nothing", () => {
  const { folder } = scratch();
  const { stdout } = swarmopt(["train", "--model", "heat", "--data-dir", folder]);
  expect(stdout.replace(/\s+/g, " ")).toMatch(/needs 2 days of load from 12 replicas.*Nothing was changed/);
  expect(readdirSync(`${folder}/models`)).toEqual([]);
});
