import { sum } from "../../base/collections.js";
import { CPU_WEIGHT } from "../../cluster/limits.js";
import { blend } from "./smoothing.js";
import type { Correction, Hold, Reading, Tick } from "./types.js";

/** Times are in seconds, and use is in cores. */

const SMOOTHING = 0.3;
/** Less waiting than this is what any wake-up costs. */
const LEAST_WAITING = 0.005;
/** A task that is runnable for this much of the time takes whatever it is given. */
const HUNGRY = 0.75;
const LEAST_HEAVY = 0.25;
/** Docker and swarmopt have the usual weight, so beside the most they still get a twentieth of a CPU. */
const MOST_WEIGHT = 2000;
const MOST_WEIGHT_WHEN_SHORT = 300;
/** What a service in the idle class must still get. Below that, it is let go for a while. */
const FLOOR = 0.1;
const SPARED_FOR = 5;
/** How long a hold outlasts the contention. It doubles for a task that keeps coming back. */
const LINGER = { least: 5, most: 40, forgottenAfter: 60 };
const CPUSET = { after: 2, trial: 1, lasts: 20, rests: 60 };

type TaskMemory = {
  running: number;
  waiting: number;
  weight: number;
  /** Set while it is in the idle class. `gets` is its use over about a second. */
  held?: { victim: string; neededAt: number; gets: number };
  linger: number;
  releasedAt: number;
  sparedUntil: number;
};

export type CpuMemory = {
  tasks: Map<string, TaskMemory>;
  contendedAt: number;
  /** Since when a victim has waited far too long although its aggressors are in the idle class. */
  failingSince?: number;
  cpuset?: { cpus: number; since: number; waitingBefore: number; isProven: boolean };
  cpusetRestsUntil: number;
};

type Task = { reading: Reading; memory: TaskMemory };
type Scene = Tick & { now: number; tasks: Task[]; services: Map<string, { running: number; tasks: number }> };

export function newCpuMemory(): CpuMemory {
  return { tasks: new Map(), contendedAt: -Infinity, cpusetRestsUntil: 0 };
}

const isProtected = ({ reading }: Task): boolean => reading.target !== undefined;
const demandOf = ({ memory }: Task): number => memory.running + memory.waiting;
const shareOf = (task: Task): number => task.memory.waiting / (demandOf(task) || 1);
const useOf = ({ services }: Scene, { reading }: Task): number => services.get(reading.service)!.running;
const misses = (task: Task): boolean =>
  task.memory.waiting >= LEAST_WAITING && shareOf(task) > (task.reading.target ?? Infinity);

function observe(all: CpuMemory, reading: Reading, seconds: number): Task {
  let memory = all.tasks.get(reading.id);
  if (!memory) {
    const unheld = { weight: CPU_WEIGHT.usual, linger: LINGER.least, releasedAt: -Infinity, sparedUntil: 0 };
    memory = { running: reading.running, waiting: reading.cpuWaiting, ...unheld };
    all.tasks.set(reading.id, memory);
  }
  memory.running = blend(memory.running, reading.running, seconds, SMOOTHING);
  memory.waiting = blend(memory.waiting, reading.cpuWaiting, seconds, SMOOTHING);
  return { reading, memory };
}

/**
 * The unprotected tasks that take most of the CPU, and more than they have reserved. A protected task is never one:
 * working off a backlog looks like a flood, and holding it back would keep the backlog there.
 */
function hogsOf(scene: Scene): Task[] {
  const candidates = scene.tasks.filter((task) => task.memory.running > 0.01 && !isProtected(task));
  const most = Math.max(0, ...candidates.map((task) => useOf(scene, task)));
  return candidates.filter(
    (task) =>
      useOf(scene, task) >= Math.max(LEAST_HEAVY, most / 3) &&
      (demandOf(task) >= HUNGRY || useOf(scene, task) >= 0.4 * scene.cpus) &&
      task.memory.running > (task.reading.reserved ?? 0),
  );
}

function hold({ reading, memory }: Task, victim: string, now: number): void {
  if (memory.held || reading.exempt || now < memory.sparedUntil) return;
  const isBack = now - memory.releasedAt < LINGER.forgottenAfter;
  memory.linger = isBack ? Math.min(LINGER.most, 2 * memory.linger) : LINGER.least;
  memory.held = { victim, neededAt: now, gets: memory.running };
}

/** Lets a task go when it has calmed down, or when it no longer gets its floor. */
function review(scene: Scene, task: Task, isNeeded: boolean): void {
  const { reading, memory } = task;
  const { held } = memory;
  if (!held) return;
  held.gets = blend(held.gets, reading.running, scene.seconds, 0.7);
  if (isNeeded && demandOf(task) >= HUNGRY / 2) held.neededAt = scene.now;
  const floor = Math.max(reading.reserved ?? 0, FLOOR / scene.services.get(reading.service)!.tasks);
  const isStarved = held.gets < floor && reading.running < floor && reading.cpuWaiting > reading.running + 0.1;
  const hasCalmed = scene.now - held.neededAt > memory.linger;
  if (isStarved) memory.sparedUntil = scene.now + SPARED_FOR;
  if (hasCalmed) memory.releasedAt = scene.now;
  if (isStarved || isProtected(task) || hasCalmed || reading.exempt) memory.held = undefined;
}

