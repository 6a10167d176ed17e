// A worker thread: it replays one case under one contender.
import { parentPort } from "node:worker_threads";
import { Random } from "../../dist/base/random.js";
import { settingsSchema } from "../../dist/config/settings.js";
import { BASELINES } from "../baselines/planners.js";
import { Draft } from "../../dist/planners/model/draft.js";
import { untrainedHeatModel, weightsOf } from "../../dist/planners/model/heat-network.js";
import { Problem } from "../../dist/planners/model/problem.js";
import { sequence } from "../../dist/planners/model/sequence.js";
import { trim } from "../../dist/planners/search/trim.js";
import { REPLAY_ITERATIONS } from "../../dist/simulation/replay/compare.js";
import { evictorTrials } from "../../dist/simulation/replay/evictor.js";
import { replay } from "../../dist/simulation/replay/replay.js";
import { unattended } from "../../dist/simulation/replay/unattended.js";
import { CONTROLS } from "../quality/controls.js";
import { scenarioOf } from "../replay/cases.js";
import { handRule } from "./hand-rule.js";

const UNTRAINED = weightsOf(untrainedHeatModel(1));

/** Runs a method as `--no-polish` does. */
const proposerOf = (name, planner) => (snapshot, options) => {
  const draft = new Draft(new Problem(snapshot), options);
  const effort = { deadline: Infinity, iterations: options.iterations };
  if (draft.budget > 0) draft.load(planner(draft, new Random(options.seed), effort));
  trim(draft);
  return { moves: sequence(draft, draft.save()), planner: name, methods: [], togetherGain: 0 };
};

/** Shows the planners the coming day in place of the past one, with the next step as the present. */
const foresightOf =
  ({ replicas }) =>
  (step) =>
  ({ id }) => {
    const { cpu, memory } = replicas[Number(id)];
    const later = (series) => series.slice(step + 2, step + 290).reverse();
    return {
      latest: { cpu: cpu[step + 1], memory: memory[step + 1] },
      earlier: { cpu: later(cpu), memory: later(memory) },
    };
  };

function contenderOf({ kind, planner = "auto" }, scenario, seed) {
  const plan = { seed, planner, polish: kind !== "raw" && kind !== "control", iterations: REPLAY_ITERATIONS };
  const settings = settingsSchema.parse({ plan });
  if (kind === "spread") return () => [];
  if (kind === "hand rule") return handRule(scenario, settings);
  const standIns = {
    greedy: () => ({ propose: proposerOf("greedy", BASELINES.greedy) }),
    // What rl has learned about heat is in the objective.
    control: () =>
      planner === "rl" ? { heatWeights: UNTRAINED } : { propose: proposerOf(planner, CONTROLS[planner].planner) },
    untrained: () => ({ heatWeights: UNTRAINED }),
    hindsight: () => ({ historyAt: foresightOf(scenario) }),
  };
  return unattended(scenario, settings, standIns[kind]?.());
}

async function runCase({ contender, ...job }) {
  const scenario = scenarioOf(job);
  const { hot } = settingsSchema.parse({}).policy;
  const { overloadHours, moves, movesBy } =
    contender.kind === "evictor"
      ? (await evictorTrials(scenario, hot, new Set()))[0].outcome
      : await replay(scenario, contenderOf(contender, scenario, job.seed), hot);
  return { overloadHours, moves, movesBy };
}

parentPort.on("message", async (job) => parentPort.postMessage(await runCase(job)));
