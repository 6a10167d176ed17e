import type { ResponseTimes } from "../cluster/application.js";

/** Each bucket is 2% wider than the one before, so a percentile is within 1%. */
const GROWTH = Math.log(1.02);
const SHORTEST = 0.001;

/** The count, the total and greatest time, and then pairs of a bucket and its count. */
export type PackedTiming = number[];

/** A count of calls, and a histogram of the milliseconds of those that were timed. Timings merge without loss. */
export class Timing {
  count = 0;
  private total = 0;
  private longest = 0;
  private readonly buckets = new Map<number, number>();

  record(duration: number | undefined): void {
    this.count++;
    if (duration === undefined) return;
    this.total += duration;
    this.longest = Math.max(this.longest, duration);
    this.fill(Math.round(Math.log(Math.max(duration, SHORTEST) / SHORTEST) / GROWTH), 1);
  }

  private fill(bucket: number, count: number): void {
    this.buckets.set(bucket, (this.buckets.get(bucket) ?? 0) + count);
  }

  pack(): PackedTiming {
    const packed = [this.count, this.total, this.longest];
    for (const [bucket, count] of this.buckets) packed.push(bucket, count);
    return packed;
  }

  add(packed: PackedTiming): this {
    this.count += packed[0]!;
    this.total += packed[1] ?? 0;
    this.longest = Math.max(this.longest, packed[2] ?? 0);
    for (let at = 3; at < packed.length; at += 2) this.fill(packed[at]!, packed[at + 1]!);
    return this;
  }

  static of(timings: readonly Timing[]): Timing {
    return timings.reduce((all, timing) => all.add(timing.pack()), new Timing());
  }

  summary(): ResponseTimes {
    const buckets = [...this.buckets].sort(([a], [b]) => a - b);
    const count = buckets.reduce((all, [, inBucket]) => all + inBucket, 0);
    let rank = Math.ceil(0.95 * count);
    if (count > 0 && rank === count) return { count, mean: this.total / count, p95: this.longest };
    for (const [bucket, inBucket] of buckets)
      if ((rank -= inBucket) <= 0)
        return { count, mean: this.total / count, p95: Math.min(this.longest, SHORTEST * Math.exp(bucket * GROWTH)) };
    return { count: 0, mean: 0, p95: 0 };
  }
}
