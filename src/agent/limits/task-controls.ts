import { existsSync } from "node:fs";
import { join, posix } from "node:path";
import type { DockerClient } from "../../docker/client.js";
import { inspectContainer } from "../../docker/local-containers.js";
import { readRuntime } from "../../docker/local-limits.js";
import { containersUnder } from "../cgroups.js";
import { Machine } from "../machine.js";
import type { Members } from "../waits/threads.js";
import type { Controls } from "./control.js";
import { scaleOf, scalesFor } from "./cpu-shares.js";
import { disksOf } from "./disks.js";
import { dockerControls, throughDocker } from "./docker-controls.js";
import { kernelControls, nodeCpus } from "./kernel-controls.js";
import { MemoryProtection } from "./memory-protection.js";

/** A container as the fast loop needs it. `disks` are device numbers. */
export type Place = Members & { disks: readonly string[]; hasHealthCheck: boolean };

/** `place` is absent if its cgroup is out of sight. */
export type Handle = { controls: Controls; place?: Place; hasEnded?: () => boolean };

/** Finds each container's controls, once. */
export class TaskControls {
  readonly machine: Machine;
  private readonly found = new Map<string, Handle>();
  private readonly protection = new MemoryProtection();
  private inSight = false;

  constructor(
    private readonly client: DockerClient,
    hostRoot: string,
    private readonly cpuCount: number,
  ) {
    this.machine = new Machine(hostRoot);
  }

  /** The CPUs that tasks may use, once the cgroups here have proved to be the node's. */
  get cpus(): string | undefined {
    return this.inSight ? nodeCpus(this.machine.cgroups!) : undefined;
  }

  /** The containers that have a cgroup beside those found so far. It changes whenever a task starts or ends. */
  get groups(): string | undefined {
    const parents = new Set<string>();
    for (const { place } of this.found.values()) if (place) parents.add(posix.dirname(place.group));
    if (parents.size === 0) return undefined;
    return [...parents].flatMap((parent) => containersUnder(this.machine.cgroups!, parent)).join();
  }

  /** Undefined if the container has stopped. */
  async of(id: string): Promise<Handle | undefined> {
    const handle = this.found.get(id) ?? (await this.find(id));
    if (handle) this.found.set(id, handle);
    return handle;
  }

  startPass(): void {
    this.protection.forget();
  }

  keepOnly(ids: ReadonlySet<string>): void {
    for (const id of this.found.keys()) if (!ids.has(id)) this.found.delete(id);
  }

  private async find(id: string): Promise<Handle | undefined> {
    const { client, machine } = this;
    const container = await inspectContainer(client, id);
    if (!container) return undefined;
    const { cgroups, root } = machine;
    const group = machine.locate(container)?.group;
    if (!cgroups || group === undefined)
      return { controls: dockerControls({ client, id }, this.cpuCount, scaleOf(await readRuntime(client))) };
    this.inSight = true;
    const disks = disksOf({
      proc: join(root, "proc"),
      sys: machine.devices.sys,
      process: machine.processOf(container),
    });
    const files = this.protection.checked(cgroups, group, kernelControls(cgroups, group, disks));
    const hasHealthCheck = container.task?.healthCheck ?? false;
    return {
      controls: throughDocker({ client, id }, files, scalesFor(cgroups)),
      hasEnded: () => !existsSync(`${cgroups.tree}/${group}`),
      place: { cgroups, group, process: () => machine.processOf(container), disks, hasHealthCheck },
    };
  }
}
