import type { Log } from "../base/log.js";
import { SECOND } from "../base/units.js";
import type { DockerClient } from "../docker/client.js";
import { inspectContainer, type LocalContainer } from "../docker/local-containers.js";
import { readStats } from "../docker/local-stats.js";
import { type ContainerFacts, REPORT_LIMITS, type TaskSample } from "../protocol/report.js";
import { ContainerList } from "./container-list.js";
import { type Counters, rounded, usageBetween } from "./counters.js";
import type { FlowSource } from "./flow-meter.js";
import type { Machine, Whereabouts } from "./machine.js";
import { countersFromStats } from "./stats-counters.js";
import { FailureLog } from "./failure-log.js";
import { groupWaits, threadWaits, waitingShare, type Waits } from "./waiting.js";

/** `whereabouts` is absent for a container that is read through `docker stats`. */
type Watched = LocalContainer & { whereabouts?: Whereabouts; last?: Counters; waits?: Waits };

/** Engines before 24.0.7 take a second over each container's stats, so many must wait together. */
const CALLS_AT_ONCE = 50;

/** Follows the engine's containers, and measures those that are tasks. */
export class TaskMeter {
  /** How many the engine last listed, whether or not they could be read. */
  containerCount = 0;
  /** The services whose waiting time is worth a read for each thread, where the cgroup does not count it. */
  watchedClosely: ReadonlySet<string> = new Set();
  private readonly watched = new Map<string, Watched>();
  private readonly list: ContainerList;
  private readonly failureLog: FailureLog;

  constructor(
    private readonly client: DockerClient,
    private readonly machine: Machine,
    private readonly useCgroups: boolean,
    log: Log,
  ) {
    this.list = new ContainerList(client, machine.cgroups);
    this.failureLog = new FailureLog(log, {
      failed: "Cannot measure some containers",
      recovered: "Measuring every container again",
    });
  }

  get readsCgroups(): boolean {
    const tasks = [...this.watched.values()].filter((container) => container.task);
    return this.useCgroups && (tasks.length === 0 || tasks.some((container) => container.whereabouts));
  }

  /** A container with too many mounts to report is left out whole: a partial list could free a task that has data. */
  facts(): ContainerFacts[] {
    return [...this.watched.values()]
      .flatMap(({ task }) => (task && task.mounts.length <= REPORT_LIMITS.mounts ? [task] : []))
      .slice(0, REPORT_LIMITS.tasks)
      .map(({ slot: _slot, ...facts }) => facts);
  }

  /** The tasks that can call other services. Each process is looked up afresh, since its number may have been reused. */
  flowSources(): FlowSource[] {
    return [...this.watched.values()].flatMap((container) => {
      const { taskId = "", service = "", addresses = [] } = container.task ?? {};
      return addresses.length === 0 ? [] : { taskId, service, addresses, process: this.machine.processOf(container) };
    });
  }

  /** Each task's usage since the last call. One container's failure does not cost the others their sample. */
  async measure(): Promise<TaskSample[]> {
    const running = await this.list.current((id) => {
      const container = this.watched.get(id);
      return { group: container?.whereabouts?.group, isTask: container?.task !== undefined };
    });
    this.containerCount = running.size;
    for (const id of this.watched.keys()) if (!running.has(id)) this.watched.delete(id);
    const samples: TaskSample[] = [];
    const failures: unknown[] = [];
    const queue = running.values();
    const work = async (): Promise<void> => {
      for (const id of queue) {
        const sample = await this.measureOne(id).catch((error: unknown) => void failures.push(error));
        if (sample) samples.push(sample);
      }
    };
    await Promise.all(Array.from({ length: Math.min(CALLS_AT_ONCE, running.size) }, work));
    if (failures.length > 0) this.failureLog.failed(failures[0]);
    else this.failureLog.cleared();
    return samples.slice(0, REPORT_LIMITS.tasks);
  }

  private async measureOne(id: string): Promise<TaskSample | undefined> {
    const container = this.watched.get(id) ?? (await this.watch(id));
    if (!container?.task) return undefined;
    const before = container.last;
    container.last = await this.read(container);
    // It stopped, or restarted as another process. If it runs next time, it is looked up afresh.
    if (!container.last) this.watched.delete(id);
    const usage = before && container.last && usageBetween(before, container.last);
    const { taskId, service, slot } = container.task;
    const waits = container.waits;
    container.waits = this.readWaits(container, service);
    if (!usage || !waits || !container.waits) return usage && { taskId, service, slot, ...usage };
    const waiting = waitingShare(waits, container.waits, (container.last!.at - before!.at) / SECOND);
    return { taskId, service, slot, ...usage, waiting: rounded(waiting) };
  }

  private readWaits(container: Watched, service: string): Waits | undefined {
    const [cgroups, group] = [this.machine.cgroups, container.whereabouts?.group];
    if (!cgroups || group === undefined) return undefined;
    const counted = groupWaits(cgroups, group);
    if (counted || !this.watchedClosely.has(service)) return counted;
    return threadWaits(cgroups, group, this.machine.processOf(container));
  }

  private async watch(id: string): Promise<Watched | undefined> {
    const container: Watched | undefined = await inspectContainer(this.client, id);
    if (!container) return undefined;
    const whereabouts = this.machine.locate(container);
    if (this.useCgroups && whereabouts && this.machine.readContainer(whereabouts)) container.whereabouts = whereabouts;
    this.watched.set(id, container);
    return container;
  }

  private async read({ id, whereabouts }: Watched): Promise<Counters | undefined> {
    if (whereabouts) return this.machine.readContainer(whereabouts);
    const stats = await readStats(this.client, id);
    return stats && countersFromStats(stats, this.machine.devices);
  }
}
