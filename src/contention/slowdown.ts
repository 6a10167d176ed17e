import type { LimitMet, Report, Sample, TaskSample } from "../protocol/report.js";

/** Who is slowed, and why: what the analysis reads and what it gives. docs/guides/noisy-neighbour.md has the rules. */

export const CONTENDED = ["cpu", "disk", "memory"] as const;
export type Contended = (typeof CONTENDED)[number];

export type WaitTask = Omit<TaskSample, "taskId" | "slot" | "held" | "peak" | "age" | "waiting">;
export type WaitSample = Pick<Sample, "at" | "seconds" | "node" | "busy"> & {
  tasks: WaitTask[];
  heldBack?: HeldBack[];
};

/** Cores, bytes a second and bytes, by service. */
export type Uses = Map<string, Record<Contended, number>>;

/** What swarmopt's loop holds back on a node, and the services that it protects by that. */
export type HeldBack = { service: string; resource: Contended; protects: string[] };

export type NodeWaits = Pick<Report, "nodeId" | "host" | "source"> & {
  /** The recent ones in which something waited, oldest first. */
  samples: WaitSample[];
  /** What its services used at a few earlier moments. */
  earlier: Uses[];
};

/**
 * `neighbour`: other services take the resource. `outside`: something that is no task does. `crowd`: it is all in use,
 * and nobody stands out. `own-load`: the service itself takes it. `held-back`: swarmopt makes it wait, for another's sake.
 */
export type Cause = "neighbour" | "outside" | "crowd" | "own-limit" | "own-load" | "held-back";

/** `use` is in cores, bytes a second or bytes, and `share` is its part of all the use. */
export type User = { service: string; use: number; share: number };

export type OwnLimit = { kind: LimitMet["kind"] | "cpuset" | "cpu-weight"; value?: number | string };

/** Why one service waited for one resource. */
export type Diagnosis = {
  resource: Contended;
  cause: Cause;
  /** Those to blame, the chief one first. Empty unless the cause is `neighbour`. */
  by: User[];
  /** swarmopt already holds all of those back, and this is the waiting that remains. */
  despiteHold?: boolean;
  /** For `crowd`, the largest users. */
  largest?: User[];
  /** For `outside` and `own-load`, that load. */
  load?: Omit<User, "service">;
  limit?: OwnLimit;
  /** For `held-back`. */
  protects?: string[];
  /** The share of the time in which it waited. At a CPU limit, that of its periods which were cut short. */
  waiting?: number;
  /** How many times as long its work on a CPU takes. */
  factor?: number;
  /** The bytes a second of evicted memory that it reads back, where the kernel does not time that. */
  readBack?: number;
  /** Its name, and the milliseconds that a request took. */
  disk?: { name: string; latency: number };
  /** It is intended, or only batch work suffers. It is shown, and nobody is warned. */
  minor: boolean;
};

export type Cure = { command: string; effect: string };

/** `node` is a hostname, and `seconds` is for how much of the window it was slowed. */
export type Symptom = Diagnosis & { service: string; nodeId: string; node: string; seconds: number };

/** `cures` has the best first. */
export type Slowdown = Symptom & { message: string; cures: Cure[] };

/** `slowdowns` has the worst first. `window` is in seconds, and `unmeasured` names nodes of which nothing is known. */
export type Contention = { slowdowns: Slowdown[]; window: number; unmeasured: string[] };

/** A task is slowed if it waits for this share of the time, and its work so takes this many times as long. */
const SLOWED = { waiting: 0.02, factor: 1.4 };

export const isSlowed = (wait: number, { cpu }: WaitTask): boolean =>
  wait >= SLOWED.waiting && cpu > 0 && 1 + wait / cpu >= SLOWED.factor;
