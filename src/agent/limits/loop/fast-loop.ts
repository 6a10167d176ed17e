import { availableParallelism } from "node:os";
import { correct, newLoopState } from "../../../allocation/loop/rule.js";
import { type Reading, TICK } from "../../../allocation/loop/types.js";
import { indexBy } from "../../../base/collections.js";
import { messageOf } from "../../../base/errors.js";
import type { Log } from "../../../base/log.js";
import { SECOND } from "../../../base/units.js";
import type { Limits } from "../../../cluster/limits.js";
import type { DockerClient } from "../../../docker/client.js";
import type { TaskContainer } from "../../../docker/local-limits.js";
import { type Enforcement, MOST_STATUSES, type Orders } from "../../../protocol/limits.js";
import { steadyNow } from "../../counters.js";
import { countCpus } from "../../kernel-files.js";
import type { Machine } from "../../machine.js";
import { nodeCpus, startDiskCounters } from "../kernel-controls.js";
import type { Place } from "../task-controls.js";
import { HealthWatch } from "./health.js";
import { Holder, type Wanted } from "./holder.js";
import { settingsOf } from "./knobs.js";
import { Meter } from "./meter.js";
import { NodeGate } from "./node-gate.js";
import { readTasks, type Subject } from "./readings.js";
import type { UndoLog } from "./undo-log.js";

/** Tasks are read at each tick for this long after a CPU or a disk was busy, or a protected task came. */
const ALERT_FOR = 3 * SECOND;
/** On a quiet node they are read this often, for the rule to learn their habits. */
const SURVEY_EVERY = 10 * SECOND;
/** An enforcer that has not called for this long is stuck, and could not let targets lapse. */
const ORDERS_LAST = 30 * SECOND;
/** The share of a core that ticks may take. Beyond that they come more rarely, but at least twice a second. */
const BUDGET = 0.012;
const LOOKS = { aTick: 8, mostTasks: 4 };

const OUT_OF_SIGHT = "the node's cgroups are out of sight. In a container, mount them and set agent.hostRoot";
const BLIND =
  "the tasks' waiting cannot be read. In a container, mount the node's /proc under agent.hostRoot; otherwise start the kernel with psi=1";

/** `place` is absent where the task's cgroup is out of sight. */
export type LoopTask = TaskContainer & { place?: Place };

type Task = Subject & { taskId: string; place: Place; fixed: Limits; isExempt: boolean; health?: HealthWatch };
type Means = { client: DockerClient; machine: Machine; undo: UndoLog; log: Log };

/** Runs the rule of allocation/loop on this node's tasks, for as long as one of them has a target. */
export class FastLoop {
  private tasks = new Map<string, Task>();
  private state = newLoopState();
  private readonly holder: Holder;
  private readonly gate: NodeGate;
  private readonly heldSince = new Map<string, { at: number; victim: string }>();
  private timer: NodeJS.Timeout | undefined;
  private lookTimer: NodeJS.Timeout | undefined;
  private readonly at = { ordered: 0, read: 0, surveyed: 0, cpuBusy: 0, diskBusy: 0 };
  private cpus = 1;
  /** Milliseconds of CPU that a tick takes. */
  private cost = 0;
  private fault: string | undefined;

  constructor(private readonly means: Means) {
    this.holder = new Holder(means.undo);
    this.gate = new NodeGate(means.machine.proc);
  }

  get status(): NonNullable<Enforcement["loop"]> {
    const now = steadyNow();
    const holds = [...this.holder.shown()].flatMap(([id, shown]) => {
      const [task, since] = [this.tasks.get(id), this.heldSince.get(id)];
      if (!task || !since) return [];
      return {
        ...shown,
        taskId: task.taskId,
        service: task.service,
        victim: since.victim,
        age: Math.round(now - since.at),
      };
    });
    const guarded = [...this.tasks.values()].filter(({ target }) => target !== undefined);
    const isBlind = guarded.length > 0 && guarded.every(({ meter }) => meter.isBlind);
    const fault = this.fault ?? this.holder.fault ?? (isBlind ? BLIND : undefined);
    return { holds: holds.slice(0, MOST_STATUSES), ...(fault !== undefined && { fault: fault.slice(0, 500) }) };
  }

  /** Whether a setting could not be taken back yet. */
  get isHolding(): boolean {
    return !this.holder.isEmpty;
  }

  /** Takes the latest orders and the node's tasks. When it returns, nothing is held that they no longer allow. */
  follow(orders: Orders, containers: readonly LoopTask[]): void {
    const [ordered, neighbours] = [indexBy(orders.services, serviceOf), indexBy(orders.neighbours ?? [], serviceOf)];
    const guarded = containers.filter(({ service }) => ordered.get(service)?.target !== undefined);
    if (!guarded.some(({ place }) => place)) return this.stop(guarded.length > 0 ? OUT_OF_SIGHT : undefined);
    const now = (this.at.ordered = steadyNow());
    if (guarded.some(({ id, place }) => place && this.tasks.get(id)?.target === undefined))
      this.at.cpuBusy = this.at.diskBusy = now;
    const before = this.tasks;
    this.tasks = new Map();
    for (const { place, ...container } of containers) {
      if (!place) continue;
      const task = before.get(container.id) ?? this.meet(container, place);
      const [own, neighbour] = [ordered.get(task.service), neighbours.get(task.service)];
      task.target = own?.target;
      task.fixed = own?.fixed ?? {};
      task.reserved = neighbour?.reserved;
      task.isExempt = neighbour?.exempt ?? false;
      this.tasks.set(task.id, task);
    }
    this.attempt(() => {
      this.means.undo.arm();
      this.holder.verify();
      this.apply(now);
      this.start(now);
    });
  }

