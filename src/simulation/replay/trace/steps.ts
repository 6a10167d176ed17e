import { percentile } from "../../../base/collections.js";
import { DAY, SECOND } from "../../../base/units.js";
import { quoted, type Reading, type Row, TRACE_LIMITS } from "./reading.js";
import { type Moment, momentOf } from "./times.js";

const CURE = "Name the samples s0, s1 and so on, oldest first";
/** Starts as a sample's title does, with no word to say that it is something else, as `95th percentile` has. */
const LIKE_A_SAMPLE = /^[st]?\d(?!\d*(\.\d+)?\s*(%|th$))(?!.*\p{L}{3})/iu;

type Sample = Moment & { column: number };
/** The samples oldest first, the usual time between them, and the first that follows another time. */
type Order = { samples: Sample[]; step: number; uneven: number };

function orderOf(samples: Sample[]): Order {
  const sorted = samples.toSorted((a, b) => a.at - b.at);
  const gaps = sorted.slice(1).map(({ at }, index) => at - sorted[index]!.at);
  const step = percentile(gaps, 50);
  // Collectors run a little early or late.
  return { samples: sorted, step, uneven: gaps.findIndex((gap) => Math.abs(gap - step) > step / 2) + 1 };
}

/** Times of day may pass midnight, so each is taken to be the one nearest to the column before it. */
function acrossMidnight(samples: Sample[]): Sample[] {
  let last = samples[0]!.at;
  return samples.map((sample) => ({ ...sample, at: (last = sample.at + DAY * Math.round((last - sample.at) / DAY)) }));
}

/** The orders that the titles may mean. */
function ordersOf(samples: Sample[]): Order[] {
  const { kind } = samples[0]!;
  if (kind === "clock")
    return [acrossMidnight(samples), samples]
      .map(orderOf)
      .filter(({ uneven }) => !uneven)
      .slice(0, 1);
  if (samples.every(({ or }) => or === undefined)) return [orderOf(samples)];
  const second = samples.map((sample) => ({ ...sample, at: sample.or ?? sample.at }));
  // In t-2, t-1, t0 and in t-2, t-1 the hyphen is a minus. In t-1, t-2 it may be either.
  const isMinus =
    samples.some(({ or }) => or === undefined) ||
    second.every(({ at }, index) => index === 0 || at > second[index - 1]!.at);
  if (kind !== "date" && isMinus) return [orderOf(second)];
  const orders = [samples, second].filter((each) => each.every(({ at }) => !Number.isNaN(at))).map(orderOf);
  const even = orders.filter(({ uneven }) => !uneven);
  return even.length > 0 ? even : orders;
}

/** A spreadsheet saves a time with no format as days since 1900, such as 46391.125. These span 2000 to 2099. */
function withSpreadsheetDates(samples: Sample[]): Sample[] {
  const areDays = samples.every(({ kind, at }) => kind === "number" && at >= 36_526 && at < 73_051);
  if (!areDays || samples.every(({ at }) => Number.isInteger(at))) return samples;
  return samples.map((sample) => ({ ...sample, kind: "date", at: Math.round((sample.at * DAY) / SECOND) * SECOND }));
}

function samplesOf({ cells: titles, line }: Row, { fault }: Reading): Sample[] {
  const samples = titles.flatMap((title, column) => {
    const moment = momentOf(title);
    if (moment ? Number.isNaN(moment.at) && Number.isNaN(moment.or ?? NaN) : LIKE_A_SAMPLE.test(title))
      throw fault(`the column ${quoted(title)} names no step or time. ${CURE}`, line);
    return moment ? [{ ...moment, column }] : [];
  });
  if (samples.length < 2 || samples.length > TRACE_LIMITS.steps)
    throw fault(`it needs from 2 to ${TRACE_LIMITS.steps} sample columns, named s0, s1 and so on`, line);
  // A bare 0 may stand before 5m and 10m.
  const kinds = samples.filter(({ kind, at }) => kind !== "number" || at !== 0);
  const first = kinds[0] ?? samples[0]!;
  const odd = (first.kind === "elapsed" ? kinds : samples).find(({ kind }) => kind !== first.kind);
  if (odd)
    throw fault(
      `${quoted(titles[first.column]!)} and ${quoted(titles[odd.column]!)} both look like samples, of two kinds. ` +
        `${CURE}, and give other columns a name in words`,
      line,
    );
  return samples.map((sample) => ({ ...sample, kind: first.kind }));
}

/** The columns of samples, oldest first, and the milliseconds between them if their titles are times. */
export function stepsOf(header: Row, reading: Reading): { samples: number[]; step?: number } {
  const { fault, note } = reading;
  const title = ({ column }: Sample): string => quoted(header.cells[column]!);
  const found = withSpreadsheetDates(samplesOf(header, reading));
  const [order, other] = ordersOf(found);
  if (!order || other?.samples.some(({ column }, index) => column !== order.samples[index]!.column))
    throw fault(
      `the order in time of ${title(found[0]!)}, ${title(found[1]!)} and the rest is unclear. ` +
        `${CURE}, or by times such as 2027-01-04 03:00`,
      header.line,
    );
  const { samples, step, uneven } = order;
  const twice = samples.findIndex(({ at }, index) => at === samples[index - 1]?.at);
  if (twice >= 0)
    throw fault(`${title(samples[twice - 1]!)} and ${title(samples[twice]!)} are the same step. ${CURE}`, header.line);
  if (samples.some(({ column }, index) => column !== found[index]!.column))
    note(`The samples were put in order of time, from ${title(samples[0]!)} to ${title(samples.at(-1)!)}.`);
  if (uneven)
    note(
      `The samples are not evenly spaced, as from ${title(samples[uneven - 1]!)} to ${title(samples[uneven]!)}. ` +
        "Each is replayed as one step.",
    );
  const isTimed = ["elapsed", "clock", "date"].includes(found[0]!.kind) && (other?.step ?? step) === step;
  return { samples: samples.map(({ column }) => column), step: isTimed ? step : undefined };
}
