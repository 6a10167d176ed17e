import { type Cgroups, subgroups } from "../cgroups.js";
import { field, leadingNumber, readKernelFile } from "../kernel-files.js";

/** A container's own counts, which go with its cgroup. `limitsMet` counts the times that its limit left no way out. */
export type OwnCounts = { kills: number; limitsMet?: number; mark?: number };

export function readOwnCounts(cgroups: Cgroups, group: string): OwnCounts | undefined {
  const file = (name: string): string | undefined => readKernelFile(cgroups.path("memory", group, name));
  const isV2 = cgroups.source === "cgroup-v2";
  const text = file(isV2 ? "memory.events" : "memory.oom_control");
  const kills = field(text, "oom_kill");
  if (kills === undefined) return undefined;
  return isV2
    ? { kills, limitsMet: field(text, "oom") }
    : { kills, mark: leadingNumber(file("memory.max_usage_in_bytes")) };
}

/** The processes that the kernel killed between two looks, and what else was seen then. */
export type KillCount = {
  kills: number;
  /** Version 2: whether any group under the node met its limit. */
  limitMet?: boolean;
  /** Version 1: whether the node is a group of a larger machine, and stood at that group's limit. */
  nodeFull?: boolean;
};

/** Counts the node's OOM kills where a container's end does not erase them. */
export class NodeKillCounter {
  private totals = new Map<string, number>();
  private hasRead = false;
  /** The kernel counts the shortage before the kill, so a look can fall between the two. */
  private wasShort = false;

  constructor(
    private readonly cgroups: Cgroups,
    private readonly proc: string,
  ) {}

  /** Since the last call. Undefined before Linux 4.13, which counts none. */
  read(): KillCount | undefined {
    const totals = this.cgroups.source === "cgroup-v2" ? this.version2() : this.version1();
    if (!totals) return undefined;
    const rise = { kills: 0, short: 0 };
    for (const [key, total] of totals)
      if (this.hasRead)
        rise[key.startsWith("kills") ? "kills" : "short"] += Math.max(0, total - (this.totals.get(key) ?? 0));
    const short = rise.short > 0 || this.wasShort;
    [this.totals, this.hasRead, this.wasShort] = [totals, true, rise.short > 0 && rise.kills === 0];
    return { kills: rise.kills, [this.cgroups.source === "cgroup-v2" ? "limitMet" : "nodeFull"]: short };
  }

  /** A group's counts include those of groups that were under it. A machine's true root has none, so its children's are added. */
  private version2(): Map<string, number> {
    const totals = new Map<string, number>();
    for (const group of subgroups(this.cgroups.tree, "")) {
      const file = (name: string): string | undefined => readKernelFile(this.cgroups.path("memory", group, name));
      const events = file("memory.events");
      const met = field(events, "oom") ?? 0;
      totals.set(`kills${group}`, field(events, "oom_kill") ?? 0);
      // A limit on all containers together is the node's, not a task's.
      totals.set(`short${group}`, met && met - (field(file("memory.events.local"), "oom") ?? 0));
    }
    return totals;
  }

  /** Version 1 passes no count on to a parent, which leaves the whole machine's. */
  private version1(): Map<string, number> | undefined {
    const kills = field(readKernelFile(`${this.proc}/vmstat`), "oom_kill");
    if (kills === undefined) return undefined;
    const failures = (name: string): number =>
      this.cgroups.nested ? (leadingNumber(readKernelFile(this.cgroups.path("memory", "", name))) ?? 0) : 0;
    return new Map([
      ["kills", kills],
      ["short", failures("memory.failcnt") + failures("memory.memsw.failcnt")],
    ]);
  }
}
