import type { PlannerChoice, PlannerName } from "../config/sections/plan.js";
import { antPlanner } from "./aco/rebalancing.js";
import { ceasPlanner } from "./ceas/planner.js";
import { geneticPlanner } from "./genetic/planner.js";
import type { Planner } from "./planner.js";
import { loadRlModel, rlPlanner } from "./rl/planner.js";

type Warn = (message: string) => void;

/** Reads its model when it is first used, so that a missing file fails this method alone. */
function learned(modelDir?: string, warn?: Warn): Planner {
  let planner: Planner | undefined;
  return (...work) => (planner ??= rlPlanner(loadRlModel(modelDir, warn)))(...work);
}

/** Every method that `--planner` can name. The contract tests run on each entry. */
export const PLANNERS: Record<PlannerName, Planner> = {
  aco: antPlanner(),
  rl: learned(),
  ceas: ceasPlanner(),
  genetic: geneticPlanner(),
};

/** A method, with the model that the user has trained for it, if any. */
export function plannerNamed(name: PlannerName, modelDir: string | undefined, warn: Warn): Planner {
  return name === "rl" && modelDir !== undefined ? learned(modelDir, warn) : PLANNERS[name];
}

export function methodsIn(choice: PlannerChoice): PlannerName[] {
  return (choice === "auto" ? Object.keys(PLANNERS) : choice.split(",")) as PlannerName[];
}
