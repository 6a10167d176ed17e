import type { Random } from "../../base/random.js";
import type { Clock } from "./clock.js";
import { Entity, RunQueue } from "./run-queue.js";
import type { Machine } from "./scene.js";

/** The kernel's weight for the idle class is 3, where a usual group has 1,024. */
const IDLE_WEIGHT = (3 * 100) / 1024;
const ROUNDING = 1e-7;

/** Its cpuset runs from `firstCpu` to the last. */
export type CpuSettings = { weight: number; isIdleClass: boolean; firstCpu: number };

/** A cgroup, as the CPU scheduler sees it. */
export class Group {
  settings: CpuSettings = { weight: 100, isIdleClass: false, firstCpu: 0 };
  /** Milliseconds, summed over its threads. */
  ran = 0;
  /** Milliseconds in which its threads ran or were ready to, as of `since`. */
  active = 0;
  since = 0;
  runnable = 0;
  /** One a CPU. */
  readonly entities: Entity<Thread>[];

  constructor(cpus: number) {
    this.entities = Array.from({ length: cpus }, () => new Entity());
  }

  mayUse(cpu: number): boolean {
    return cpu >= this.settings.firstCpu;
  }
}

export class Thread {
  /** Where it is, or last was. */
  cpu = 0;
  left = 0;
  isRunnable = false;
  onDone: (() => void) | undefined;

  constructor(readonly group: Group) {}
}

class Cpu extends RunQueue<Thread> {
  since = 0;
  /** When its next timer is due. Others that are still in the clock do nothing. */
  dueAt = Infinity;
  index = 0;
}

/** A node's CPUs: where a thread wakes, when slices end, and how work moves to a CPU with less. */
export class Scheduler {
  private readonly cpus: Cpu[];
  private readonly timers: (() => void)[];
  private wakings = 0;

  constructor(
    private readonly clock: Clock,
    private readonly machine: Machine,
    private readonly random: Random,
  ) {
    this.cpus = Array.from({ length: machine.cpus }, (_, index) => Object.assign(new Cpu(machine.slice), { index }));
    this.timers = this.cpus.map((cpu) => () => this.onTimer(cpu));
  }

  /** A thread that is given more from within its `onDone` goes on without sleeping. */
  run(thread: Thread, work: number, onDone: () => void): void {
    thread.left = work;
    thread.onDone = onDone;
    if (thread.isRunnable) return;
    this.count(thread, true);
    const best = this.cpuFor(thread);
    const stays =
      best.entities.length === 0 && thread.group.mayUse(thread.cpu) && this.random.next() < this.machine.overlooks;
    const cpu = stays ? this.cpus[thread.cpu]! : best;
    if (cpu.entities.length === 0) thread.left += this.machine.wakeCost;
    this.enqueue(thread, cpu);
  }

  configure(group: Group, settings: CpuSettings): void {
    group.settings = settings;
    for (const cpu of this.cpus) {
      const entity = group.entities[cpu.index]!;
      if (entity.threads.length === 0) continue;
      this.account(cpu);
      if (group.mayUse(cpu.index)) this.weigh(cpu, group);
      else for (const thread of entity.threads.slice()) this.move(thread, this.cpuFor(thread));
      this.dispatch(cpu);
    }
    for (const cpu of this.cpus) if (!cpu.current) this.dispatch(cpu);
  }

  /** Milliseconds so far, summed over the group's threads. */
  timesOf(group: Group): { running: number; waiting: number } {
    for (const cpu of this.cpus) this.account(cpu);
    const active = group.active + group.runnable * (this.clock.now - group.since);
    return { running: group.ran, waiting: Math.max(0, active - group.ran) };
  }

  private count(thread: Thread, isRunnable: boolean): void {
    const { group } = thread;
    group.active += group.runnable * (this.clock.now - group.since);
    group.since = this.clock.now;
    group.runnable += isRunnable ? 1 : -1;
    thread.isRunnable = isRunnable;
  }

  /** An empty CPU, or one with only the idle class, or else the lighter of its own and one other. */
  private cpuFor({ group, cpu: last }: Thread): Cpu {
    const { cpus } = this;
    const other = this.wakings++ % cpus.length;
    let best = cpus[last]!;
    let least = Infinity;
    for (let step = 0; step < cpus.length; step++) {
      const cpu = cpus[(last + step) % cpus.length]!;
      if (!group.mayUse(cpu.index)) continue;
      if (cpu.entities.length === 0) return cpu;
      const isFree = !group.settings.isIdleClass && cpu.runsOnlyIdleClass;
      const cost = isFree ? 0 : cpu.load;
      if (cost >= least || !(isFree || least === Infinity || cpu.index === other)) continue;
      best = cpu;
      least = cost;
    }
    return best;
  }

