import type { LearnedLimits } from "../cluster/limits.js";
import type { Database } from "./database.js";

/** What AlphaR last decided. `notes` say what it went by. */
export type LimitDecision = { at: number; enforced: boolean; limits: LearnedLimits[]; notes: string[] };

/** Learned limits, for people to read. Enforcement does not depend on this. */
export class LimitDecisions {
  constructor(private readonly database: Database) {}

  decision(): LimitDecision | undefined {
    const text = this.database.prepare<[], string>("SELECT decision FROM limit_decision").pluck().get();
    return text === undefined ? undefined : (JSON.parse(text) as LimitDecision);
  }

  saveDecision(decision: LimitDecision): void {
    this.database.prepare("INSERT OR REPLACE INTO limit_decision VALUES (1, ?)").run(JSON.stringify(decision));
  }
}
