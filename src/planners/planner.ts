import type { Random } from "../base/random.js";
import type { Relocation } from "../cluster/placement.js";
import type { MethodResult } from "../cluster/plan.js";
import type { GoalMix } from "../cluster/scores.js";
import type { Snapshot } from "../cluster/snapshot.js";
import type { PlannerChoice } from "../config/sections/plan.js";
import type { Draft, Solution } from "./model/draft.js";
import type { HeatBrief } from "./model/heat.js";
import type { Pheromones, StandingPlan, Trails } from "./pheromones.js";

export type PlanOptions = {
  planner: PlannerChoice;
  goal: GoalMix;
  /** Makes the foreseen heat a term of the objective, as an unattended round does. */
  heat?: HeatBrief;
  maxMoves: number;
  /** The share of the objective that each move must buy, on average. 0 turns this off. */
  minGain: number;
  /** In seconds. */
  timeLimit: number;
  seed: number;
  /** Bounds the search by work, so that a seed gives the same plan every time, unless the time limit cuts it short. */
  iterations?: number;
  polish: boolean;
  /** The folder of the models that the user has trained. */
  modelDir?: string;
  /** What the ants laid in the round before. */
  pheromones?: Pheromones;
  /** It is proposed again, unless the search finds a clearly better one. */
  standing?: StandingPlan;
};

export type Proposal = {
  /** In the order of execution. */
  moves: Relocation[];
  /** The method that won. */
  planner: string;
  /** The winner comes first. */
  methods: MethodResult[];
  /** What the moves gain for `swarmopt.together`, beside the goal: 1 or more for each service joined. */
  togetherGain: number;
  /** Under `pack`: no plan within the same limits leaves fewer nodes in use. */
  leastNodes?: number;
  pheromones?: Pheromones;
  /** Methods that failed, and a time limit that cut the iterations short. */
  warnings?: string[];
};

export const CUT_SHORT = "The time limit ended the search before its iterations, so this plan may not repeat.";

export type Proposer = (snapshot: Snapshot, options: PlanOptions) => Proposal | Promise<Proposal>;

/** A search stops at `deadline`, on the clock of `performance.now()`, or after `iterations` if that comes first. */
export type Effort = { deadline: number; iterations?: number };

/** A placement method. It is given an empty draft to work on, and returns a plan that the draft has settled. */
export type Planner = (draft: Draft, random: Random, effort: Effort, trails?: Trails) => Solution;
