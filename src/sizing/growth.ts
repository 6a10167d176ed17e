import { percentile } from "../base/collections.js";
import { HOUR, SECOND } from "../base/units.js";

/** Memory that rose steadily for `span` milliseconds, over so many `runs` of a task, and has not levelled off. */
export type Growth = { perHour: number; span: number; runs: number };

/** A run is kept as the least that was held in each of this many stretches at most. Garbage does not lift the least. */
const STRETCHES = 128;
/** A run is cut into these parts. The first is left out, since every program grows as it starts. */
const PARTS = 9;
/** In all, it must grow by this share of where it began, and by this many bytes. A run that ended had less time. */
const LEAST_GROWTH = { share: 0.2, ofEndedRun: 0.1, bytes: 8 * 1024 ** 2 };
/** As shares of the mean rise from part to part: what all but one must show, and what the last must. */
const STEADY = { each: 0.3, last: 0.6 };

/** The rise from one value to the next, if they rise steadily to the end. */
function steadyRise(values: readonly number[], leastShare: number): number | undefined {
  if (values.length < PARTS) return undefined;
  const edge = (part: number): number => Math.round((part * values.length) / PARTS);
  const levels = Array.from({ length: PARTS - 1 }, (_, part) =>
    percentile(values.slice(edge(part + 1), edge(part + 2)), 50),
  );
  const total = levels.at(-1)! - levels[0]!;
  if (total < Math.max(LEAST_GROWTH.bytes, leastShare * levels[0]!)) return undefined;
  const middle = (part: number): number => edge(part + 1) + Math.ceil((edge(part + 2) - edge(part + 1)) / 2);
  const rise = total / (middle(PARTS - 2) - middle(0));
  const paces = levels
    .slice(1)
    .map((level, part) => (level - levels[part]!) / (middle(part + 1) - middle(part)) / rise);
  const isSteady = paces.filter((pace) => pace < STEADY.each).length <= 1 && Math.min(...paces) > -STEADY.each;
  return isSteady && paces.at(-1)! >= STEADY.last ? rise : undefined;
}

/** Tells whether one replica's memory grows without end, across restarts. */
export class GrowthTracker {
  lastAt = -Infinity;
  private readonly least = new Float32Array(STRETCHES);
  private startedAt = NaN;
  private width = 0;
  private age = NaN;
  /** Of the latest ended runs, if they all grew. */
  private earlier: Growth | undefined;

  /** `age` is the task's, in seconds. Where it is NaN, restarts go unseen. */
  add(at: number, seconds: number, held: number, age: number): void {
    if (Number.isNaN(this.startedAt) || age < this.age || at - age * SECOND > this.lastAt) this.restart(at, seconds);
    while (at - this.startedAt >= STRETCHES * this.width) this.coarsen();
    const stretch = Math.floor((at - this.startedAt) / this.width);
    if (held < this.least[stretch]!) this.least[stretch] = held;
    this.lastAt = at;
    this.age = age;
  }

  /** Its growth, if that has lasted for `leastSpan` milliseconds. */
  finish(leastSpan: number): Growth | undefined {
    const whole = this.withRun(this.earlier ? LEAST_GROWTH.ofEndedRun : LEAST_GROWTH.share);
    if (whole && whole.span >= leastSpan) return whole;
    // A leak can begin in the middle of a run. One that only climbs back to an earlier level is a cycle.
    const values = this.values();
    if (values.slice(0, -PARTS).some((value) => value > values.at(-1)!)) return undefined;
    return [2, 4].map((part) => this.growthOf(values, 1 / part)).find((growth) => growth && growth.span >= leastSpan);
  }

  private values(): number[] {
    return Number.isNaN(this.startedAt) ? [] : Array.from(this.least).filter(Number.isFinite);
  }

  /** In the last `share` of the run. */
  private growthOf(values: number[], share: number, leastShare = LEAST_GROWTH.share): Growth | undefined {
    const rise = steadyRise(values.slice(-Math.ceil(share * values.length)), leastShare);
    const length = this.lastAt - this.startedAt;
    return rise === undefined
      ? undefined
      : { perHour: (rise * (values.length - 1) * HOUR) / length, span: share * length, runs: 1 };
  }

  /** A run that is too short to judge, or far shorter than those that grew, changes nothing. */
  private withRun(leastShare: number): Growth | undefined {
    const [{ earlier }, values] = [this, this.values()];
    const growth = this.growthOf(values, 1, leastShare);
    if (growth) return { ...growth, span: growth.span + (earlier?.span ?? 0), runs: 1 + (earlier?.runs ?? 0) };
    const isShort =
      earlier && (values.length < PARTS || this.lastAt - this.startedAt < earlier.span / earlier.runs / 2);
    return isShort ? earlier : undefined;
  }

  private restart(at: number, seconds: number): void {
    this.earlier = this.withRun(LEAST_GROWTH.ofEndedRun);
    this.least.fill(Infinity);
    this.startedAt = at;
    // Half, so that readings that come a little early do not share a stretch.
    this.width = Math.max(1, (seconds * SECOND) / 2);
  }

  private coarsen(): void {
    const { least } = this;
    for (let index = 0; index < STRETCHES / 2; index++)
      least[index] = Math.min(least[2 * index]!, least[2 * index + 1]!);
    least.fill(Infinity, STRETCHES / 2);
    this.width *= 2;
  }
}
