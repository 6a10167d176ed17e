import { blend, nextHabit } from "./smoothing.js";
import type { Correction, Hold, Reading, Tick } from "./types.js";

/**
 * A database waits for its disk even when it is alone. So a target bounds what it waits beyond its usual, and both are
 * kept as a delay: the logarithm of (waiting + running) / running. Times are in seconds.
 */

const MIB = 1024 ** 2;
const LEAST_WAITING = 0.01;
const LEAST_SCATTER = 0.12;
/** A task that uses less of both is no aggressor. */
const HEAVY = { bytes: 4 * MIB, operations: 200 };
/** What a task keeps, whatever its victim waits: a share of the rate that it had, and these rates. */
const FLOOR = { share: 0.2, protectedShare: 0.5, bytes: 2 * MIB, operations: 100 };
/** How long a queue takes to drain after a cut. */
const SETTLING = 0.5;
/** A rate climbs quickly to this part of the one that last hurt, and carefully from there. */
const KNEE = 0.8;
const LINGER = 3;
const SPARED_FOR = 60;

type Use = { bytes: number; operations: number };

/** `share` and `ceiling` are parts of `from`, the use that the task had. */
type Cap = {
  victim: string;
  delayBefore: number;
  from: Use;
  share: number;
  ceiling: number;
  cutAt: number;
  neededAt: number;
};

type TaskMemory = {
  running: number;
  waiting: number;
  usualDelay?: number;
  scatter: number;
  missingSince?: number;
  habit?: Use;
  heavySince?: number;
  cap?: Cap;
  sparedUntil: number;
};

export type DiskMemory = Map<string, TaskMemory>;

type Task = { reading: Reading; memory: TaskMemory; use: Use };

const delayOf = ({ memory }: Task, waiting = memory.waiting): number =>
  Math.log1p(waiting / Math.max(memory.running, 0.001));
const floorOf = ({ reading }: Task): number => (reading.target === undefined ? FLOOR.share : FLOOR.protectedShare);
const exceeds = (use: Use, other: Use, times: number): boolean =>
  use.bytes > times * other.bytes || use.operations > times * other.operations;
const shareDisk = ({ disks: a }: Reading, { disks: b }: Reading): boolean =>
  !a || !b || a.some((disk) => b.includes(disk));

function ratesOf({ from, share }: Cap): Use {
  return {
    bytes: Math.round(Math.max(FLOOR.bytes, share * from.bytes)),
    operations: Math.round(Math.max(FLOOR.operations, share * from.operations)),
  };
}

function observe(all: DiskMemory, reading: Reading, seconds: number, now: number): Task {
  let memory = all.get(reading.id);
  if (!memory) all.set(reading.id, (memory = { running: 0, waiting: 0, scatter: 0, sparedUntil: 0 }));
  const use = { bytes: reading.readBps + reading.writeBps, operations: reading.readIops + reading.writeIops };
  const task = { reading, memory, use };
  let isHeavy = exceeds(use, HEAVY, 1);
  if (reading.target !== undefined && reading.diskWaiting !== undefined) {
    memory.running = blend(memory.running, reading.running, seconds, 0.25);
    memory.waiting = blend(memory.waiting, reading.diskWaiting, seconds, 0.25);
    memory.habit = {
      bytes: nextHabit(memory.habit?.bytes, use.bytes, seconds),
      operations: nextHabit(memory.habit?.operations, use.operations, seconds),
    };
    isHeavy &&= exceeds(use, memory.habit, 3);
    const allowed =
      (memory.usualDelay ?? 0) + 2 * Math.max(LEAST_SCATTER, memory.scatter) - Math.log1p(-reading.target);
    // The average lags, and alone would call for a second cut after a first that was enough.
    const waiting = Math.min(memory.waiting, reading.diskWaiting);
    const misses = waiting >= LEAST_WAITING && delayOf(task, waiting) > allowed;
    memory.missingSince = misses ? (memory.missingSince ?? now) : undefined;
  } else memory.missingSince = undefined;
  if (reading.target !== undefined && reading.diskWaiting === undefined) isHeavy = false;
  memory.heavySince = isHeavy ? (memory.heavySince ?? now) : undefined;
  return task;
}

