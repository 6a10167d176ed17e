import type { Database } from "./database.js";

export type PlanPayoff = { at: number; gain: number; paid?: boolean };

/** Plans that moved something, last did so in the range, and have no outcome yet. */
export function plansToJudge(
  database: Database,
  from: number,
  to: number,
): { id: number; endedAt: number; moved: number }[] {
  return database
    .prepare<number[], { id: number; endedAt: number; moved: number }>(
      `SELECT plan_id AS id, max(at + milliseconds) AS endedAt, sum(ok) AS moved FROM moves
       WHERE plan_id IN (SELECT id FROM plans WHERE status IN ('applied', 'stopped'))
         AND plan_id NOT IN (SELECT plan_id FROM outcomes)
       GROUP BY plan_id HAVING moved > 0 AND endedAt BETWEEN ? AND ?`,
    )
    .all(from, to);
}

export function savePayoff(database: Database, planId: number, { at, gain, paid }: PlanPayoff): void {
  const verdict = paid === undefined ? null : Number(paid);
  database.prepare("INSERT OR IGNORE INTO outcomes VALUES (?, ?, ?, ?)").run(planId, at, gain, verdict);
}

/** For each service, how many of the latest plans that moved it did not pay, with none between that did. */
export function readUnpaidStreaks(database: Database): Map<string, number> {
  const statement = database.prepare<[], [string, number, number]>(
    "SELECT DISTINCT service, plan_id, paid FROM moves JOIN outcomes USING (plan_id) WHERE ok AND paid NOT NULL ORDER BY plan_id",
  );
  const streaks = new Map<string, number>();
  for (const [service, , paid] of statement.raw().all())
    streaks.set(service, paid ? 0 : (streaks.get(service) ?? 0) + 1);
  return streaks;
}
