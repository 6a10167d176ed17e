import { SECOND } from "../../base/units.js";
import type { OomKillReport } from "../../protocol/report.js";
import type { KillCount, OwnCounts } from "./counters.js";

/** All that is known of a container that may have lost a process to the OOM killer. */
export type Evidence = {
  /** Absent where the kernel's counters are out of sight. */
  kernel?: { version: 1 | 2; nested: boolean };
  limit?: number;
  /** In milliseconds. */
  age?: number;
  /** The rise of its own counts, if they were read after a kill. */
  own?: OwnCounts;
  /** The node's kills at that time, if any. `unclaimed` of them belong to no other container. */
  node?: KillCount & { unclaimed: number };
  /** Present if Docker sent an `oom` event for it: how many other containers got one just then, and whether any did not. */
  notice?: { others: number; anySpared: boolean };
  /** Whether it ended by a SIGKILL that did not come from Docker. */
  endedBySigkill: boolean;
};

/** containerd begins to listen for a container's OOM only once it runs, so it can miss one before this. */
const UNHEARD = 2 * SECOND;

/** Under version 1, a node that is itself a cgroup notifies every container when it runs out, not only the victim. */
function mayBeNodeWide({ kernel, node, notice }: Evidence): boolean {
  if (kernel && (kernel.version === 2 || !kernel.nested)) return false;
  return (node?.nodeFull ?? true) && notice?.anySpared === false;
}

/** Docker's word is not enough: it has none for a whole machine under version 1, and loses some under version 2. */
export function wasKilled(evidence: Evidence): boolean {
  const { kernel, age = Infinity, limit, own, node, notice, endedBySigkill } = evidence;
  if (own) return own.kills > 0;
  if (notice) {
    const mayBeBystander = kernel?.version === 1 ? limit === undefined || notice.others > 0 : notice.others > 1;
    return endedBySigkill || !(mayBeNodeWide(evidence) && mayBeBystander);
  }
  if (!endedBySigkill || !node || node.unclaimed === 0) return false;
  // There the count is that of the larger machine, with its other guests.
  return !(kernel?.version === 1 && kernel.nested) || (age < UNHEARD && limit !== undefined);
}

export function causeOf(evidence: Evidence): OomKillReport["cause"] {
  const { kernel, age = Infinity, limit, own, node, notice } = evidence;
  if (limit === undefined) return "node";
  if (!kernel) return "unknown";
  if (kernel.version === 2) {
    const met = own ? Boolean(own.limitsMet) : node?.limitMet;
    return met === undefined ? "unknown" : met ? "limit" : "node";
  }
  if (own?.mark !== undefined && own.mark < 0.95 * limit) return "node";
  // Version 1 sends a notice when a cgroup runs out, and none when the machine does.
  if (!notice) return age < UNHEARD ? "limit" : own ? "unknown" : "node";
  if (!mayBeNodeWide(evidence)) return "limit";
  return notice.others > 0 ? "node" : "unknown";
}