/** What a task waits with no aggressor at large is its own doing. */
function learnUsual(task: Task, hasAggressor: boolean, seconds: number, now: number): void {
  const { memory } = task;
  if (task.reading.diskWaiting === undefined || memory.waiting + memory.running < LEAST_WAITING) return;
  const [delay, usual] = [delayOf(task), memory.usualDelay];
  // At the start of a miss, the aggressor may not have been seen yet.
  const isOwn = !hasAggressor && now - (memory.missingSince ?? -Infinity) >= 1;
  if (!isOwn && delay >= (usual ?? 0)) return;
  memory.usualDelay = blend(usual ?? delay, delay, seconds, 3);
  if (isOwn) memory.scatter = blend(memory.scatter, Math.abs(delay - memory.usualDelay), seconds, 5);
}

function cut(task: Task, victim: Task, now: number): void {
  const { memory, use } = task;
  const { cap } = memory;
  if (!cap) {
    const start = { share: 0.5, ceiling: 1, cutAt: now, neededAt: now };
    memory.cap = { victim: victim.reading.service, delayBefore: delayOf(victim), from: use, ...start };
  } else if (cap.share > floorOf(task)) {
    if (now - cap.cutAt < SETTLING) return;
    if (now - cap.cutAt > 3 * SETTLING) cap.ceiling = cap.share;
    Object.assign(cap, { victim: victim.reading.service, share: Math.max(floorOf(task), cap.share / 2), cutAt: now });
  } else if (now - Math.max(cap.cutAt, victim.memory.missingSince ?? now) >= 2 * SETTLING) {
    // What the victim still waits is not this task's doing. If that is all of it, the cap is of no use.
    victim.memory.usualDelay = delayOf(victim);
    cap.ceiling = 1;
    if (delayOf(victim) < 0.8 * cap.delayBefore) return;
    memory.cap = undefined;
    memory.sparedUntil = now + SPARED_FOR;
  }
}

function loosen(cap: Cap, seconds: number, now: number): void {
  const calmFor = now - cap.cutAt;
  if (calmFor < SETTLING) return;
  const knee = KNEE * cap.ceiling;
  if (cap.share < knee) cap.share = Math.min(knee, cap.share * 1.8 ** seconds);
  else cap.share *= (1 + 0.004 * Math.min(calmFor, 50)) ** seconds;
}

/** Caps the bytes and operations of whoever fills a victim's disk, and raises the caps while the victim is content. */
export function correctDisks(all: DiskMemory, readings: readonly Reading[], tick: Tick, now: number): Correction {
  const tasks = readings.map((reading) => observe(all, reading, tick.seconds, now));
  const guarded = tasks.filter(({ reading }) => reading.target !== undefined);
  const heavy = tasks.filter(({ memory }) => memory.cap ?? memory.heavySince !== undefined);
  const blamed = new Map<Task, Task>();
  for (const victim of guarded) {
    const beside = heavy.filter(
      ({ reading, memory, use }) =>
        reading.service !== victim.reading.service &&
        shareDisk(reading, victim.reading) &&
        (memory.cap ?? exceeds(use, victim.use, 2)),
    );
    learnUsual(victim, beside.length > 0, tick.seconds, now);
    if (victim.memory.missingSince === undefined) continue;
    for (const task of beside)
      if (!beside.some(({ use }) => use.bytes > 4 * task.use.bytes && use.operations > task.use.operations))
        blamed.set(task, victim);
  }

  const holds = new Map<string, Hold>();
  for (const task of heavy) {
    const { reading, memory, use } = task;
    const victim = blamed.get(task);
    // Its first heavy tick shows only a part of its rate, and the cap is a share of that rate.
    const isKnown = memory.cap ?? memory.heavySince! < now;
    if (victim && isKnown && now >= memory.sparedUntil) cut(task, victim, now);
    else if (memory.cap) loosen(memory.cap, tick.seconds, now);
    const { cap } = memory;
    if (!cap) continue;
    const rates = ratesOf(cap);
    const isWanted = guarded.some((each) => each !== task && each.use.operations + (each.reading.diskWaiting ?? 0) > 0);
    if (isWanted && exceeds(use, rates, 0.6)) cap.neededAt = now;
    if (reading.exempt || now - cap.neededAt > LINGER) memory.cap = undefined;
    else {
      const { bytes, operations } = rates;
      const limits = { readBps: bytes, writeBps: bytes, readIops: operations, writeIops: operations };
      holds.set(reading.id, { ...limits, victim: cap.victim });
    }
  }
  return { holds, isMissing: guarded.some(({ memory }) => memory.missingSince !== undefined) };
}
