import { DAY } from "../base/units.js";
import type { Advice, Confidence, Finding, FindingCode, Kill, Sizes, Subject } from "./advice.js";
import * as say from "./findings.js";
import { HEADROOM, headroomAbove, MIB, SETTLED, wholeMebibytes } from "./headroom.js";
import type { UseSummary } from "./use.js";

/** Docker refuses a memory reservation under 4 MiB and a limit under 6 MiB. */
const LEAST = { cpu: 0.01, reservation: 4 * MIB, limit: 6 * MIB };
/** Room for its code, for `docker exec`, and for part of the files that it keeps reading. */
const CACHE_ROOM = { always: 16 * MIB, bytes: 64 * MIB, share: 0.5 };
/**
 * A kill shows only that the limit was too low. A limit takes no room on a node, while a small step means another kill.
 * A task that never got through its start has shown the least of what it needs.
 */
const AFTER_KILL = { usual: 2, atStart: 4, startSeconds: 120 };
/** Of its peak, for a leak that has no limit. */
const LEAK_ROOM = 1.5;
/** A change restarts every task, so a setting that is within these shares of the advice stays. */
const CLOSE_ENOUGH = { reservation: [0.85, 1.25], limit: [0.95, 1.25] } as const;
/** The share of readings in which it must have been held back. It is what a 95th percentile would not pass over. */
const THROTTLED = 0.05;

/** Growth must last this share of the least history, which leaves time for the task to have started. */
export const growthSpanOf = (minHistory: number): number => 0.75 * minHistory;

function keptIfClose(advised: number, current: number | undefined, [low, high]: readonly [number, number]): number {
  return current !== undefined && current >= low * advised && current <= high * advised ? current : advised;
}

/** The kernel's mark may hold cache that has gone since, so it counts only until a start has been watched. */
const startPeakOf = ({ starts }: Subject): number => starts?.watched ?? starts?.unwatched ?? 0;

/** The kills at a limit that it has not been seen to get past since. */
function unansweredKills({ kills, current }: Subject, peak: number): (Kill & { limit: number })[] {
  return kills.flatMap(({ limit, ...kill }) => {
    if (limit === undefined || kill.cause === "node") return [];
    const isAnswered = peak > 1.05 * limit && (current.memoryLimit ?? Infinity) > limit;
    return isAnswered ? [] : { ...kill, limit };
  });
}

function confidenceOf({ measured }: UseSummary, findings: Finding[]): Confidence {
  const has = (...codes: FindingCode[]): boolean => findings.some(({ code }) => codes.includes(code));
  if (measured < SETTLED || has("leak", "oom-killed", "node-ran-out", "throttled")) return "low";
  return measured < 7 * DAY || has("start-unwatched", "means-only", "near-limit") ? "medium" : "high";
}

function cpuReservationOf({ current }: Subject, use: UseSummary, findings: Finding[]): number {
  const { cpuLimit = Infinity, cpuReservation } = current;
  if (use.cpu.throttled >= THROTTLED && cpuLimit < Infinity) findings.push(say.throttled(use, cpuLimit));
  const cores = Math.max(LEAST.cpu, Math.ceil(use.cpu.p95 * 100 - 1e-3) / 100);
  return keptIfClose(Math.min(cores, cpuLimit), cpuReservation, CLOSE_ENOUGH.reservation);
}

/** What explains the figures, where nothing is wrong. */
function remarksOn(subject: Subject, use: UseSummary, basis: NonNullable<Advice["basis"]>): Finding[] {
  const { starts, current } = subject;
  const startPeak = startPeakOf(subject);
  const standsOut = startPeak > 1.25 * use.memory.p95 + CACHE_ROOM.always && startPeak >= 0.99 * basis.peak;
  return [
    ...(standsOut ? [say.startPeak(startPeak, startPeak === starts?.watched, use)] : []),
    ...(starts && starts.watched === undefined ? [say.startUnwatched()] : []),
    ...(basis.peak >= 0.95 * (current.memoryLimit ?? Infinity) ? [say.nearLimit(current.memoryLimit!)] : []),
    ...(use.memory.cache > basis.cache ? [say.pageCache(use.memory.cache, basis.cache)] : []),
    ...(starts && use.meansOnly > use.measured / 10 ? [say.meansOnly(use)] : []),
  ];
}

