import { type Plan, winnerOf } from "../cluster/plan.js";
import type { Database } from "./database.js";
import type { MoveRecord, PlanAuthor, PlanStatus } from "./plans.js";

export type PlanEntry = Pick<Plan, "planner" | "goal" | "verdict" | "methods"> & {
  id: number;
  at: number;
  author: PlanAuthor;
  status: PlanStatus;
  services: string[];
  moves: number;
  /** Shares of the objective. The second is absent until there is enough load from after the plan. */
  predictedGain: number;
  measuredGain?: number;
};

/** `reason` is the plan's, and `planner` is the method that made the plan. */
export type MoveEntry = MoveRecord & { reason?: string; planner?: string };

export type History = { plans: PlanEntry[]; moves: MoveEntry[] };

type PlanRow = { id: number; at: number; author: PlanAuthor; status: PlanStatus; plan: string; gain: number | null };
type MoveRow = Omit<MoveRecord, "planId" | "ok"> & { planId: number | null; ok: number };

/** Oldest first. Plans that were never begun are left out unless `proposed` asks for them. */
export function readHistory(
  database: Database,
  { from, proposed = false }: { from: number; proposed?: boolean },
): History {
  const planRows = database.prepare<[number, number], PlanRow>(
    `SELECT id, created_at AS at, author, status, plan, gain FROM plans LEFT JOIN outcomes ON plan_id = id
     WHERE created_at >= ? AND (? OR status != 'proposed') ORDER BY id`,
  );
  const reasons = new Map<number, string[]>();
  const planners = new Map<number, string>();
  const plans = planRows.all(from, Number(proposed)).map(({ plan, gain: measured, ...row }): PlanEntry => {
    const { planner, goal, verdict, methods, moves, gain } = JSON.parse(plan) as Plan;
    reasons.set(
      row.id,
      moves.map((move) => move.reason),
    );
    planners.set(row.id, winnerOf({ planner, methods }));
    const services = [...new Set(moves.map((move) => move.service))];
    const gains = { predictedGain: gain, measuredGain: measured ?? undefined };
    return { ...row, planner, goal, verdict, methods, services, moves: moves.length, ...gains };
  });
  const moveRows = database.prepare<[number], MoveRow>(
    `SELECT plan_id AS planId, at, service, from_node AS "from", to_node AS "to", ok, message, milliseconds
     FROM moves WHERE at >= ? ORDER BY id`,
  );
  const moves = moveRows.all(from).map(({ planId, ok, ...move }) => ({
    ...move,
    planId: planId ?? undefined,
    ok: ok === 1,
    reason: reasons.get(planId ?? 0)?.shift(),
    planner: planners.get(planId ?? 0),
  }));
  return { plans, moves };
}
