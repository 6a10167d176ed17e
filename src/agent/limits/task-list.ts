import { MINUTE, SECOND } from "../../base/units.js";
import type { DockerClient } from "../../docker/client.js";
import { listTaskContainers, type TaskContainer } from "../../docker/local-limits.js";
import { steadyNow } from "../counters.js";

/** A container has its cgroup a while before Docker lists it. */
const SETTLES_IN = 10 * SECOND;
const LASTS = 10 * MINUTE;

/** The node's tasks. Docker describes each in full when asked, so it is asked only when their cgroups have changed. */
export class TaskList {
  private tasks: TaskContainer[] = [];
  private groups: string | undefined;
  private changedAt = 0;
  private listedAt = 0;

  constructor(private readonly client: DockerClient) {}

  /** `groups` names the cgroups beside those of known tasks. Without it, Docker is always asked. */
  async current(groups: string | undefined): Promise<TaskContainer[]> {
    const now = steadyNow();
    if (groups === undefined || groups !== this.groups) [this.groups, this.changedAt] = [groups, now];
    if (this.listedAt - this.changedAt < SETTLES_IN || now - this.listedAt > LASTS) {
      this.tasks = await listTaskContainers(this.client);
      this.listedAt = now;
    }
    return this.tasks;
  }
}
