import type { PlannerChoice, PlannerName } from "../config/sections/plan.js";
import { antPlanner } from "./aco/rebalancing.js";
import { ceasPlanner } from "./ceas/planner.js";
import { geneticPlanner } from "./genetic/planner.js";
import type { Planner } from "./planner.js";

/** Every method that `--planner` can name. The contract tests run on each entry. */
export const PLANNERS: Record<PlannerName, Planner> = {
  aco: antPlanner(),
  ceas: ceasPlanner(),
  genetic: geneticPlanner(),
};

export function plannerNamed(name: PlannerName, _modelDir?: string): Planner {
  return PLANNERS[name];
}

export function methodsIn(choice: PlannerChoice): PlannerName[] {
  return (choice === "auto" ? Object.keys(PLANNERS) : choice.split(",")) as PlannerName[];
}
