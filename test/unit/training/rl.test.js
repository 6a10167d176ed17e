import { readdirSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { Random } from "../../../src/base/random.js";
import { MINUTE } from "../../../src/base/units.js";
import { loadRlModel, untrainedRlModel } from "../../../src/planners/rl/planner.js";
import { readLoadHistory } from "../../../src/store/load-history.js";
import { Store } from "../../../src/store/store.js";
import { judgeContest } from "../../../src/training/contest.js";
import { saveModel } from "../../../src/training/model-store.js";
import { CURRICULUM, trainFromScratch } from "../../../src/training/rl/from-scratch.js";
import { keepWinners, rlModelFile, trainOnHistory } from "../../../src/training/rl/improve.js";
import { RecordedLoad } from "../../../src/training/rl/recorded.js";
import { expectOneLineFailure, scratch, swarmopt } from "../../support/cli.js";
import { reportOf } from "../../support/reports.js";

const START = Date.UTC(2027, 0, 1);
const STEP = 5 * MINUTE;
const SUMMARY = { window: 30 * MINUTE, percentile: 90 };
const SHORT_COURSE = { skill: "balance", rounds: 8, scenarios: 6, steps: 60, rate: 0.02 };
const quiet = () => {};

/** Four nodes of unequal load. Each task's memory tells the step that it was measured in. */
function recordedLoad(steps) {
  const store = Store.inMemory();
  for (const step of steps)
    for (let node = 0; node < 4; node++) {
      const tasks = Array.from({ length: 2 + 2 * node }, (_, index) => ({
        service: `s${node}-${index}`,
        cpu: 0.1 * (1 + (index % 3)) * (1.5 + Math.sin(step / 9 + index)),
        memory: step * 2 ** 20,
      }));
      const at = START + step * STEP;
      store.addReport(reportOf({ nodeId: `n${node}`, at, tasks }), at);
    }
  store.tidy({ samples: 1e12, rollups: 1e12, history: 1e12 }, START + (steps.at(-1) + 1) * STEP);
  return new RecordedLoad(readLoadHistory(store.database), SUMMARY);
}

const range = (first, count) => Array.from({ length: count }, (_, index) => first + index);

test("a seed gives the same weights every time, and another seed others", () => {
  const weights = (seed) =>
    rlModelFile(trainFromScratch(seed, quiet, [{ ...SHORT_COURSE, rounds: 2, scenarios: 1, steps: 5 }])).tensors;
  expect(weights(1)).toEqual(weights(1));
  expect(weights(2)).not.toEqual(weights(1));
});

test("the shipped weights began as training does today; if not, run swarmopt train --model rl --out models", () => {
  const firstRounds = CURRICULUM.map((course) => ({ ...course, rounds: 1 }));
  const { seed, firstRoundLoss } = loadRlModel().training;
  expect(trainFromScratch(seed, quiet, firstRounds).training.firstRoundLoss).toBe(firstRoundLoss);
});

test("the agent sees only the past, and never practises on held-out load", () => {
  const recorded = recordedLoad(range(1, 72));
  const stepsIn = ({ tasks }) => tasks[0].history.map(({ memory }) => Math.round(memory / 2 ** 20));
  const last = recorded.scenario(recorded.practice.at(-1), new Random(1));
  expect(recorded.isEnough).toBe(true);
  expect(recorded.needed).toBe(72 * STEP);
  expect([stepsIn(last.seen), stepsIn(last.outcome)]).toEqual([range(43, 6), range(49, 6)]);
  expect(stepsIn(recorded.scenario(recorded.heldOut[0], new Random(1)).seen)).toEqual(range(55, 6));
});

test("a history that is short, or in pieces shorter than two windows, is not enough", () => {
  expect(recordedLoad(range(1, 40)).isEnough).toBe(false);
  expect(recordedLoad(range(1, 120).filter((step) => step % 10 !== 0)).isEnough).toBe(false);
});

test("what is learned from history replaces a worse network alone, and never a better one", () => {
  const recorded = recordedLoad(range(1, 120));
  const untrained = untrainedRlModel(1);
  const trained = trainOnHistory(untrained, recorded, 1, quiet, SHORT_COURSE);
  const { trials, improved } = keepWinners(untrained, trained, recorded, 8);
  expect(trials.filter(({ won }) => won)).toMatchObject([{ network: "balance", heldOut: "history" }]);
  expect(rlModelFile(improved).tensors).toEqual(rlModelFile(trained).tensors);
  expect(keepWinners(loadRlModel(), untrained, recorded, 8).improved).toBeUndefined();
});

test("a lead that is within the noise does not win", () => {
  expect(judgeContest([0.5, 0.5, 0.5, 0.5], [0.9, 0.2, 0.8, 0.3]).won).toBe(false);
  expect(judgeContest([0.5, 0.2, 0.8, 0.5], [0.53, 0.22, 0.83, 0.52]).won).toBe(true);
  expect(judgeContest([0.1], [0.9]).won).toBe(false);
});

test("a saved model is the one that plans use, and leaves nothing else behind", async () => {
  const { folder } = scratch();
  const file = rlModelFile(untrainedRlModel(3));
  await saveModel(folder, rlModelFile(untrainedRlModel(2)));
  await saveModel(folder, file);
  expect(readdirSync(folder)).toEqual(["rl.json"]);
  expect(rlModelFile(loadRlModel(folder))).toEqual(file);
});

test("train refuses a bad seed or folder before it starts", () => {
  const { write } = scratch();
  expectOneLineFailure(swarmopt(["train", "--seed", "1.5"]), /--seed is not a whole number/);
  expectOneLineFailure(swarmopt(["train", "--out", join(write("file", ""), "models")]), /Cannot write a model in/);
});
