import type { PlannerName } from "../config/sections/plan.js";
import { antPlanner } from "./aco/rebalancing.js";
import type { Planner } from "./planner.js";

/** Every planner that `--planner` can name. The contract tests run on each entry. */
export const PLANNERS: Record<PlannerName, Planner> = { aco: antPlanner() };
