import { sum } from "../../base/collections.js";
import { type Cgroups, subgroups } from "../cgroups.js";
import { leadingNumber, readKernelFile } from "../kernel-files.js";
import type { Controls } from "./control.js";

/**
 * Under cgroup v2, a group's memory.low only shares out what its parent has, and system.slice starts with none.
 * The agent leaves those parents alone: they hold the node's other services too, and systemd would undo the change.
 */

/** A group above a task, and the bytes that it must protect for all of its children's settings to hold. */
type Shortfall = { group: string; needed: number };

const MIB = 1024 ** 2;

function bytesIn(cgroups: Cgroups, group: string, name: string): number {
  const text = readKernelFile(cgroups.path("memory", group, name));
  return text?.startsWith("max") ? Infinity : (leadingNumber(text) ?? 0);
}

/** A group that asks for everything takes no more than it uses. */
function claimOf(cgroups: Cgroups, group: string): number {
  const low = bytesIn(cgroups, group, "memory.low");
  return low === Infinity ? bytesIn(cgroups, group, "memory.current") : low;
}

function cureFor({ group, needed }: Shortfall): string {
  const size = `${Math.ceil(needed / MIB)}M`;
  const name = group.split("/").at(-1)!;
  return name.endsWith(".slice")
    ? `systemctl set-property ${name} MemoryLow=${size}`
    : `echo ${size} > /sys/fs/cgroup/${group}/memory.low`;
}

/** Tells whether the groups above a task let its soft limit work. */
export class MemoryProtection {
  /** What each parent's children claim in all. It is read once a pass, since a node's tasks share one parent. */
  private readonly claimed = new Map<string, number>();

  forget(): void {
    this.claimed.clear();
  }

  /** The same controls, with a soft limit that knows when it has no effect. */
  checked(cgroups: Cgroups, group: string, controls: Controls): Controls {
    if (cgroups.source !== "cgroup-v2") return controls;
    const whyIneffective = (): string | undefined => {
      const shortfalls = this.shortfalls(cgroups, group);
      if (shortfalls.length === 0) return undefined;
      const cures = shortfalls.map((each) => `\`${cureFor(each)}\``).join(" and ");
      return `cgroup v2 protects a task's memory only as far as ${shortfalls[0]!.group} is protected too. On this node, run ${cures}`;
    };
    return (kind) => controls(kind).map((control) => (kind === "memory" ? { ...control, whyIneffective } : control));
  }

  /** From the task's parent upwards. The root needs nothing, since reclaim starts there. */
  private shortfalls(cgroups: Cgroups, task: string): Shortfall[] {
    const names = task.split("/").filter(Boolean);
    const shortfalls: Shortfall[] = [];
    let child = { claim: claimOf(cgroups, task), missing: 0 };
    for (let depth = names.length - 1; depth > 0; depth--) {
      const group = names.slice(0, depth).join("/");
      const needed = Math.max(this.claimedUnder(cgroups, group), child.claim) + child.missing;
      const missing = Math.max(0, needed - bytesIn(cgroups, group, "memory.low"));
      if (missing > 0) shortfalls.push({ group, needed });
      child = { claim: claimOf(cgroups, group), missing };
    }
    return shortfalls;
  }

  private claimedUnder(cgroups: Cgroups, parent: string): number {
    const bytes =
      this.claimed.get(parent) ?? sum(subgroups(cgroups.tree, parent).map((child) => claimOf(cgroups, child)));
    this.claimed.set(parent, bytes);
    return bytes;
  }
}
