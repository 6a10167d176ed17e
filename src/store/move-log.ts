import type { Database } from "./database.js";
import type { PlanAuthor, PlanStatus } from "./plans.js";

/** A move that was tried, with the author and status of its plan if it had one. `at` is when it ended. */
export type LoggedMove = {
  id: number;
  at: number;
  service: string;
  ok: boolean;
  message: string;
  planId: number | null;
  author: PlanAuthor | null;
  status: PlanStatus | null;
};

/** Those recorded after the one with this id, in that order. */
export function readMovesAfter(database: Database, id: number): LoggedMove[] {
  const statement = database.prepare<[number], Omit<LoggedMove, "ok"> & { ok: number }>(
    `SELECT moves.id, at + milliseconds AS at, service, ok, message, plan_id AS planId, author, status
     FROM moves LEFT JOIN plans ON plans.id = plan_id WHERE moves.id > ? ORDER BY moves.id`,
  );
  return statement.all(id).map((row) => ({ ...row, ok: row.ok === 1 }));
}
