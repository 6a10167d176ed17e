import { planningLoad } from "../../cluster/load-words.js";
import { replicaName, verdictLine } from "../../cluster/plan-words.js";
import type { PlanView } from "../../dashboard/api.js";
import type { Source } from "./source.js";

export function planOf({ store, settings }: Source, now: number): PlanView | undefined {
  const stored = store.plans.latest();
  if (!stored) return undefined;
  const { plan, status } = stored;
  const at = Date.parse(plan.createdAt);
  const hostnames = new Map(plan.nodes.map((node) => [node.id, node.hostname]));
  const isPending = status === "proposed" && plan.moves.length > 0 && now - at <= settings.plan.maxAge;
  return {
    id: plan.id,
    at,
    status,
    headline: verdictLine(plan),
    basis: plan.window && planningLoad(plan.window),
    held: plan.moves.length > 0 ? plan.held : undefined,
    command: isPending ? `swarmopt apply ${plan.id}` : undefined,
    nodes: plan.nodes,
    moves: plan.moves.map((move) => ({
      replica: replicaName(move),
      from: hostnames.get(move.from)!,
      to: hostnames.get(move.to)!,
      reason: move.reason,
    })),
    skipped: plan.skipped,
    unlocks: plan.unlocks,
    warnings: plan.warnings,
  };
}
