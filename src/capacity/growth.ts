import { groupBy, percentile } from "../base/collections.js";
import { DAY, HOUR } from "../base/units.js";

/** Bytes in use in the hour that ends at `at`. */
export type Reading = { at: number; used: number };

export type Forecast =
  | { trend: "unknown"; days: number; reason: string }
  | { trend: "steady"; days: number }
  | {
      trend: "growing";
      /** The length of the history that shows the growth. */
      days: number;
      confidence: "low" | "medium" | "high";
      bytesPerDay: number;
      daysLeft: { likely: number; soonest: number; latest: number };
    };

export const LEAST_DAYS = 4;
export const MOST_DAYS = 28;
/** Growth that would take longer than this to fill the node is none. */
const HORIZON_DAYS = 365;
/** A day with fewer hours may have missed its peak. */
const LEAST_HOURS = 20;
const SURGE_HOURS = 6;

/** `day` counts up to 0, which is now. */
type Point = { day: number; used: number };
type Rate = { likely: number; low: number; high: number };

function slopesOf(points: readonly Point[]): number[] {
  return points.flatMap((one, index) =>
    points.slice(index + 1).map((other) => (other.used - one.used) / (other.day - one.day)),
  );
}

/** The Theil-Sen slope with Sen's 90% interval, if that lies above zero and both halves of the time share the rise. */
function riseOf(points: readonly Point[]): Rate | undefined {
  const { length } = points;
  if (length < LEAST_DAYS) return undefined;
  const slopes = slopesOf(points);
  const reach = (50 * 1.645 * Math.sqrt((length * (length - 1) * (2 * length + 5)) / 18)) / slopes.length;
  const [low, likely, high] = [50 - reach, 50, 50 + reach].map((rank) => percentile(slopes, rank)) as [
    number,
    number,
    number,
  ];
  // One step up, such as a deploy, lifts the slope of the whole but of neither half. So does growth that has ended.
  const halves = [points.slice(0, length >> 1), points.slice(length >> 1), points.slice(-LEAST_DAYS)];
  const [early, late, last] = halves.map((half) => percentile(slopesOf(half), 50)) as [number, number, number];
  const hasEnded = last === 0;
  return low > 0 && Math.min(early, late) > likely / 3 && !hasEnded ? { likely, low, high } : undefined;
}

/** The highest reading of each 24 hours before now. Comparing these leaves out any daily cycle. */
function dailyPeaks(readings: readonly Reading[], now: number): Point[] {
  const days = groupBy(readings, ({ at }) => Math.max(0, Math.floor((now - at) / DAY)));
  return [...days]
    .filter(([, hours]) => hours.length >= LEAST_HOURS)
    .map(([age, hours]) => ({ day: -age, used: Math.max(...hours.map(({ used }) => used)) }))
    .sort((a, b) => a.day - b.day);
}

/** Hour after hour of rise, above anything seen in a day or more before it: a runaway log, or a leak. */
function surgeOf(readings: readonly Reading[], now: number): Rate | undefined {
  const [earlier, recent] = [readings.slice(0, -SURGE_HOURS), readings.slice(-SURGE_HOURS)];
  if (earlier.length < 2 * 24 || now - recent[0]!.at > (SURGE_HOURS + 1) * HOUR) return undefined;
  const highest = Math.max(...earlier.map(({ used }) => used));
  if (!recent.every(({ used }, index) => used > (recent[index - 1]?.used ?? highest))) return undefined;
  const rate = riseOf(recent.map(({ at, used }) => ({ day: (at - now) / DAY, used })));
  // The rising side of a daily cycle on top of slow growth also sets records, but it rose as much the day before.
  const dayBefore = readings.slice(-SURGE_HOURS - 24, -24);
  const gain = (hours: readonly Reading[]): number => hours.at(-1)!.used - hours[0]!.used;
  return gain(recent) > 3 * Math.abs(gain(dayBefore)) ? rate : undefined;
}

/** Whether the same day of the last week was as high, so that the rise since then is a weekly cycle. */
function isWeekly(peaks: readonly Point[], { likely }: Rate): boolean {
  const weekAgo = peaks.find(({ day }) => day === -7);
  return weekAgo !== undefined && Math.abs(peaks.at(-1)!.used - weekAgo.used) < likely;
}

/** When `total` bytes run out at the present growth. `readings` are hourly, and the oldest comes first. */
export function forecast(readings: readonly Reading[], total: number, now: number): Forecast {
  const peaks = dailyPeaks(readings, now);
  const latest = readings.at(-1);
  if (!latest) return { trend: "unknown", days: 0, reason: "it has not been measured" };
  const growing = (rate: Rate, used: number, days: number, confidence: "low" | "medium" | "high"): Forecast[] => {
    const left = Math.max(0, total - used);
    const daysLeft = { likely: left / rate.likely, soonest: left / rate.high, latest: left / rate.low };
    return daysLeft.likely > HORIZON_DAYS
      ? []
      : [{ trend: "growing", days, confidence, bytesPerDay: rate.likely, daysLeft }];
  };
  const isCurrent = peaks.at(-1)?.day === 0;

  // The longest history that rises throughout is the surest, unless a shorter one rises clearly faster.
  let chosen: { rate: Rate; days: number } | undefined;
  for (const length of isCurrent ? [MOST_DAYS, 14, 7, LEAST_DAYS] : []) {
    const points = peaks.filter(({ day }) => day > -length);
    const rate = riseOf(points);
    if (!rate || (length <= 7 && isWeekly(peaks, rate))) continue;
    if (!chosen || rate.low > 2 * chosen.rate.high) chosen = { rate, days: points.length };
  }
  const surge = surgeOf(readings, now);
  const found: Forecast[] = [];
  if (surge && surge.low > 2 * (chosen?.rate.high ?? 0) && surge.likely > total / 100)
    found.push(...growing(surge, latest.used, SURGE_HOURS / 24, "low"));
  if (chosen) {
    const { rate, days } = chosen;
    const isNarrow = rate.high < 2 * rate.low;
    // After a clean-up the day's peak is out of date. A daily cycle falls too, but it had fallen the day before as well.
    const dayAgo = readings.findLast(({ at }) => at <= latest.at - DAY)?.used ?? latest.used;
    const swing = Math.max(0, (peaks.at(-2)?.used ?? dayAgo) - dayAgo);
    const used = Math.min(peaks.at(-1)!.used, latest.used + swing + rate.likely);
    found.push(
      ...growing(rate, used, days, isNarrow && days >= 12 ? "high" : isNarrow && days >= 7 ? "medium" : "low"),
    );
  }
  if (found[0]) return found[0];
  const days = peaks.length;
  if (now - latest.at > (24 - LEAST_HOURS) * HOUR)
    return { trend: "unknown", days, reason: "it has not been measured lately" };
  if (days < LEAST_DAYS)
    return {
      trend: "unknown",
      days,
      reason: `it takes ${LEAST_DAYS} days of history to tell growth from a daily cycle`,
    };
  return isCurrent ? { trend: "steady", days } : { trend: "unknown", days, reason: "the last day has gaps" };
}
