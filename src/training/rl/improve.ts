import { Random } from "../../base/random.js";
import { type ModelFile, toModelFile } from "../../learning/model-file.js";
import { RL_MODEL, type RlModel, untrainedRlModel } from "../../planners/rl/model.js";
import { SKILL_NAMES, type SkillName } from "../../planners/rl/skills.js";
import { judgeContest } from "../contest.js";
import type { Trial } from "../job.js";
import { gainOn } from "./examine.js";
import type { Progress } from "./from-scratch.js";
import { generateScenario } from "./generated.js";
import { type Course, QLearner } from "./q-learning.js";
import type { RecordedLoad } from "./recorded.js";
import type { Scenario } from "./scenario.js";

/** Only load is stored, so only the network for `balance` learns from history. */
export const HISTORY_COURSE: Course = { skill: "balance", rounds: 24, scenarios: 16, steps: 200, rate: 0.003 };
/** Generated clusters stay in the mix, so that the network does not forget what this swarm has not yet done. */
const GENERATED_SHARE = 0.2;
const HELD_OUT_CASES = 48;
/** Training draws from seeds of 2³² and up, so it has met none of these clusters. */
const HELD_OUT_SEED = 7;

export function rlModelFile({ parameters, training = {} }: RlModel): ModelFile {
  return toModelFile(RL_MODEL, parameters, training);
}

function copyOf(model: RlModel): RlModel {
  const copy = untrainedRlModel(0);
  copy.parameters.copyFrom(model.parameters);
  return { ...copy, training: model.training };
}

export function trainOnHistory(
  start: RlModel,
  recorded: RecordedLoad,
  seed: number,
  report: (progress: Progress) => void,
  course = HISTORY_COURSE,
): RlModel {
  const model = copyOf(start);
  const random = new Random(seed + 2 ** 40);
  const nextScenario = (): Scenario =>
    random.next() < GENERATED_SHARE
      ? generateScenario(random, course.skill)
      : recorded.scenario(random.pick(recorded.practice), random);
  let done = 0;
  for (const loss of new QLearner(model, course, random).rounds(nextScenario))
    report({ stage: "history", done: ++done, total: course.rounds, loss });
  return { ...model, training: { ...start.training, source: "generated clusters and stored history" } };
}

function trial(network: SkillName, inUse: RlModel, trained: RlModel, cases: number, recorded?: RecordedLoad): Trial {
  const random = new Random(HELD_OUT_SEED);
  const moments = recorded?.heldOut ?? [];
  const count = recorded ? Math.min(cases, moments.length) : cases;
  const scenarios = Array.from({ length: count }, (_, index) =>
    recorded
      ? recorded.scenario(moments[Math.floor((index * moments.length) / count)]!, random)
      : generateScenario(random, network),
  );
  const gains = (model: RlModel): number[] => scenarios.map((scenario) => gainOn(scenario, model, network));
  return {
    network,
    measure: "gain",
    heldOut: recorded ? "history" : "generated",
    ...judgeContest(gains(inUse), gains(trained)),
  };
}

function withNetworks(model: RlModel, donor: RlModel, names: readonly SkillName[]): RlModel {
  const joined = copyOf(model);
  for (const name of names)
    joined.networks[name].variables.forEach(({ data }, index) => data.set(donor.networks[name].variables[index]!.data));
  return { ...joined, training: donor.training };
}

/** Tries each new network in the place of the one in use. `improved` has those that won, if any did. */
export function keepWinners(
  inUse: RlModel,
  trained: RlModel,
  recorded?: RecordedLoad,
  cases = HELD_OUT_CASES,
): { trials: Trial[]; improved?: RlModel } {
  const trials = SKILL_NAMES.map((name) =>
    trial(
      name,
      inUse,
      withNetworks(inUse, trained, [name]),
      cases,
      name === HISTORY_COURSE.skill ? recorded : undefined,
    ),
  );
  const winners = SKILL_NAMES.filter((_, index) => trials[index]!.won);
  return winners.length === 0 ? { trials } : { trials, improved: withNetworks(inUse, trained, winners) };
}
