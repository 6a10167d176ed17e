import type { Plan } from "../cluster/plan.js";
import type { Database } from "./database.js";

export type PlanAuthor = "plan" | "rebalance" | "daemon";
/** `started` is a plan whose run has not ended, or never did. */
export type PlanStatus = "proposed" | "started" | "applied" | "stopped";
export type StoredPlan = { plan: Plan & { id: number }; author: PlanAuthor; status: PlanStatus };

export type MoveRecord = {
  planId?: number;
  at: number;
  service: string;
  from: string;
  to: string;
  ok: boolean;
  message: string;
  milliseconds: number;
};

type PlanRow = { id: number; author: PlanAuthor; status: PlanStatus; plan: string };

/** Plans, and the moves that were tried. */
export class PlanHistory {
  constructor(private readonly database: Database) {}

  save(plan: Plan, author: PlanAuthor): Plan & { id: number } {
    const { lastInsertRowid } = this.database
      .prepare("INSERT INTO plans (created_at, author, status, plan) VALUES (?, ?, 'proposed', ?)")
      .run(Date.parse(plan.createdAt), author, JSON.stringify(plan));
    return { ...plan, id: Number(lastInsertRowid) };
  }

  private first(clause: string, ...values: unknown[]): StoredPlan | undefined {
    const row = this.database.prepare<unknown[], PlanRow>(`SELECT * FROM plans ${clause} LIMIT 1`).get(...values);
    return row && { plan: { ...(JSON.parse(row.plan) as Plan), id: row.id }, author: row.author, status: row.status };
  }

  find(id: number): StoredPlan | undefined {
    return this.first("WHERE id = ?", id);
  }

  latest(author?: PlanAuthor): StoredPlan | undefined {
    return this.first("WHERE author = coalesce(?, author) ORDER BY id DESC", author ?? null);
  }

  setStatus(id: number, status: PlanStatus): void {
    this.database.prepare("UPDATE plans SET status = ? WHERE id = ?").run(status, id);
  }

  recordMove({ planId, at, service, from, to, ok, message, milliseconds }: MoveRecord): void {
    this.database
      .prepare(
        `INSERT INTO moves (plan_id, at, service, from_node, to_node, ok, message, milliseconds)
         VALUES (?, ?, ?, ?, ?, ?, ?, ?)`,
      )
      .run(planId ?? null, Math.round(at), service, from, to, Number(ok), message, Math.round(milliseconds));
  }
}
