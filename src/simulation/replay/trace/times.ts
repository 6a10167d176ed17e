import { HOUR, MINUTE, parseDuration, SECOND } from "../../../base/units.js";

/** When a column's sample was taken. Only titles of one `kind` can be put in order. */
export type Moment = {
  kind: "number" | "elapsed" | "clock" | "date" | `named ${string}`;
  /** Its place in time: in milliseconds, except in a numbering. NaN if there is no such time. */
  at: number;
  /** A second reading, as 01/02/2027 and t-1 have. */
  or?: number;
};

const NUMBERED = /^(s|t|v|x|step|sample|time|value)([\s_.#+-]*)(\d+)$/;
const CLOCK = /^(\d{1,2}):(\d\d)(?::(\d\d(?:\.\d+)?))?\s*([ap]m)?\s*(?:z|utc|gmt)?(?:([+-])(\d\d):?(\d\d)?)?$/;
const DATE = /^(\d{1,4})[-/.](\d{1,2})[-/.](\d{1,4})(?:(?:t|[,\s_]+)(.+))?$/;
const DAY_AND_MONTH =
  /^(?:\w{3,9},? )?(?:(\d{1,2})[ -]([a-z]{3,9})|([a-z]{3,9}) (\d{1,2}),?)[ -](\d{4}|\d\d)(?:,? (.+))?$/;
const MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"];

function clockOf(text: string): number {
  const [, hours, minutes, seconds = 0, half, sign, zoneHours = 0, zoneMinutes = 0] = CLOCK.exec(text) ?? [];
  const hour = half ? (Number(hours) % 12) + (half === "pm" ? 12 : 0) : Number(hours);
  const zone = (sign === "-" ? -1 : 1) * (Number(zoneHours) * HOUR + Number(zoneMinutes) * MINUTE);
  return hour * HOUR + Number(minutes) * MINUTE + Number(seconds) * SECOND - zone;
}

function timeOf(year: number, month: number, day: number, clock = "0:00"): number {
  const date = new Date(Date.UTC(year < 100 ? 2000 + year : year, month - 1, day));
  return date.getUTCMonth() === month - 1 && date.getUTCDate() === day ? date.getTime() + clockOf(clock) : NaN;
}

function dateOf(text: string): Moment | undefined {
  const digits = DATE.exec(text);
  if (digits) {
    const [a, b, c] = digits.slice(1, 4).map(Number) as [number, number, number];
    if (digits[1]!.length === 4) return { kind: "date", at: timeOf(a, b, c, digits[4]) };
    return { kind: "date", at: timeOf(c, b, a, digits[4]), or: timeOf(c, a, b, digits[4]) };
  }
  const [, dayFirst, monthSecond, monthFirst, daySecond, year, clock] = DAY_AND_MONTH.exec(text) ?? [];
  const month = MONTHS.indexOf((monthSecond ?? monthFirst ?? "").slice(0, 3)) + 1;
  if (month === 0) return undefined;
  return { kind: "date", at: timeOf(Number(year), month, Number(dayFirst ?? daySecond), clock) };
}

function numberOf(text: string): Moment {
  // Ten digits are seconds since 1970, and thirteen are milliseconds.
  if (/^1\d{9}(\.\d+)?$/.test(text)) return { kind: "date", at: Number(text) * SECOND };
  return { kind: /^1\d{12}$/.test(text) ? "date" : "number", at: Number(text) };
}

/** Reads titles such as `s0`, `12`, `5m`, `10 min ago`, `03:00` and `2027-01-04T03:00Z`. */
export function momentOf(title: string): Moment | undefined {
  const text = title.slice(0, 100).normalize("NFKC").toLowerCase().replace(/\s+/g, " ");
  const [, prefix, joint, count] = NUMBERED.exec(text) ?? [];
  if (prefix !== undefined) {
    const mayBeMinus = prefix === "t" && joint!.includes("-");
    return { kind: `named ${prefix}`, at: Number(count), or: mayBeMinus ? -Number(count) : undefined };
  }
  if (/^[+-]?\d+([.,]\d+)?$/.test(text)) return numberOf(text.replace(",", "."));
  if (CLOCK.test(text)) return { kind: "clock", at: clockOf(text) };
  const [, sign, length = "", ago] = /^(?:t ?)?([+-])? ?(\d.*?)( ago)?$/.exec(text) ?? [];
  const elapsed = parseDuration(length);
  if (elapsed !== undefined) return { kind: "elapsed", at: sign === "-" || ago ? -elapsed : elapsed };
  return dateOf(text);
}
