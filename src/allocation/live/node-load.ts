import type { Limits } from "../../cluster/limits.js";
import type { Load } from "../../cluster/snapshot.js";
import type { Resources } from "../types.js";

/** The tasks of one service on one node, over the last interval. */
export type Tenant = {
  service: string;
  tasks: number;
  /** Summed over those tasks. */
  use: Resources;
  /** The part of its disk use that is reading. */
  readShare: number;
  /** The mean share of the time in which a task waited for a CPU, or was throttled. */
  waiting?: number;
};

export type NodeLoad = {
  id: string;
  /** The CPUs that a cpuset may name. Empty when they are not known. */
  cpus: number[];
  /** Nothing reports a disk's speed, so `disk` is the most that the node's tasks have been seen to move. */
  capacity: Resources;
  /** All that is in use, by tasks or not. */
  use: Resources;
  tenants: Tenant[];
};

/** What a governed service's spec and labels allow each task. A limit of 0 is none. */
export type Bounds = { limits: Load; reservations: Load; fixed: Limits };
