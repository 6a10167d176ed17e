import { DAY, HOUR, MINUTE, SECOND } from "../../base/units.js";
import type { AlertKind } from "../../config/sections/notify.js";
import { type Alert, keyOf } from "./alerts.js";
import { FLOOD_WINDOW, mergeTold, nothingTold, type Told } from "./told.js";

/** The alerts that wait for one webhook, and when each is due. Nothing here reads a clock, a disk or a network. */

/** The latest alert of one key. `began` goes with an end, and `times` are those of everything that just happened. */
export type Entry = { alert: Alert; began?: Alert; times: number[]; arrivedAt: number };

export type Outbox = {
  /** The ids of the last event and the last move that were looked at. */
  event: number;
  move: number;
  /** What was over before this, when the webhook was new, is not told. */
  since: number;
  entries: Entry[];
  /** The keys of this manager's own faults, while they last. */
  faults: string[];
  told: Told;
  /** While the webhook takes no message. */
  failing?: { since: number; attempts: number; retryAt: number; reason: string };
};

/** An alert as it is sent. `began` is there when the condition came and went before it could be told. */
export type Notice = Alert & { count: number; began?: Alert };

/** Alerts that come within this time of the first share its message. */
const GATHER = 3 * SECOND;
/** A condition is not told before it has lasted this long, so a restart of Docker or a prompt tie says nothing. */
const GRACE: Partial<Record<AlertKind, number>> = { swarmopt: 20 * SECOND, data: 10 * SECOND };
/** After one OOM kill of a service has been told, the next are counted for this long. */
const OOM_HOLD = 15 * MINUTE;
/** Each agent reports at its own moment, so kills that happen together arrive over this time. */
const OOM_GAP = 10 * SECOND;
const BURST: Partial<Record<AlertKind, number>> = { oom: 6, "crash-loop": 1 };
/** Managers' times for one kill differ by their clocks and the network. */
const SAME_MOMENT = 5 * SECOND;
/** A condition that begins again this long after it was told, with no end between, is told again. */
const REMINDER = HOUR;
const END_WAIT = 2 * MINUTE;
export const LIMITS = { age: 7 * DAY, entries: 2000, times: 1000 };

export function newOutbox(now: number): Outbox {
  return { event: 0, move: 0, since: now - 10 * MINUTE, entries: [], faults: [], told: nothingTold() };
}

export function enqueue(outbox: Outbox, alerts: readonly Alert[], now: number): void {
  const entries = new Map(outbox.entries.map((entry) => [entry.alert.key, entry]));
  for (const alert of alerts) {
    const earlier = entries.get(alert.key);
    if (alert.state !== "began" && alert.at < outbox.since) {
      entries.delete(alert.key);
      continue;
    }
    const isRepeat = earlier?.alert.state === alert.state;
    const began = isRepeat ? earlier.began : earlier?.alert;
    entries.set(alert.key, {
      // Agents' backlogs arrive in any order.
      alert: isRepeat && earlier.alert.at > alert.at ? earlier.alert : alert,
      began: alert.state === "ended" ? began : undefined,
      times: alert.state === "happened" ? [...(earlier?.times ?? []), alert.at].slice(-LIMITS.times) : [],
      arrivedAt: isRepeat ? earlier.arrivedAt : now,
    });
  }
  outbox.entries = [...entries.values()].filter(({ alert }) => alert.at > now - LIMITS.age).slice(-LIMITS.entries);
}

/** It is not sent before `earliest`. Before `prompts` it causes no message, though it may join another's. */
type Verdict = { notice: Notice; earliest: number; prompts?: number };

function judgeOomKills({ alert, times }: Entry, { keys }: Told): Verdict | undefined {
  const last = keys[alert.key]?.at ?? -Infinity;
  const loop = keys[keyOf("crash-loop", alert.subject)];
  // The messages of a crash loop speak for the kills in it.
  const toldUpTo = loop?.open ? (last > loop.at - OOM_HOLD ? Infinity : last) : Math.max(last, loop?.at ?? last);
  const count = times.filter((at) => at > toldUpTo + (toldUpTo === last ? SAME_MOMENT : 0)).length;
  if (count === 0) return undefined;
  return { notice: { ...alert, count }, earliest: toldUpTo === last ? last + OOM_HOLD : 0 };
}

