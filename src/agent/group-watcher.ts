import { existsSync, type FSWatcher, watch } from "node:fs";
import { posix } from "node:path";
import { type Cgroups, containerOfGroup, subgroups, USUAL_PARENTS } from "./cgroups.js";

export type GroupListener = { created(containerId: string, group: string): void; removed(): void };

/** Tells at once of containers' cgroups as they come and go. A group is made before its first process runs. */
export class GroupWatcher {
  private readonly watchers = new Map<string, FSWatcher>();

  constructor(
    private readonly cgroups: Cgroups,
    private readonly listener: GroupListener,
  ) {}

  /** Watches the usual parents, and those of these groups. */
  cover(groups: Iterable<string>): void {
    // The root is watched since Docker makes its parent only with the first container.
    for (const parent of new Set([".", ...USUAL_PARENTS, ...Array.from(groups, (group) => posix.dirname(group))]))
      this.open(parent);
  }

  close(): void {
    for (const parent of this.watchers.keys()) this.drop(parent);
  }

  private open(parent: string): void {
    const folder = `${this.cgroups.tree}/${parent}`;
    if (this.watchers.has(parent) || !existsSync(folder)) return;
    try {
      const watcher = watch(folder, { persistent: false }, (kind, name) => {
        if (kind === "rename" && name) this.changed(posix.join(parent, name));
      });
      this.watchers.set(
        parent,
        watcher.on("error", () => this.drop(parent)),
      );
    } catch {
      // The machine has no inotify watches left. Containers are then noticed at the next sample.
    }
  }

  private drop(parent: string): void {
    this.watchers.get(parent)?.close();
    this.watchers.delete(parent);
  }

  private changed(group: string): void {
    const [id, exists] = [containerOfGroup(group), existsSync(`${this.cgroups.tree}/${group}`)];
    if (id !== undefined) return exists ? this.listener.created(id, group) : this.listener.removed();
    if (!exists) return this.drop(group);
    if (!USUAL_PARENTS.includes(group)) return;
    this.open(group);
    for (const child of subgroups(this.cgroups.tree, group)) this.changed(child);
  }
}
