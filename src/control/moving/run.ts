import type { Swarm } from "../../cluster/swarm.js";
import type { Lease } from "./lease.js";
import type { Journal } from "./records.js";
import type { Writer } from "./writer.js";

/** Why the wait for a replacement ended without one. */
export type Setback =
  | { kind: "timeout" | "crashed" | "unplaceable" | "error"; detail?: string }
  | { kind: "outdated"; at: number }
  | { kind: "starved"; serviceId: string }
  | { kind: "interrupted" | "paused" | "election" | "stalled" | "overtaken" | "removed" | "abandoned" };

/** One move as it is being carried out, by the process that began it or by one that recovers it. */
export type Run = {
  swarm: Swarm;
  lease: Lease;
  writer: Writer;
  journal: Journal;
  timeoutMs: number;
  signal?: AbortSignal;
  setback?: Setback;
  /** A sentence for each node that could not be released. */
  leftovers?: string[];
};
