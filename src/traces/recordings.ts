import { sum } from "../base/collections.js";
import { DAY, SECOND } from "../base/units.js";
import type { TraceExport } from "./formats/export.js";
import { isDate } from "./formats/time-units.js";

/** The time that imported files cover, which their rates are over. */

/** What one file covers, and whom it shows. Without dates, it has only a `length`. */
export type Recording = { senders: string[] } & ({ from: number; to: number; oneTrace: boolean } | { length: number });

type Period = { from: number; to: number };

/** A dependency graph does not say what time it covers, so it is taken for a day. */
export function recordingOf({ spans, dependencies }: TraceExport): Recording {
  const called = [
    ...spans.filter(({ kind }) => kind === "client").map(({ peer }) => peer),
    ...dependencies.map(({ to }) => to),
  ];
  const senders = [...new Set([...spans.map(({ sender }) => sender), ...called])].filter((name) => name !== undefined);
  if (dependencies.length > 0) return { senders, length: DAY };
  const ends = spans.map(({ end }) => end).filter((end) => end !== undefined);
  // One host whose clock was never set would stretch the time to decades.
  const times = ends.some(isDate) ? ends.filter(isDate) : ends;
  if (times.length === 0) return { senders, length: 0 };
  const [from, to] = [times.reduce((a, b) => Math.min(a, b)), times.reduce((a, b) => Math.max(a, b))];
  return { senders, from, to, oneTrace: spans.every(({ trace }) => trace === spans[0]!.trace) };
}

const spanning = (a: Period, b: Period): Period => ({ from: Math.min(a.from, b.from), to: Math.max(a.to, b.to) });

/**
 * A lull within a file is time in which nothing was called, and counts. The time between files was not recorded, and
 * does not. A file of one trace shows no rate by itself, so all of those together are one recording.
 */
export function secondsCovered(recordings: readonly Recording[]): number {
  const dated = recordings.filter((recording) => "from" in recording);
  const singles: Period[] = dated.filter(({ oneTrace }) => oneTrace);
  const periods: Period[] = dated.filter(({ oneTrace }) => !oneTrace);
  if (singles.length > 0) periods.push(singles.reduce(spanning));
  let [covered, reached] = [sum(recordings.map((each) => ("length" in each ? each.length : 0))), -Infinity];
  for (const { from, to } of periods.sort((a, b) => a.from - b.from)) {
    covered += Math.max(0, to - Math.max(from, reached));
    reached = Math.max(reached, to);
  }
  return Math.max(1, covered / SECOND);
}
