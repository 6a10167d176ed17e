import { whyClosed } from "../cluster/eligibility.js";
import { isOpen, Placement, placementAfter, withMoves } from "../cluster/placement.js";
import type { NodeOutlook, Plan, Unlock, Verdict } from "../cluster/plan.js";
import { gainOf, type GoalMix, goalName, goalsIn, type Scores, scoresOf } from "../cluster/scores.js";
import type { Load, Node, Snapshot } from "../cluster/snapshot.js";
import { pinnedServices, pinnedShare, strandedTasks } from "./explain/left-alone.js";
import { explainMoves } from "./explain/reasons.js";
import { rankUnlocks } from "./explain/unlocks.js";
import { trafficWarnings, warningsFor } from "./explain/warnings.js";
import type { PlanOptions, Proposal } from "./planner.js";
import { propose } from "./propose.js";

export type PlanSettings = Omit<PlanOptions, "minGain"> & { minGain?: number; allowRestart: string[] };

/** One move buys less of a larger swarm's objective, so the default least gain falls beyond 20 nodes. */
export function optionsFor(snapshot: Snapshot, settings: PlanSettings): PlanOptions {
  return { ...settings, minGain: settings.minGain ?? Math.min(0.005, 0.1 / snapshot.nodes.length) };
}

/** An imbalance of five points of utilisation is not worth anyone's attention. */
export const EVEN_ENOUGH = 0.05;

function outlook(node: Node, before: Placement, after: Placement): NodeOutlook {
  const load = (placement: Placement): Load => ({
    cpu: placement.utilisation(node, "cpu"),
    memory: placement.utilisation(node, "memory"),
  });
  const { id, hostname, data } = node;
  return { id, hostname, closed: whyClosed(node), data, before: load(before), after: load(after) };
}

function whyNoMoves(snapshot: Snapshot, mix: GoalMix, scores: Scores, unlocks: readonly Unlock[]): Verdict {
  const goals = goalsIn(mix);
  if (goals.join() === "traffic" && snapshot.traffic.length === 0) return "no-data";
  const guessed = (node: Node): boolean => node.data === "estimated" || node.data === "stale";
  const known = snapshot.tasks.some((task) => task.data !== "estimated" && task.cpu + task.memory > 0);
  if (snapshot.tasks.length > 0 && !known) return "no-data";
  if (goals.join() === "balance" ? scores.imbalance > EVEN_ENOUGH : unlocks.length > 0) return "blocked";
  // Estimates are too alike to show that load is even.
  return snapshot.nodes.filter(isOpen).some(guessed) ? "no-data" : "balanced";
}

/** Turns proposed moves into a plan that explains itself. */
export function describePlan(snapshot: Snapshot, proposal: Proposal, settings: PlanSettings, now: number): Plan {
  const start = new Placement(snapshot);
  const end = placementAfter(snapshot, proposal.moves);
  const afterwards = withMoves(snapshot, proposal.moves);
  const [before, after] = [scoresOf(start), scoresOf(end)];
  const goalGain = gainOf(settings.goal, before, after);
  const moves = explainMoves(snapshot, proposal.moves, settings.goal, end);
  const pinned = pinnedServices(start);
  const unlocks = rankUnlocks(start, afterwards, { ...settings, ...optionsFor(snapshot, settings) }, 1 - goalGain);
  return {
    version: 1,
    swarmId: snapshot.swarmId,
    createdAt: new Date(now).toISOString(),
    planner: settings.planner === "auto" ? "auto" : proposal.planner,
    goal: goalName(settings.goal),
    seed: settings.seed,
    verdict: moves.length > 0 ? "moves" : whyNoMoves(snapshot, settings.goal, before, unlocks),
    moves,
    before,
    after,
    gain: goalGain + (proposal.togetherGain ?? 0),
    leastNodes: proposal.leastNodes,
    methods: proposal.methods,
    nodes: snapshot.nodes.map((node) => outlook(node, start, end)),
    skipped: [...strandedTasks(afterwards), ...pinned],
    pinnedShare: pinnedShare(start, new Set(pinned.map(({ service }) => service))),
    unlocks,
    warnings: [
      ...(proposal.warnings ?? []),
      ...(settings.goal.traffic ? trafficWarnings(snapshot) : []),
      ...warningsFor(start, moves),
    ],
    allowRestart: settings.allowRestart,
    window: snapshot.window,
  };
}

export async function makePlan(snapshot: Snapshot, settings: PlanSettings, signal?: AbortSignal): Promise<Plan> {
  return describePlan(
    snapshot,
    await propose(snapshot, optionsFor(snapshot, settings), { signal }),
    settings,
    Date.now(),
  );
}
