import { antPlanner, REBALANCING_COLONY } from "../../dist/planners/aco/rebalancing.js";
import { ceasPlanner } from "../../dist/planners/ceas/planner.js";
import { geneticPlanner } from "../../dist/planners/genetic/planner.js";
import { rlPlanner, untrainedRlModel } from "../../dist/planners/rl/planner.js";

/** Each method with its learning switched off. */
export const CONTROLS = {
  aco: { without: "no pheromone", planner: antPlanner({ ...REBALANCING_COLONY, alpha: 0 }) },
  rl: { without: "untrained", planner: rlPlanner(untrainedRlModel(1)) },
  ceas: { without: "no pheromone", planner: ceasPlanner({ pheromone: false }) },
  genetic: { without: "no selection", planner: geneticPlanner({ selection: false }) },
};
