import type { UseSummary } from "./use.js";

/** In cores and bytes. An absent field is not set, or not advised. */
export type Sizes = { cpuReservation?: number; memoryReservation?: number; memoryLimit?: number };

/** An OOM kill. `age` is in seconds. */
export type Kill = { at: number; cause: "limit" | "node" | "unknown"; limit?: number; age?: number };

/** All that is known of one service. */
export type Subject = {
  name: string;
  stack?: string;
  current: Sizes & { cpuLimit?: number };
  use?: UseSummary;
  /** The most that its tasks held as they started. Absent for a trace, which shows no starts. */
  starts?: { watched?: number; unwatched?: number };
  kills: readonly Kill[];
};

export type FindingCode =
  | "too-little-history"
  | "leak"
  | "oom-killed"
  | "node-ran-out"
  | "throttled"
  | "start-up-peak"
  | "start-unwatched"
  | "near-limit"
  | "page-cache"
  | "means-only"
  | "fits-no-node"
  | "no-room";

/** Something that the operator should know. Both are whole sentences. */
export type Finding = { code: FindingCode; reason: string; remedy?: string };

export type Confidence = "none" | "low" | "medium" | "high";

export type Advice = {
  subject: Subject;
  sizes: Sizes;
  confidence: Confidence;
  findings: Finding[];
  /** The most that it is known to hold, and what the limit adds to that by the usual rule. */
  basis?: { peak: number; headroom: number; cache: number };
  /** A limit below this would kill it. */
  leastLimit: number;
};

export const SIZE_FIELDS = ["cpuReservation", "memoryReservation", "memoryLimit"] as const;

export function changesAnything({ subject, sizes }: Advice): boolean {
  return SIZE_FIELDS.some((field) => sizes[field] !== undefined && sizes[field] !== subject.current[field]);
}
