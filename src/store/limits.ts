import type { LearnedLimits } from "../cluster/limits.js";
import type { Database } from "./database.js";

/** What AlphaR last decided. `notes` say what it went by. */
export type LimitDecision = { at: number; enforced: boolean; limits: LearnedLimits[]; notes: string[] };

export type LimitEvent = { at: number; kind: "changed" | "undone" | "reset" | "applied"; message: string };

/** Learned limits and their history, for people to read. Enforcement depends on none of it. */
export class LimitHistory {
  constructor(private readonly database: Database) {}

  decision(): LimitDecision | undefined {
    const text = this.database.prepare<[], string>("SELECT decision FROM limit_decision").pluck().get();
    return text === undefined ? undefined : (JSON.parse(text) as LimitDecision);
  }

  saveDecision(decision: LimitDecision): void {
    this.database.prepare("INSERT OR REPLACE INTO limit_decision VALUES (1, ?)").run(JSON.stringify(decision));
  }

  record(event: LimitEvent): void {
    this.database.prepare("INSERT INTO limit_events (at, kind, message) VALUES (@at, @kind, @message)").run(event);
  }

  /** Newest first. */
  events(most: number): LimitEvent[] {
    const latest = "SELECT at, kind, message FROM limit_events ORDER BY id DESC LIMIT ?";
    return this.database.prepare<[number], LimitEvent>(latest).all(most);
  }
}
