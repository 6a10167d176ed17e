import { mean } from "../../base/collections.js";
import { Random } from "../../base/random.js";
import { DAY, formatDuration, SECOND } from "../../base/units.js";
import type { Settings } from "../../config/settings.js";
import { toModelFile } from "../../learning/model-file.js";
import { HEAT_MODEL, type HeatModel, loadHeatModel, MOVE_COST, weightsOf } from "../../planners/model/heat-network.js";
import { REPLAY_ITERATIONS } from "../../simulation/replay/compare.js";
import { replay } from "../../simulation/replay/replay.js";
import type { Replica } from "../../simulation/replay/scenario.js";
import { unattended } from "../../simulation/replay/unattended.js";
import { readLoadHistory } from "../../store/load-history.js";
import { Store } from "../../store/store.js";
import { judgeContest } from "../contest.js";
import type { Challenge, Trainer } from "../job.js";
import { drawScenario, type HeatCourse, learnHeat } from "./learner.js";

const HISTORY = 7 * DAY;
const NEEDED = { time: 2 * DAY, replicas: 12 };
const HELD_OUT = { share: 0.25, cases: 24, seed: 7 };
/** It starts from the model in use, so it takes small steps. */
const COURSE: HeatCourse = { rounds: 8, episodes: 4, steps: 300, rate: 0.001 };

/** For each held-out case, what the daemon avoids with this model, as a share of the mean cost of doing nothing. */
async function savings(
  model: HeatModel,
  trace: readonly Replica[],
  settings: Settings,
  cases: number,
): Promise<number[]> {
  const random = new Random(HELD_OUT.seed);
  const { hot } = settings.policy;
  const bounded = { ...settings, services: [], plan: { ...settings.plan, iterations: REPLAY_ITERATIONS } };
  const costs: { left: number; idle: number }[] = [];
  while (costs.length < cases) {
    const scenario = drawScenario(trace, random);
    const costOf = async (contender: Parameters<typeof replay>[1]): Promise<number> => {
      const { overloadShare, moves } = await replay(scenario, contender, hot);
      return overloadShare * scenario.steps * scenario.swarm.nodes.length + MOVE_COST * moves;
    };
    const left = await costOf(unattended(scenario, bounded, { heatWeights: weightsOf(model) }));
    costs.push({ left, idle: await costOf(() => []) });
  }
  const whole = Math.max(1, mean(costs.map(({ idle }) => idle)));
  return costs.map(({ left, idle }) => (idle - left) / whole);
}

/** Trains on the earlier part of a trace, and holds the contest on the rest. */
export async function improveHeat(
  trace: readonly Replica[],
  settings: Settings,
  {
    seed,
    say,
    course = COURSE,
    cases = HELD_OUT.cases,
  }: { seed: number; say: (progress: string) => void; course?: HeatCourse; cases?: number },
): Promise<Challenge> {
  const notes: string[] = [];
  const inUse = loadHeatModel(settings.plan.modelDir, (fault) => notes.push(`The shipped model is in use. ${fault}`));
  const trained = loadHeatModel(settings.plan.modelDir);
  const split = Math.floor(trace[0]!.cpu.length * (1 - HELD_OUT.share));
  const part = (first: number, end?: number): Replica[] =>
    trace.map((replica) => ({
      ...replica,
      cpu: replica.cpu.slice(first, end),
      memory: replica.memory.slice(first, end),
    }));
  let round = 0;
  for await (const loss of learnHeat(trained, part(0, split), course, seed))
    say(`history, round ${++round} of ${course.rounds}, loss ${loss.toFixed(4)}`);
  const later = part(split);
  const contest = judgeContest(
    await savings(inUse, later, settings, cases),
    await savings(trained, later, settings, cases),
  );
  return {
    trials: [{ network: "heat", measure: "cost avoided", heldOut: "history", ...contest }],
    notes,
    winner: contest.won ? toModelFile(HEAT_MODEL, trained.parameters, { seed, source: "stored history" }) : undefined,
  };
}

async function challenge(settings: Settings, seed: number, say: (progress: string) => void): Promise<Challenge> {
  const { dataDir } = settings;
  const history = await Store.using(dataDir, "read", ({ database }) => readLoadHistory(database, Date.now() - HISTORY));
  const trace = history.replicas.filter(({ slot }) => slot > 0);
  const length = history.times.length * history.stepSeconds * SECOND;
  if (length < NEEDED.time || trace.length < NEEDED.replicas) {
    const needed = `${formatDuration(NEEDED.time)} of load from ${NEEDED.replicas} replicas`;
    return {
      trials: [],
      notes: [
        `It was not trained: it needs ${needed}, and found less in ${dataDir}. Check --data-dir, or let swarmopt daemon run for longer.`,
      ],
    };
  }
  const result = await improveHeat(trace, settings, { seed, say });
  const note = `It learned from ${formatDuration(length)} of stored load, of which the last quarter was held out.`;
  return { ...result, notes: [note, ...result.notes] };
}

/** The shipped model comes from public traces, so there is nothing to train on generated load. */
export const heatTrainer: Trainer = (seed, say) =>
  Promise.resolve({ challenge: (settings) => challenge(settings, seed, say) });
