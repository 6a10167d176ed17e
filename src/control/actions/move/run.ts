import { z } from "zod";
import type { Run } from "../action.js";
import type { Journal } from "../records.js";

export const moveDetails = z.object({
  service: z.string(),
  serviceId: z.string(),
  from: z.string(),
  to: z.string(),
  method: z.enum(["overlap", "restart"]),
  /** The replicas on `from`, of which Swarm takes one. */
  leaving: z.array(z.object({ id: z.string(), slot: z.number() })),
  leader: z.string().optional(),
  /** The owner's spec as the move found it, and when they deployed it. */
  revision: z.string(),
  deployedAt: z.number(),
  portsDigest: z.string().optional(),
  /** Its update status was `rollback_completed`. */
  rolledBack: z.boolean().optional(),
});

export type MoveDetails = z.infer<typeof moveDetails>;
export type MoveJournal = Journal & MoveDetails;

/** Why the wait for a replacement ended without one. */
export type Setback =
  | { kind: "timeout" | "crashed" | "unplaceable" | "error"; detail?: string }
  | { kind: "outdated"; at: number }
  | { kind: "starved"; serviceId: string }
  | { kind: "interrupted" | "paused" | "election" | "stalled" | "overtaken" | "removed" | "abandoned" };

export type MoveNotes = {
  setback?: Setback;
  /** A sentence for each node that could not be released. */
  leftovers?: string[];
};

export type MoveRun = Run<MoveDetails> & MoveNotes;