/** Advice for one service, as if every node were large enough. `minHistory` is in milliseconds. */
export function advise(subject: Subject, minHistory: number): Advice {
  const { use, starts, current, kills } = subject;
  const peak = Math.max(use?.memory.peak ?? 0, startPeakOf(subject));
  const cutOff = unansweredKills(subject, peak);
  const killedAt = cutOff.reduce((most, { limit }) => Math.max(most, limit), 0);
  const latest = cutOff.filter(({ limit }) => limit === killedAt);
  const neverStarted = latest.length > 1 && latest.every(({ age = Infinity }) => age < AFTER_KILL.startSeconds);
  const raised = wholeMebibytes(killedAt * (neverStarted && !use?.growth ? AFTER_KILL.atStart : AFTER_KILL.usual));
  // Until it has shown what it needs, a limit that was raised further by hand stays.
  const afterKill = killedAt > 0 ? Math.max(raised, current.memoryLimit ?? 0) : 0;
  const leastLimit = Math.max(peak, killedAt) * (1 + HEADROOM.least);
  const nodeKills = kills.filter(({ cause }) => cause === "node");
  const findings = nodeKills.length > 0 ? [say.nodeRanOut(nodeKills.length)] : [];

  if (!use || use.measured < minHistory) {
    // A kill at the limit that it still has is proof enough that this one is too low.
    if (killedAt === 0 || killedAt < (current.memoryLimit ?? Infinity))
      return {
        subject,
        sizes: {},
        confidence: "none",
        findings: [...findings, say.tooLittleHistory(use?.measured ?? 0, minHistory)],
        leastLimit,
      };
    findings.unshift(say.oomKilled(latest.length, killedAt));
    return { subject, sizes: { memoryLimit: afterKill }, confidence: "low", findings, leastLimit };
  }

  const cacheRoom = CACHE_ROOM.always + Math.min(use.memory.cache, Math.max(CACHE_ROOM.bytes, CACHE_ROOM.share * peak));
  const basis = { peak, headroom: headroomAbove(peak, use), cache: starts ? cacheRoom : 0 };
  const usual = Math.max(LEAST.limit, wholeMebibytes(peak + basis.headroom + basis.cache));
  let memoryLimit = Math.max(usual, afterKill);
  if (use.growth) {
    // A heap that is filling up looks the same, so the limit is raised once to see whether it levels off.
    const hasOutgrownTwo = new Set(kills.flatMap(({ cause, limit }) => (cause !== "node" && limit) || [])).size > 1;
    const bound = current.memoryLimit ?? Math.max(usual, wholeMebibytes(LEAK_ROOM * peak));
    memoryLimit = hasOutgrownTwo && current.memoryLimit ? bound : Math.max(bound, afterKill);
    findings.unshift(say.leak(use.growth, latest.length, hasOutgrownTwo));
  } else if (killedAt > 0) findings.unshift(say.oomKilled(latest.length, killedAt));
  else if ((current.memoryLimit ?? 0) >= leastLimit)
    memoryLimit = keptIfClose(usual, current.memoryLimit, CLOSE_ENOUGH.limit);

  const held = Math.max(LEAST.reservation, wholeMebibytes(Math.max(use.memory.p95, neverStarted ? killedAt : 0)));
  const sizes: Sizes = {
    cpuReservation: cpuReservationOf(subject, use, findings),
    memoryReservation: Math.min(memoryLimit, keptIfClose(held, current.memoryReservation, CLOSE_ENOUGH.reservation)),
    memoryLimit,
  };
  const isCutOff = use.growth !== undefined || killedAt > 0;
  findings.push(...remarksOn(subject, use, basis).filter(({ code }) => !isCutOff || code === "means-only"));
  return { subject, sizes, confidence: confidenceOf(use, findings), findings, basis, leastLimit };
}