  /** A group's weight is divided among the CPUs by where its threads are. */
  private weigh(cpu: Cpu, { settings, entities, runnable }: Group): void {
    const entity = entities[cpu.index]!;
    entity.isIdleClass = settings.isIdleClass;
    const weight = settings.isIdleClass ? IDLE_WEIGHT : settings.weight;
    cpu.reweigh(entity, Math.max(IDLE_WEIGHT / 2, (weight * entity.threads.length) / runnable));
  }

  private enqueue(thread: Thread, cpu: Cpu): void {
    this.account(cpu);
    const { current } = cpu;
    const { slice, tick } = this.machine;
    // Alone on a CPU, a thread needs no timer, but its slices have been going by.
    if (current && !this.isShared(cpu)) current.used %= Math.max(slice, tick);
    const entity = thread.group.entities[cpu.index]!;
    thread.cpu = cpu.index;
    entity.threads.push(thread);
    this.weigh(cpu, thread.group);
    if (entity.threads.length === 1) cpu.add(entity);
    const hasExpired = current !== undefined && current.used >= slice;
    if (hasExpired) this.endSlice(cpu);
    if (cpu.current ? cpu.preempts(entity) : current?.isIdleClass && !entity.isIdleClass) cpu.current = entity;
    this.dispatch(cpu);
  }

  private dequeue(thread: Thread): void {
    const cpu = this.cpus[thread.cpu]!;
    this.account(cpu);
    const entity = thread.group.entities[cpu.index]!;
    entity.threads.splice(entity.threads.indexOf(thread), 1);
    if (entity.threads.length === 0) cpu.remove(entity);
  }

  private move(thread: Thread, to: Cpu): void {
    this.dequeue(thread);
    this.enqueue(thread, to);
  }

  private isShared({ entities, current }: Cpu): boolean {
    return entities.length > 1 || current!.threads.length > 1;
  }

  private account(cpu: Cpu): void {
    const elapsed = this.clock.now - cpu.since;
    const { current } = cpu;
    cpu.since = this.clock.now;
    if (!current) return;
    const thread = current.threads[0]!;
    thread.left -= elapsed;
    thread.group.ran += elapsed;
    current.used += elapsed;
    current.virtualTime += elapsed / current.weight;
  }

  private endSlice(cpu: Cpu): void {
    const entity = cpu.current!;
    entity.used = 0;
    if (entity.threads.length > 1) entity.threads.push(entity.threads.shift()!);
    this.weigh(cpu, entity.threads[0]!.group);
    cpu.current = undefined;
  }

  private onTimer(cpu: Cpu): void {
    if (this.clock.now < cpu.dueAt - ROUNDING) return;
    cpu.dueAt = Infinity;
    this.account(cpu);
    const thread = cpu.current?.threads[0];
    if (!thread) return;
    const isDone = thread.left <= ROUNDING;
    if (isDone) this.finish(thread);
    else if (cpu.current!.used >= this.machine.slice - ROUNDING && this.isShared(cpu)) {
      this.endSlice(cpu);
      cpu.current = cpu.pick();
      for (const other of this.cpus) if (other !== cpu) this.pull(other, cpu);
    }
    this.dispatch(cpu);
  }

  private finish(thread: Thread): void {
    const onDone = thread.onDone!;
    thread.onDone = undefined;
    onDone();
    if (thread.onDone) return;
    this.count(thread, false);
    this.dequeue(thread);
  }

  /** Moves one waiting thread, if that evens the two CPUs' weights out. */
  private pull(to: Cpu, from: Cpu): boolean {
    const excess = to.entities.length === 0 ? Infinity : from.load - to.load;
    for (const entity of from.entities) {
      const thread = entity.threads[entity === from.current ? 1 : 0];
      if (!thread?.group.mayUse(to.index) || entity.weight / entity.threads.length > excess / 1.5) continue;
      this.move(thread, to);
      return true;
    }
    return false;
  }

  /** Chooses who runs, if nobody does, and sets the timer for the end of its work or its slice. */
  private dispatch(cpu: Cpu): void {
    if (cpu.entities.length === 0) {
      for (const other of this.cpus) if (other.current && this.pull(cpu, other)) return;
      return;
    }
    const current = (cpu.current ??= cpu.pick())!;
    const { now } = this.clock;
    const { slice, tick } = this.machine;
    let dueAt = cpu.since + current.threads[0]!.left;
    if (this.isShared(cpu)) {
      const expiry = Math.max(now, cpu.since + slice - current.used);
      dueAt = Math.min(dueAt, tick > 0 ? Math.ceil(expiry / tick) * tick : expiry);
    }
    if (dueAt >= cpu.dueAt) return;
    cpu.dueAt = Math.max(now, dueAt);
    this.clock.after(cpu.dueAt - now, this.timers[cpu.index]!);
  }
}
