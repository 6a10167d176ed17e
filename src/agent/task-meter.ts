import type { Log } from "../base/log.js";
import { HOUR, SECOND } from "../base/units.js";
import type { DockerClient } from "../docker/client.js";
import { inspectContainer, type LocalContainer } from "../docker/local-containers.js";
import { readStats } from "../docker/local-stats.js";
import { type ContainerFacts, REPORT_LIMITS, type TaskSample, type TaskStart } from "../protocol/report.js";
import { ContainerList } from "./container-list.js";
import { type Counters, steadyNow, usageBetween } from "./counters.js";
import type { FlowSource } from "./flow-meter.js";
import type { Machine, Whereabouts } from "./machine.js";
import type { Running } from "./oom/watcher.js";
import { peakOfProcess, Peaks, type StartWatcher } from "./peaks.js";
import { countersFromStats } from "./stats-counters.js";
import { FailureLog } from "./failure-log.js";
import type { MemoryReading } from "./memory-reading.js";
import type { Subject } from "./waits/meter.js";

/** `whereabouts`, `peaks` and `memory` are absent for a container that is read through `docker stats`. */
type Watched = LocalContainer & {
  whereabouts?: Whereabouts;
  peaks?: Peaks;
  memory?: MemoryReading;
  last?: Counters;
  /** Its start-up peak as last reported. */
  told?: { peak: number; at: number };
};

/** A manager with a new database learns the start-up peaks of running tasks this late at most. */
const RETELL_START = HOUR;

/** Engines before 24.0.7 take a second over each container's stats, so many must wait together. */
const CALLS_AT_ONCE = 50;

/** Follows the engine's containers, and measures those that are tasks. */
export class TaskMeter {
  /** How many the engine last listed, whether or not they could be read. */
  containerCount = 0;
  /** The tasks of the last sample that were read from their cgroups. */
  subjects: Subject[] = [];
  /** Set while the agent watches containers start. */
  starts: StartWatcher | undefined;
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

  get taskCount(): number {
    return [...this.watched.values()].filter((container) => container.task).length;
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

  /** Every container that is known to run, one that has started since the last sample too. */
  running(): Running[] {
    const known = Array.from(this.watched.values(), ({ id, whereabouts, limit, startedAt }) => ({
      id,
      group: whereabouts?.group,
      limit,
      startedAt,
    }));
    const fresh = [...(this.starts?.starting ?? [])].filter(([id]) => !this.watched.has(id));
    const offset = Date.now() - steadyNow();
    return [...known, ...fresh.map(([id, { group, peaks }]) => ({ id, group, startedAt: peaks.startedAt + offset }))];
  }

  /** The start-up peaks that are new or have risen since the last call, or are due to be told again. */
  takeStarts(): TaskStart[] {
    const [now, starts]: [number, TaskStart[]] = [steadyNow(), []];
    for (const container of this.watched.values()) {
      const { task, peaks, told } = container;
      if (!task || !peaks || (told?.peak === peaks.startPeak && now - told.at < RETELL_START)) continue;
      if (starts.length === REPORT_LIMITS.tasks) break;
      container.told = { peak: peaks.startPeak, at: now };
      starts.push({ taskId: task.taskId, service: task.service, peak: peaks.startPeak, watched: peaks.watched });
    }
    return starts;
  }

  /** The tasks that can call other services. Each process is looked up afresh, since its number may have been reused. */
  flowSources(): FlowSource[] {
    return [...this.watched.values()].flatMap((container) => {
      const { taskId = "", service = "", addresses = [] } = container.task ?? {};
      const processOf = (): string | undefined => this.machine.processOf(container);
      // Only those whose turn it is are looked up.
      return addresses.length === 0
        ? []
        : {
            taskId,
            service,
            addresses,
            get process() {
              return processOf();
            },
          };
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
    this.subjects = [];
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
    const { last: before, memory: earlier } = container;
    container.last = await this.read(container);
    // It stopped, or restarted as another process. If it runs next time, it is looked up afresh.
    if (!container.last) this.watched.delete(id);
    const usage = before && container.last && usageBetween(before, container.last);
    const { taskId, service, slot } = container.task;
    const { memory, peaks, startedAt, whereabouts } = container;
    if (!usage) return undefined;
    const sample: TaskSample = { taskId, service, slot, ...usage };
    if (startedAt > 0) sample.age = Math.max(0, Math.round((Date.now() - startedAt) / 100) / 10);
    if (!memory || !earlier || !peaks || !whereabouts) return sample;
    const peak = peaks.take();
    sample.held = memory.held;
    if (peak > memory.held) sample.peak = peak;
    this.subjects.push({
      id,
      sample,
      cgroups: this.machine.cgroups!,
      group: whereabouts.group,
      process: () => this.machine.processOf(container),
      memoryUsage: memory.held + memory.cache,
      refaults: ((memory.refaulted - earlier.refaulted) * SECOND) / (container.last!.at - before.at),
    });
    return sample;
  }

  private async watch(id: string): Promise<Watched | undefined> {
    const container: Watched | undefined = await inspectContainer(this.client, id);
    if (!container) return undefined;
    const whereabouts = this.machine.locate(container);
    if (this.useCgroups && whereabouts && this.machine.readContainer(whereabouts)) container.whereabouts = whereabouts;
    if (container.whereabouts && container.task) container.peaks = this.peaksOf(container, container.whereabouts.group);
    this.watched.set(id, container);
    return container;
  }

  private peaksOf(container: LocalContainer, group: string): Peaks {
    const watched = this.starts?.starting.get(container.id)?.peaks;
    if (watched) return watched;
    const age = Math.max(0, Date.now() - container.startedAt);
    const peaks = new Peaks(steadyNow() - age, peakOfProcess(this.machine.processOf(container)));
    this.starts?.add(container.id, group, peaks);
    return peaks;
  }

  private async read(container: Watched): Promise<Counters | undefined> {
    const { id, whereabouts, peaks } = container;
    if (whereabouts) {
      const memory = this.machine.cgroups?.memory(whereabouts.group);
      if (!memory) return undefined;
      peaks?.observe(memory);
      container.memory = memory;
      return this.machine.readContainer(whereabouts, memory);
    }
    const stats = await readStats(this.client, id);
    return stats && countersFromStats(stats, this.machine.devices);
  }
}