  /** Takes every hold back. */
  stop(fault?: string): void {
    clearTimeout(this.timer);
    clearTimeout(this.lookTimer);
    this.holder.set([]);
    if (this.holder.isEmpty) this.means.undo.disarm();
    this.means.machine.files.close();
    this.heldSince.clear();
    [this.timer, this.tasks, this.state, this.fault] = [undefined, new Map(), newLoopState(), fault];
  }

  private meet(container: TaskContainer, place: Place): Task {
    const { client, machine, log } = this.means;
    startDiskCounters(place.cgroups, place.group, place.disks);
    const meter = new Meter(place, machine.devices);
    meter.running(steadyNow() / SECOND);
    const health = place.hasHealthCheck ? new HealthWatch(client, container, log) : undefined;
    return { ...container, place, meter, health, fixed: {}, isExempt: false, target: undefined, hold: undefined };
  }

  private start(now: number): void {
    if (this.timer) return;
    const { cgroups, files } = this.means.machine;
    const quota = cgroups!.nested ? cgroups!.limits("").cpu : Infinity;
    this.cpus = Math.min(quota, countCpus(nodeCpus(cgroups!)) ?? availableParallelism());
    files.keep();
    [this.at.read, this.fault] = [now, undefined];
    this.schedule(TICK * SECOND);
  }

  private schedule(pause: number): void {
    this.timer = setTimeout(() => this.attempt(() => this.tick()), pause).unref();
  }

  /** After any fault nothing stays held, and the enforcer's next pass starts afresh. */
  private attempt(work: () => void): void {
    try {
      work();
    } catch (error) {
      this.stop(messageOf(error));
    }
  }

  private tick(): void {
    const { at } = this;
    const now = steadyNow();
    if (now - at.ordered > ORDERS_LAST) return this.stop("Docker does not answer, so nothing is held");
    const busy = this.gate.look(now);
    if (busy.cpu) at.cpuBusy = now;
    if (busy.disk) at.diskBusy = now;
    const isSurvey = now - at.surveyed >= SURVEY_EVERY;
    if (isSurvey) at.surveyed = now;
    const isAlert = now - Math.max(at.cpuBusy, at.diskBusy) < ALERT_FOR || this.heldSince.size > 0;
    if (!isAlert && !isSurvey) return this.schedule(TICK * SECOND);

    const before = process.cpuUsage();
    const readings = this.correct(now, isSurvey);
    const { user, system } = process.cpuUsage(before);
    this.cost += ((user + system) / 1000 - this.cost) / 8;
    const pause = Math.min(SECOND / 2, Math.max(TICK * SECOND, this.cost / BUDGET));
    this.lookAtDiskUsers(now - at.diskBusy < ALERT_FOR || this.capsDisks ? readings : [], pause);
    this.schedule(pause);
  }

  private get capsDisks(): boolean {
    return [...this.heldSince.keys()].some((id) => this.tasks.get(id)?.hold?.writeBps !== undefined);
  }

  private correct(now: number, isSurvey: boolean): Reading[] {
    const { at, tasks } = this;
    const seconds = (now - at.read) / SECOND;
    const withDisks = isSurvey || now - at.diskBusy < ALERT_FOR || this.capsDisks;
    at.read = now;
    for (const task of tasks.values()) task.exempt = task.isExempt || task.health?.isSpared(now) === true;
    const readings = readTasks(tasks.values(), now / SECOND, seconds, withDisks);
    const { holds } = correct(this.state, readings, { cpus: this.cpus, seconds });
    for (const task of tasks.values()) task.hold = holds.get(task.id);
    this.apply(now);
    if (isSurvey) this.means.machine.files.sweep();
    return readings;
  }

  private apply(now: number): void {
    const wanted: Wanted[] = [];
    for (const id of this.heldSince.keys()) if (!this.tasks.get(id)?.hold) this.heldSince.delete(id);
    for (const { id, service, hold, place, meter, fixed, isExempt, health } of this.tasks.values()) {
      if (!hold) continue;
      this.heldSince.set(id, { at: this.heldSince.get(id)?.at ?? now, victim: hold.victim });
      if (hold.victim !== service && (isExempt || health?.allowsHold(now) === false)) continue;
      const disks = place.disks.filter((disk) => meter.disks.includes(disk));
      for (const setting of settingsOf(hold, place, disks, fixed)) wanted.push({ ...setting, id });
    }
    this.holder.set(wanted);
  }

  /** Until the next tick, at uneven times, so that work on a timer is not always hit or always missed. */
  private lookAtDiskUsers(readings: readonly Reading[], pause: number): void {
    clearTimeout(this.lookTimer);
    const meters = readings
      .filter(
        ({ target, readIops, writeIops, diskWaiting = 0 }) =>
          target !== undefined && readIops + writeIops + diskWaiting > 0,
      )
      .sort((a, b) => b.readIops + b.writeIops - a.readIops - a.writeIops)
      .slice(0, LOOKS.mostTasks)
      .map(({ id }) => this.tasks.get(id)!.meter)
      .filter((meter) => meter.needsLooks);
    const later = (): void => {
      this.lookTimer = setTimeout(look, ((0.5 + Math.random()) * pause) / LOOKS.aTick).unref();
    };
    const look = (): void => {
      for (const meter of meters) meter.look();
      later();
    };
    if (meters.length > 0) later();
  }
}

const serviceOf = ({ service }: { service: string }): string => service;
