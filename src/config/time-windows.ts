/** A weekly span in the machine's time zone. `days` are those on which it starts, Sunday being 0; the rest are minutes. */
export type TimeWindow = { text: string; days: number[]; start: number; end: number };

const DAYS = ["sunday", "monday", "tuesday", "wednesday", "thursday", "friday", "saturday"];
const DAY_MINUTES = 24 * 60;
const MOST_SPANS = 48;
const FORM = /^(?:([a-z]{3,})(?:\s*-\s*([a-z]{3,}))?)?\s*(?:(\d{1,2}):([0-5]\d)\s*-\s*(\d{1,2}):([0-5]\d))?$/;

/** "02:00-05:00", "Sat-Sun" or "Mon-Fri 22:00-06:00". */
export function parseTimeWindow(text: string): TimeWindow | undefined {
  const match = FORM.exec(text.trim().toLowerCase().replaceAll("–", "-"));
  if (!match || match[0] === "") return undefined;
  const [, firstDay, lastDay = firstDay, startHour = "0", startMinute = "0", endHour = "24", endMinute = "0"] = match;
  const dayOf = (name: string | undefined, otherwise: number): number =>
    name === undefined ? otherwise : DAYS.findIndex((day) => day.startsWith(name));
  const [first, last] = [dayOf(firstDay, 0), dayOf(lastDay, 6)];
  const start = Number(startHour) * 60 + Number(startMinute);
  const end = Number(endHour) * 60 + Number(endMinute);
  if (first < 0 || last < 0 || start >= DAY_MINUTES || end > DAY_MINUTES || start === end) return undefined;
  const days = Array.from({ length: ((last - first + 7) % 7) + 1 }, (_, offset) => (first + offset) % 7);
  return { text: text.trim(), days, start, end };
}

export const WINDOW_FORM = 'expected windows such as "Mon-Fri 22:00-06:00" or "Sat,Sun 02:00-05:00"';

/** Days with commas between them, and then the hours that hold on each. */
type Group = { days: string[]; hours: string[] };

function groupsIn(text: string): Group[] {
  const groups: Group[] = [];
  for (const entry of text.split(",").filter((each) => each.trim() !== "")) {
    const firstDigit = entry.search(/\d|$/);
    const [days, hours] = [entry.slice(0, firstDigit).trim(), entry.slice(firstDigit).trim()];
    const last = groups.at(-1);
    if (!last || (days && last.hours.length > 0)) groups.push({ days: [], hours: [] });
    if (days) groups.at(-1)!.days.push(days);
    if (hours) groups.at(-1)!.hours.push(hours);
  }
  return groups;
}

/** "Sat,Sun 02:00-05:00" is two nights, and "Sat 02:00-05:00,14:00-15:00" is two spans of Saturday. */
export function parseTimeWindows(text: string): TimeWindow[] | { fault: string } {
  const windows: TimeWindow[] = [];
  for (const { days, hours } of text.split(";").flatMap(groupsIn)) {
    const orAll = (parts: string[]): string[] => (parts.length > 0 ? parts : [""]);
    if (days.length > DAYS.length || hours.length > MOST_SPANS) return { fault: WINDOW_FORM };
    const read = orAll(days).flatMap((day) => orAll(hours).map((span) => parseTimeWindow(`${day} ${span}`)));
    if (!read.every((window) => window !== undefined)) return { fault: WINDOW_FORM };
    // Nobody names the whole week in two parts to give both the same hours, but nor is that sure.
    if (days.length === 2 && hours.length > 0 && new Set(read.flatMap((window) => window.days)).size === DAYS.length)
      return {
        fault: `it is unclear whether ${hours[0]} holds on ${days[0]} too: write "${days[0]}; ${days[1]} ${hours[0]}" if not, and the hours alone if so`,
      };
    windows.push(...read);
  }
  return windows.length > 0 ? windows : { fault: WINDOW_FORM };
}

export function isWithin({ days, start, end }: TimeWindow, at: Date): boolean {
  const minute = at.getHours() * 60 + at.getMinutes();
  const [today, yesterday] = [days.includes(at.getDay()), days.includes((at.getDay() + 6) % 7)];
  return start < end
    ? today && minute >= start && minute < end
    : (today && minute >= start) || (yesterday && minute < end);
}
