import type { Blocker } from "./blocker.js";
import type { MoveMethod } from "./pins.js";
import type { Relocation } from "./placement.js";
import type { Scores } from "./scores.js";
import type { DataQuality, Load, Snapshot } from "./snapshot.js";

/** Takes one replica of `service` off `from`. `task` names one of those there; Swarm may pick its twin. */
export type Move = Relocation & {
  service: string;
  reason: string;
  slot?: number;
  method?: MoveMethod;
};

/** `reason` joins those of the `blockers`, the gravest first. A plan of release 0.1.0 has no `blockers`. */
export type Skipped = { service: string; reason: string; remedy?: string; blockers?: Blocker[] };

/** A safe change that would let more move. `gain` is the further share of the objective that it would remove. */
export type Unlock = { service: string; reason: string; gain: number; command: string; alternative?: string };

/** One node before and after the plan, as utilisation. */
export type NodeOutlook = {
  id: string;
  hostname: string;
  /** Why the node takes no part, if it does not. */
  closed?: string;
  data: DataQuality;
  before: Load;
  after: Load;
};

/** Whether there is something to do, or else why not. */
export type Verdict = "moves" | "balanced" | "blocked" | "no-data";

/** What one method reached, as its objective, before and after local search. */
export type MethodResult = { planner: string; raw: number; polished?: number; moves: number };

export type Plan = {
  version: 1;
  /** Set once the plan is stored. */
  id?: number;
  swarmId?: string;
  createdAt: string;
  planner: string;
  goal: string;
  seed: number;
  verdict: Verdict;
  moves: Move[];
  before: Scores;
  after: Scores;
  /** The share of the objective that the moves remove, and what they gain by joining `together` groups. */
  gain: number;
  /** Under `pack`: it is proven that no plan within the same limits on moves leaves fewer nodes in use. */
  leastNodes?: number;
  methods: MethodResult[];
  nodes: NodeOutlook[];
  skipped: Skipped[];
  /** The share of the tasks' load that cannot move. */
  pinnedShare: number;
  unlocks: Unlock[];
  warnings: string[];
  /** What is wrong with the swarm, or stops moves, as the plan is made. */
  alerts?: string[];
  /** Why the daemon did not carry it out. */
  held?: string;
  /** The `--allow-restart` patterns that the plan was made with, which `apply` honours. */
  allowRestart: string[];
  window?: Snapshot["window"];
};

/** The method whose moves a plan holds. `search` is local search from no plan. */
export function winnerOf({ planner, methods }: Pick<Plan, "planner" | "methods">): string {
  return planner === "auto" ? (methods[0]?.planner ?? planner) : planner;
}
