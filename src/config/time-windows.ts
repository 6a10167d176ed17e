/** A weekly span in the machine's time zone. `days` are those on which it starts, Sunday being 0; the rest are minutes. */
export type TimeWindow = { text: string; days: number[]; start: number; end: number };

const DAYS = ["sunday", "monday", "tuesday", "wednesday", "thursday", "friday", "saturday"];
const DAY_MINUTES = 24 * 60;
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

export function isWithin({ days, start, end }: TimeWindow, at: Date): boolean {
  const minute = at.getHours() * 60 + at.getMinutes();
  const [today, yesterday] = [days.includes(at.getDay()), days.includes((at.getDay() + 6) % 7)];
  return start < end
    ? today && minute >= start && minute < end
    : (today && minute >= start) || (yesterday && minute < end);
}
