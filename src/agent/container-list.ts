import { posix } from "node:path";
import { MINUTE } from "../base/units.js";
import type { DockerClient } from "../docker/client.js";
import { listRunningContainers } from "../docker/local-containers.js";
import { type Cgroups, containersUnder } from "./cgroups.js";
import { steadyNow } from "./counters.js";

/** A container under a cgroup parent that no other has is noticed this late at most. */
const LIST_LASTS = MINUTE;

/** The engine's running containers. It describes each in full when asked, so the cgroups are looked at first. */
export class ContainerList {
  private ids: ReadonlySet<string> = new Set();
  private expires = 0;

  constructor(
    private readonly client: DockerClient,
    private readonly cgroups: Cgroups | undefined,
  ) {}

  /** `groupOf` gives the cgroup of a container that is read from one. */
  async current(groupOf: (id: string) => string | undefined): Promise<ReadonlySet<string>> {
    if (steadyNow() < this.expires && this.matchesCgroups(groupOf)) return this.ids;
    this.ids = new Set(await listRunningContainers(this.client));
    this.expires = steadyNow() + LIST_LASTS;
    return this.ids;
  }

  /** Whether the listed containers all still have their groups, and no other has one beside them. */
  private matchesCgroups(groupOf: (id: string) => string | undefined): boolean {
    const { cgroups, ids } = this;
    const groups = [...ids].flatMap((id) => groupOf(id) ?? []);
    if (!cgroups || ids.size === 0 || groups.length < ids.size) return false;
    const parents = new Set(groups.map((group) => posix.dirname(group)));
    const present = new Set([...parents].flatMap((parent) => containersUnder(cgroups, parent)));
    return present.size === ids.size && [...ids].every((id) => present.has(id));
  }
}
