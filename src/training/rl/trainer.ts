import { DAY, formatDuration, SECOND } from "../../base/units.js";
import type { Settings } from "../../config/settings.js";
import { loadRlModel, type RlModel } from "../../planners/rl/model.js";
import { readLoadHistory } from "../../store/load-history.js";
import { Store } from "../../store/store.js";
import type { Challenge, Trainer } from "../job.js";
import { type Progress, trainFromScratch } from "./from-scratch.js";
import { RecordedLoad } from "./recorded.js";
import { keepWinners, rlModelFile, trainOnHistory } from "./improve.js";

/** A week holds each day's pattern, and bounds the memory that reading takes. */
const HISTORY = 7 * DAY;
const ROUNDS_A_LINE = 8;

type Report = (progress: Progress) => void;

async function readRecorded({ dataDir, load }: Settings): Promise<{ recorded?: RecordedLoad; note: string }> {
  const history = await Store.using(dataDir, "read", ({ database }) => readLoadHistory(database, Date.now() - HISTORY));
  const recorded = new RecordedLoad(history, load);
  const length = formatDuration(history.times.length * history.stepSeconds * SECOND);
  if (recorded.isEnough)
    return { recorded, note: `It learned from ${length} of stored load, of which the last quarter was held out.` };
  const found = history.times.length === 0 ? "no load from the last week" : `too little load (${length})`;
  const note =
    `It learned from generated clusters alone: ${dataDir} holds ${found}. To learn from this swarm, run ` +
    `swarmopt daemon for ${formatDuration(recorded.needed)} on end, with agents on two nodes or more.`;
  return { note };
}

async function challenge(generated: RlModel, settings: Settings, seed: number, report: Report): Promise<Challenge> {
  const { recorded, note } = await readRecorded(settings);
  const notes = [note];
  const inUse = loadRlModel(settings.plan.modelDir, (fault) => notes.push(`The shipped model is in use. ${fault}`));
  const trained = recorded ? trainOnHistory(generated, recorded, seed, report) : generated;
  const { trials, improved } = keepWinners(inUse, trained, recorded);
  return { trials, notes, winner: improved && rlModelFile(improved) };
}

export const rlTrainer: Trainer = async (seed, say) => {
  const report: Report = ({ stage, done, total, loss }) => {
    if (done === 1 || done === total || done % ROUNDS_A_LINE === 0)
      say(`${stage}, round ${done} of ${total}, loss ${loss.toFixed(4)}`);
  };
  const generated = trainFromScratch(seed, report);
  return { generated: rlModelFile(generated), challenge: (settings) => challenge(generated, settings, seed, report) };
};
