import { DAY, SECOND } from "../base/units.js";
import { type Growth, GrowthTracker } from "./growth.js";

/** `steps` steps of `step` milliseconds, of which the last ends at `end`. */
export type Timeline = { end: number; step: number; steps: number };

/** What sizing goes by, in cores, bytes and milliseconds. Percentiles and means are of the busiest replica at each step. */
export type UseSummary = {
  /** For how long any replica was measured, and for how much of that only means of `docker stats`' figure are known. */
  measured: number;
  meansOnly: number;
  memory: {
    peak: number;
    peakAt: number;
    p95: number;
    /** How far its last day stands above the days before. Negative if it has fallen. */
    rise: number;
    /** The most file cache that it had in use. */
    cache: number;
  };
  cpu: {
    /** With what throttling is thought to have cut off. */
    p95: number;
    peak: number;
    /** The share of the readings in which it was held back by a limit. */
    throttled: number;
  };
  growth?: Growth;
};

/** A reading counts as held back if it met its limit in this share of the scheduler's periods. */
const THROTTLED = 0.1;
/** Throttling says that demand was higher, but not by how much, so the estimate stops at twice the use. */
const MOST_CUT_OFF = 0.5;

/** The nearest-rank 95th percentile, by selection: sorting each of thousands of services would take seconds. It reorders `values`. */
function p95Of(values: Float32Array): number {
  const wanted = Math.ceil(0.95 * values.length) - 1;
  for (let low = 0, high = values.length - 1; low < high;) {
    const pivot = values[wanted]!;
    let [left, right] = [low, high];
    while (left <= right) {
      while (values[left]! < pivot) left++;
      while (values[right]! > pivot) right--;
      if (left > right) break;
      const held = values[left]!;
      values[left++] = values[right]!;
      values[right--] = held;
    }
    if (right < wanted) low = left;
    if (wanted < left) high = right;
  }
  return values[wanted] ?? 0;
}

const UNMEASURED = -1;
const FIRST_SECONDS = 30;

function measuredIn(values: Float32Array, from = 0, to = values.length): Float32Array {
  const found = new Float32Array(Math.max(0, to - from));
  let count = 0;
  for (let index = from; index < to; index++) if (values[index]! >= 0) found[count++] = values[index]!;
  return found.subarray(0, count);
}

const meanOf = (values: Float32Array): number => values.reduce((total, value) => total + value, 0) / values.length;

/** Takes one replica's readings, oldest first. Each covers the `seconds` that ended at `at`. */
export class ReplicaUse {
  readonly growth = new GrowthTracker();
  private peakAt = NaN;
  private peak = 0;

  constructor(private readonly service: ServiceUse) {}

  /** `most` and `least` are of the memory that it held. It comes before the mean of the same time. */
  addPeak(at: number, seconds: number, most: number, least: number, cpu: number, age: number): void {
    this.peakAt = at;
    this.peak = most;
    // In a short history, the one reading that holds a start-up peak would be the 95th percentile.
    const holdsStart = age <= Math.min(2.5 * seconds, FIRST_SECONDS);
    this.service.addMemory(at, seconds, most, false, holdsStart ? least : most);
    if (cpu > this.service.cpuPeak) this.service.cpuPeak = cpu;
    this.growth.add(at, seconds, least, age);
  }

  /** `workingSet` stands in where no peak was measured. */
  addMean(at: number, seconds: number, cpu: number, workingSet: number, throttled: number): void {
    const { service } = this;
    service.addCpu(at, cpu, throttled);
    if (at === this.peakAt) {
      if (workingSet - this.peak > service.cache) service.cache = workingSet - this.peak;
      return;
    }
    service.addMemory(at, seconds, workingSet, true);
    this.growth.add(at, seconds, workingSet, NaN);
  }
}

/** Gathers a service's use as its readings pass by, in room that does not grow with its replicas. */
export class ServiceUse {
  measured = 0;
  cache = 0;
  cpuPeak = 0;
  private meansOnly = 0;
  private lastAt = -Infinity;
  private peak = 0;
  private peakAt = 0;
  private readings = 0;
  private throttledReadings = 0;
  private readonly memory: Float32Array;
  private readonly cpu: Float32Array;
  private readonly replicas: ReplicaUse[] = [];

  constructor(private readonly timeline: Timeline) {
    this.memory = new Float32Array(timeline.steps).fill(UNMEASURED);
    this.cpu = new Float32Array(timeline.steps).fill(UNMEASURED);
  }

  addReplica(): ReplicaUse {
    this.replicas.push(new ReplicaUse(this));
    return this.replicas.at(-1)!;
  }

  /** `bytes` counts for the peak, and `level` for the percentiles. */
  addMemory(at: number, seconds: number, bytes: number, isMean: boolean, level = bytes): void {
    const step = this.stepOf(at);
    if (level > this.memory[step]!) this.memory[step] = level;
    if (bytes >= this.peak) {
      this.peak = bytes;
      this.peakAt = at;
    }
    if (at <= this.lastAt) return;
    const covered = Math.min(seconds * SECOND, at - this.lastAt);
    this.measured += covered;
    if (isMean) this.meansOnly += covered;
    this.lastAt = at;
  }

  addCpu(at: number, cores: number, throttled: number): void {
    const step = this.stepOf(at);
    const demand = cores / (1 - Math.min(throttled, MOST_CUT_OFF));
    if (demand > this.cpu[step]!) this.cpu[step] = demand;
    if (cores > this.cpuPeak) this.cpuPeak = cores;
    this.readings++;
    if (throttled >= THROTTLED) this.throttledReadings++;
  }

  /** Memory must have grown for `growthSpan` milliseconds to count as growing. */
  summary(growthSpan: number): UseSummary {
    const p95 = p95Of(measuredIn(this.memory));
    // A replica that is gone says nothing of the code that runs now.
    const current = this.replicas.filter(({ growth }) => growth.lastAt >= this.lastAt - growthSpan / 2);
    const growths = current.flatMap(({ growth }) => growth.finish(growthSpan) ?? []);
    return {
      measured: this.measured,
      meansOnly: this.meansOnly,
      memory: { peak: this.peak, peakAt: this.peakAt, p95, rise: this.rise(p95), cache: this.cache },
      cpu: {
        p95: p95Of(measuredIn(this.cpu)),
        peak: this.cpuPeak,
        throttled: this.throttledReadings / (this.readings || 1),
      },
      growth: growths.sort((a, b) => b.perHour - a.perHour)[0],
    };
  }

  private stepOf(at: number): number {
    const { end, step, steps } = this.timeline;
    return steps - 1 - Math.floor((end - at) / step);
  }

  /** The mean of two views: the last day's p95 against that of all days, and its mean against that of the day before. */
  private rise(p95: number): number {
    const [end, day] = [this.stepOf(this.lastAt) + 1, Math.max(1, Math.round(DAY / this.timeline.step))];
    const dayBefore = (days: number): Float32Array =>
      measuredIn(this.memory, Math.max(0, end - (days + 1) * day), end - days * day);
    const [last, previous] = [dayBefore(0), dayBefore(1)];
    const change = previous.length > 0 ? meanOf(last) - meanOf(previous) : 0;
    return (p95Of(last) - p95 + change) / 2;
  }
}