/** Undefined for an entry of which there is nothing left to tell. */
function judge(entry: Entry, told: Told): Verdict | undefined {
  const { alert, began, times, arrivedAt } = entry;
  if (alert.kind === "oom") return judgeOomKills(entry, told);
  if (alert.state === "happened") return { notice: { ...alert, count: times.length }, earliest: 0 };
  const { at: last = -Infinity, open = false } = told.keys[alert.key] ?? {};
  const [notice, grace] = [{ ...alert, count: 1 }, GRACE[alert.kind] ?? 0];
  if (alert.at <= last) return undefined;
  if (alert.state === "began") {
    // Data at risk is recorded anew at every start of a daemon.
    if (open && alert.at - last < (alert.kind === "data" ? DAY : REMINDER)) return undefined;
    const oom = alert.kind === "crash-loop" ? told.keys[keyOf("oom", alert.subject)] : undefined;
    return { notice, earliest: grace === 0 ? 0 : alert.at + grace, prompts: oom && oom.at + MINUTE };
  }
  if (!open)
    return began && began.at > last && alert.at - began.at >= grace
      ? { notice: { ...notice, began }, earliest: 0 }
      : undefined;
  return { notice, earliest: 0, prompts: alert.kind === "crash-loop" ? arrivedAt + END_WAIT : undefined };
}

const paceOf = ({ kind, state }: Alert): string => (state === "ended" ? `${kind} ended` : kind);

/** The first few messages of a kind go at once. Then the wait is a minute, and doubles with each message. */
function pacedUntil(alert: Alert, { sent }: Told, now: number): number {
  const times = (sent[paceOf(alert)] ?? []).filter((at) => at > now - FLOOD_WINDOW);
  const over = times.length - (BURST[alert.kind] ?? 3);
  const least = alert.kind === "oom" ? OOM_GAP : 0;
  return (times.at(-1) ?? 0) + (over < 0 ? least : MINUTE * 2 ** over);
}

export type Choice = {
  now: number;
  /** The process is about to end, so nothing is gathered. */
  isLastChance: boolean;
  /** Entries that are left as they are. */
  isHeld: (entry: Entry) => boolean;
};

/** Drops what has been told, and gives the notices of the message that is due, if one is. */
export function dueNotices(outbox: Outbox, { now, isLastChance, isHeld }: Choice): Notice[] {
  const { told } = outbox;
  const judged = outbox.entries.map((entry) => ({ entry, verdict: isHeld(entry) ? undefined : judge(entry, told) }));
  outbox.entries = judged.filter(({ entry, verdict }) => verdict ?? isHeld(entry)).map(({ entry }) => entry);
  if (now < told.notBefore) return [];
  const ready = judged.flatMap(({ entry, verdict }) =>
    verdict && verdict.earliest <= now ? { ...verdict, entry } : [],
  );
  // Loops that began together often end together, so an end waits a little for the others.
  const ending = new Set(ready.filter(({ notice }) => notice.state === "ended").map(({ notice }) => notice.key));
  const isAnyLoopOpen = Object.entries(told.keys).some(
    ([key, { open }]) => open && key.startsWith(keyOf("crash-loop", "")) && !ending.has(key),
  );
  const isDue = ({ notice, prompts = 0, entry }: (typeof ready)[number]): boolean =>
    pacedUntil(notice, told, now) <= now &&
    (isLastChance ||
      (entry.arrivedAt + GATHER <= now && (prompts <= now || (notice.state === "ended" && !isAnyLoopOpen))));
  return ready.some(isDue) ? ready.map(({ notice }) => notice) : [];
}

export function noteSent(outbox: Outbox, notices: readonly Notice[], now: number): void {
  const keys = new Set(notices.map(({ key }) => key));
  outbox.entries = outbox.entries.filter(({ alert }) => !keys.has(alert.key));
  outbox.failing = undefined;
  // No other manager knows of this one's failed actions and runs, so those need no record.
  const remembered = notices.filter(({ shared, state }) => shared || state !== "happened");
  const news = {
    keys: Object.fromEntries(remembered.map(({ key, at, state }) => [key, { at, open: state === "began" }])),
    sent: Object.fromEntries(notices.map((notice) => [paceOf(notice), [now]])),
    notBefore: 0,
  };
  outbox.told = mergeTold(outbox.told, news, now);
}