/** A weight rises with the miss and sinks slowly, so protected tasks end up ranked by their targets. */
function weigh(scene: Scene, tasks: Task[], isContended: boolean, isOver: boolean): void {
  const favoured = sum(tasks.map(({ memory }) => (memory.weight > CPU_WEIGHT.usual ? memory.running : 0)));
  // Beside a protected flood nobody is ranked high: if that one floods next, its weight starves the others and this loop.
  const hasFlood = tasks.some((task) => useOf(scene, task) > scene.cpus / 2);
  const isShort =
    hasFlood || favoured > 0.75 * scene.cpus || scene.tasks.some(({ memory }) => scene.now < memory.sparedUntil);
  for (const task of tasks) {
    const { memory } = task;
    const miss = shareOf(task) / Math.max(task.reading.target!, 0.001);
    if (isOver) memory.weight = CPU_WEIGHT.usual;
    else if (isContended && misses(task)) memory.weight *= Math.min(5, 1.5 * miss);
    else if (miss < 0.5) memory.weight = blend(memory.weight, CPU_WEIGHT.usual, scene.seconds, 20);
    memory.weight = Math.min(memory.weight, isShort ? MOST_WEIGHT_WHEN_SHORT : MOST_WEIGHT);
  }
}

/** A cpuset leaves CPUs unused, so it comes last, and stays only if it halves the victims' waiting. */
function confine(all: CpuMemory, { now, cpus }: Scene, victims: Task[], hasHeld: boolean): void {
  const running = sum(victims.map(({ memory }) => memory.running));
  const waiting = sum(victims.map(({ memory }) => memory.waiting)) / (running || 1);
  const { cpuset } = all;
  if (cpuset) {
    const isJudged = now - cpuset.since >= CPUSET.trial;
    if (isJudged && waiting <= cpuset.waitingBefore / 2) cpuset.isProven = true;
    if (isJudged && !cpuset.isProven) all.cpusetRestsUntil = now + CPUSET.rests;
    if (!hasHeld || now < all.cpusetRestsUntil || now - cpuset.since > CPUSET.lasts) all.cpuset = undefined;
    return;
  }
  const isFailing = victims.some((task) => misses(task) && shareOf(task) > Math.max(0.3, 2 * task.reading.target!));
  all.failingSince = hasHeld && isFailing ? (all.failingSince ?? now) : undefined;
  if (now - (all.failingSince ?? now) < CPUSET.after || now < all.cpusetRestsUntil || cpus < 2) return;
  const cleared = Math.min(Math.floor(cpus / 2), Math.max(1, Math.ceil(1.5 * running)));
  all.cpuset = { cpus: Math.floor(cpus) - cleared, since: now, waitingBefore: waiting, isProven: false };
  all.failingSince = undefined;
}

function sceneOf(all: CpuMemory, readings: readonly Reading[], tick: Tick, now: number): Scene {
  const tasks = readings.map((reading) => observe(all, reading, tick.seconds));
  const services: Scene["services"] = new Map();
  for (const { reading, memory } of tasks) {
    const total = services.get(reading.service) ?? { running: 0, tasks: 0 };
    services.set(reading.service, { running: total.running + memory.running, tasks: total.tasks + 1 });
  }
  return { ...tick, now, tasks, services };
}

/** Weights and the idle class first, which waste nothing, and then a cpuset. */
export function correctCpu(all: CpuMemory, readings: readonly Reading[], tick: Tick, now: number): Correction {
  const scene = sceneOf(all, readings, tick, now);
  const { tasks } = scene;
  const guarded = tasks.filter(isProtected);
  const hogs = hogsOf(scene);
  const isFull = sum(tasks.map(({ memory }) => memory.running)) >= 0.7 * tick.cpus;
  const isContended =
    guarded.some(({ memory }) => memory.running > 0.002) &&
    (isFull || hogs.some(({ memory }) => memory.waiting >= 0.05));
  if (isContended) all.contendedAt = now;

  const missing = guarded.filter(misses).sort((a, b) => b.memory.waiting - a.memory.waiting);
  if (isContended && missing[0]) for (const hog of hogs) hold(hog, missing[0].reading.service, now);
  for (const task of tasks) review(scene, task, isContended);
  weigh(scene, guarded, isContended, now - all.contendedAt > LINGER.least);
  confine(all, scene, guarded, isContended && hogs.some(({ memory }) => memory.held));

  const holds = new Map<string, Hold>();
  for (const task of tasks) {
    const { reading, memory } = task;
    const confined = all.cpuset && !isProtected(task) ? { cpus: all.cpuset.cpus } : {};
    // In steps of 100, so that a weight that sinks is not written at every tick.
    const cpuWeight = Math.round(memory.weight / CPU_WEIGHT.usual) * CPU_WEIGHT.usual;
    if (memory.held) holds.set(reading.id, { idle: true, ...confined, victim: memory.held.victim });
    else if (isProtected(task) && cpuWeight > CPU_WEIGHT.usual)
      holds.set(reading.id, { cpuWeight, victim: reading.service });
  }
  return { holds, isMissing: missing.length > 0 };
}
