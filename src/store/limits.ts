import type { Database } from "./database.js";

/** A protected service's target. One without `limits=auto` of its own has it for the sake of the one it is `calledBy`. */
export type ServiceTarget = { service: string; target: number; source: "even" | "alphar"; calledBy?: string };

/** What the daemon last decided. `notes` say what it went by. Releases up to 0.2.0 stored no `targets`. */
export type LimitDecision = {
  at: number;
  enforced: boolean;
  notes: string[];
  targets?: ServiceTarget[];
  paused?: boolean;
};

/** Targets, for people to read. Enforcement does not depend on this. */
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
