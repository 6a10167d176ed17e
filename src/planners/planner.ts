import type { Relocation } from "../cluster/placement.js";
import type { MethodResult } from "../cluster/plan.js";
import type { GoalMix } from "../cluster/scores.js";
import type { PlannerName } from "../config/settings.js";

export type PlanOptions = {
  planner: PlannerName;
  goal: GoalMix;
  maxMoves: number;
  /** The share of the objective that each move must buy, on average. 0 turns this off. */
  minGain: number;
  /** In seconds. */
  timeLimit: number;
  seed: number;
  /** Bounds the search by work instead of by the clock, so that a seed gives the same plan every time. */
  iterations?: number;
  polish: boolean;
};

export type Proposal = {
  /** In the order of execution. */
  moves: Relocation[];
  /** The method that won. */
  planner: string;
  methods: MethodResult[];
};
