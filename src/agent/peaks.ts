import { MINUTE, SECOND } from "../base/units.js";
import type { Cgroups } from "./cgroups.js";
import { steadyNow } from "./counters.js";
import { field, readKernelFile } from "./kernel-files.js";
import { EMPTY, type MemoryReading, peakBetween } from "./memory-reading.js";

/** For how long a new container is read between samples. */
export const START_UP = 2 * MINUTE;
/** It is read after each fortieth of its age, which makes about 200 readings in all. */
const PACE = { least: 50, ofAge: 1 / 40 };
/** A container that is first read later than this may have had its peak already. */
const IN_TIME = SECOND;
/** In this time, little cache can grow and few pages can be faulted in again and again. */
const BRIEF = SECOND;

/** Follows the most memory that one container has held. */
export class Peaks {
  /** The most in its start-up. If that was not watched, the most in its life before the first reading. */
  startPeak = 0;
  watched = false;
  private sinceTaken = 0;
  private lastAge = 0;
  private last: MemoryReading | undefined;

  /** `known` is a peak that it is known to have had. */
  constructor(
    readonly startedAt: number,
    private readonly known = 0,
  ) {}

  observe(reading: MemoryReading): void {
    const [age, isFirst] = [steadyNow() - this.startedAt, this.last === undefined];
    const isBrief = age <= START_UP && age - this.lastAge <= BRIEF;
    const peak = Math.max(peakBetween(this.last ?? EMPTY, reading, isBrief), isFirst ? this.known : 0);
    if (isFirst) this.watched = age <= IN_TIME;
    if (isFirst || age <= START_UP) this.startPeak = Math.max(this.startPeak, peak);
    // What an old container held before the first reading belongs to no interval.
    this.sinceTaken = Math.max(this.sinceTaken, isFirst && age > START_UP ? reading.held : peak);
    [this.last, this.lastAge] = [reading, age];
  }

  /** The most since the last call. */
  take(): number {
    const peak = this.sinceTaken;
    this.sinceTaken = 0;
    return peak;
  }
}

/** The most that a process has had of its own, which cache cannot hide. `process` is its /proc/PID. */
export function peakOfProcess(process: string | undefined): number {
  const status = process === undefined ? undefined : readKernelFile(`${process}/status`);
  const [most, files] = [field(status, "VmHWM:"), field(status, "RssFile:")];
  return most === undefined || files === undefined ? 0 : Math.max(0, most - files) * 1024;
}

type Starting = { group: string; peaks: Peaks; due: number };

/** Reads containers often while they start, since a peak then is short, and the cache that follows hides it. */
export class StartWatcher {
  readonly starting = new Map<string, Starting>();
  private timer: NodeJS.Timeout | undefined;

  constructor(private readonly cgroups: Cgroups) {}

  add(id: string, group: string, peaks = new Peaks(steadyNow())): void {
    if (this.starting.has(id) || steadyNow() - peaks.startedAt > START_UP) return;
    this.starting.set(id, { group, peaks, due: 0 });
    this.readDue();
  }

  close(): void {
    clearTimeout(this.timer);
    this.starting.clear();
  }

  private readDue(): void {
    clearTimeout(this.timer);
    const now = steadyNow();
    let next = Infinity;
    for (const [id, container] of this.starting) {
      const age = now - container.peaks.startedAt;
      const pause = Math.max(PACE.least, age * PACE.ofAge);
      // Those that are nearly due share this waking.
      if (container.due <= now + pause / 2) {
        const reading = this.cgroups.memory(container.group);
        if (reading) container.peaks.observe(reading);
        container.due = now + pause;
        // A new group may not have its controllers yet.
        if (age > (reading ? START_UP : IN_TIME)) this.starting.delete(id);
      }
      next = Math.min(next, container.due);
    }
    if (this.starting.size > 0) this.timer = setTimeout(() => this.readDue(), next - now).unref();
  }
}
