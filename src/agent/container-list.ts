import { posix } from "node:path";
import { MINUTE } from "../base/units.js";
import type { DockerClient } from "../docker/client.js";
import { listRunningContainers } from "../docker/local-containers.js";
import { type Cgroups, containersUnder } from "./cgroups.js";
import { steadyNow } from "./counters.js";

/**
 * A container under a cgroup parent that no other has is noticed this late at most. Swarm puts all its tasks under
 * one parent, so beside a task only a container that is not measured can be late.
 */
const LIST_LASTS = { withoutTasks: MINUTE, besideTasks: 10 * MINUTE };

/** What is known of a container. `group` is its cgroup, if it is read from one. */
type Known = { group: string | undefined; isTask: boolean };

/** The engine's running containers. It describes each in full when asked, so the cgroups are looked at first. */
export class ContainerList {
  private ids: ReadonlySet<string> = new Set();
  private listedAt = -Infinity;

  constructor(
    private readonly client: DockerClient,
    private readonly cgroups: Cgroups | undefined,
  ) {}

  async current(knownOf: (id: string) => Known): Promise<ReadonlySet<string>> {
    const known = Array.from(this.ids, knownOf);
    const lasts = known.some(({ isTask }) => isTask) ? LIST_LASTS.besideTasks : LIST_LASTS.withoutTasks;
    if (steadyNow() - this.listedAt < lasts && this.matchesCgroups(known)) return this.ids;
    this.ids = new Set(await listRunningContainers(this.client));
    this.listedAt = steadyNow();
    return this.ids;
  }

  /** Whether the listed containers all still have their groups, and no other has one beside them. */
  private matchesCgroups(known: Known[]): boolean {
    const { cgroups, ids } = this;
    const groups = known.flatMap(({ group }) => group ?? []);
    if (!cgroups || ids.size === 0 || groups.length < ids.size) return false;
    const parents = new Set(groups.map((group) => posix.dirname(group)));
    const present = new Set([...parents].flatMap((parent) => containersUnder(cgroups, parent)));
    return present.size === ids.size && [...ids].every((id) => present.has(id));
  }
}
