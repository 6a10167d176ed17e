import { DAY } from "../../base/units.js";

/** How many of each make a millisecond. */
export const TIME_UNITS = { seconds: 1e-3, milliseconds: 1, microseconds: 1e3, nanoseconds: 1e6 };
export type TimeUnit = keyof typeof TIME_UNITS;

/** Zipkin, the oldest of the formats, is no older. */
const EARLIEST = Date.UTC(2012, 0);
const LATEST = Date.UTC(2100, 0);

/** Whether a time in milliseconds can come from a clock that was set. */
export const isDate = (at: number): boolean => at >= EARLIEST && at < LATEST;

/** The unit in which a time was written, if it was read as `unit` and makes a date in the past only as another. */
export function mistakenUnit(at: number, unit: TimeUnit): string | undefined {
  if (isDate(at)) return undefined;
  return Object.entries(TIME_UNITS).find(([, size]) => {
    const meant = (at * TIME_UNITS[unit]) / size;
    return isDate(meant) && meant < Date.now() + 365 * DAY;
  })?.[0];
}
