import type { Hold } from "../../allocation/loop/types.js";
import { Random } from "../../base/random.js";
import { CPU_WEIGHT } from "../../cluster/limits.js";
import type { Clock } from "./clock.js";
import { Disk, DiskUser } from "./disk.js";
import type { Machine, SceneService } from "./scene.js";
import { Group, Scheduler, Thread } from "./scheduler.js";

export type Setting = Omit<Hold, "victim">;

/** Milliseconds and amounts since the start. */
export type Counters = { running: number; cpuWaiting: number; diskWaiting: number; bytes: number; operations: number };

export class Host {
  readonly tasks: Task[] = [];
  readonly scheduler: Scheduler;
  readonly disk: Disk;

  constructor(
    readonly clock: Clock,
    readonly machine: Machine,
    random: Random,
  ) {
    this.scheduler = new Scheduler(clock, machine, new Random(random.below(2 ** 32)));
    this.disk = new Disk(clock, machine.disk, random);
  }
}

/** A container. Its threads take work from one queue, first come first served. */
export class Task {
  readonly id: string;
  readonly disk: DiskUser;
  private readonly group: Group;
  private readonly resting: Thread[];
  private readonly queue: { work: number; onDone: () => void }[] = [];

  constructor(
    readonly service: SceneService,
    private readonly host: Host,
  ) {
    this.id = String(host.tasks.push(this));
    this.disk = new DiskUser(host.clock, host.disk);
    this.group = new Group(host.machine.cpus);
    this.resting = Array.from({ length: service.threads }, () => new Thread(this.group));
  }

  get counters(): Counters {
    const { running, waiting: cpuWaiting } = this.host.scheduler.timesOf(this.group);
    const { waiting: diskWaiting, bytes, operations } = this.disk;
    return { running, cpuWaiting, diskWaiting, bytes, operations };
  }

  compute(work: number, onDone: () => void): void {
    const thread = this.resting.pop();
    if (thread) this.give(thread, work, onDone);
    else this.queue.push({ work, onDone });
  }

  set({ idle, cpuWeight: weight = CPU_WEIGHT.usual, cpus, writeBps, writeIops }: Setting): void {
    this.disk.limits = { bytesPerSecond: writeBps, operationsPerSecond: writeIops };
    const { machine, scheduler } = this.host;
    const settings = { weight, isIdleClass: idle === true, firstCpu: machine.cpus - (cpus ?? machine.cpus) };
    const was = this.group.settings;
    if (was.weight !== weight || was.isIdleClass !== settings.isIdleClass || was.firstCpu !== settings.firstCpu)
      scheduler.configure(this.group, settings);
  }

  private give(thread: Thread, work: number, onDone: () => void): void {
    this.host.scheduler.run(thread, work, () => {
      const next = this.queue.shift();
      if (next) this.give(thread, next.work, next.onDone);
      else this.resting.push(thread);
      onDone();
    });
  }
}

export function difference(after: Counters, before: Counters): Counters {
  return {
    running: after.running - before.running,
    cpuWaiting: Math.max(0, after.cpuWaiting - before.cpuWaiting),
    diskWaiting: after.diskWaiting - before.diskWaiting,
    bytes: after.bytes - before.bytes,
    operations: after.operations - before.operations,
  };
}
