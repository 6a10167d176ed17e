import { groupBy } from "../../base/collections.js";
import { nameList, percent, plural } from "../../base/text.js";
import { formatDuration } from "../../base/units.js";
import { formatLimit, LIMIT_KEYS } from "../../cluster/limits.js";
import type { LimitRow } from "../../control/limits/overview.js";
import { type HoldRow, isHeldBack, type TargetRow } from "../../control/limits/protection.js";
import type { Event } from "../../store/events.js";
import { paragraphs, table, wrap } from "./table.js";

export type LimitsView = {
  limits: LimitRow[];
  targets: TargetRow[];
  holds: HoldRow[];
  /** Labels that cannot be read. */
  faults: { service: string; fault: string }[];
  notes: string[];
  /** Newest first. */
  events: Event[];
};

function counted(rows: readonly { state: string }[], noun: string): string[] {
  const counts = [...groupBy(rows, ({ state }) => state)].map(([state, { length }]) => `${length} ${state}`);
  return rows.length > 0 ? [`${plural(rows.length, noun)}: ${counts.join(", ")}.`] : [];
}

function whoIsHeld({ targets, holds }: LimitsView): string[] {
  const pairs = holds.filter(isHeldBack).map(({ service, victim, node }) => `${service} for ${victim} on ${node}`);
  if (pairs.length > 0) return [`Held back now: ${nameList([...new Set(pairs)])}.`];
  const isKnown =
    targets.some(({ state }) => state === "in force") && !targets.some(({ state }) => state === "unknown");
  return isKnown ? ["Nothing is held back now."] : [];
}

function verdict(view: LimitsView): string[] {
  const lines = [...whoIsHeld(view), ...counted(view.targets, "target"), ...counted(view.limits, "limit")];
  if (lines.length > 0) return lines;
  return [view.faults.length > 0 ? "No limit is in force." : "No limit is wanted or in force."];
}

function targetTable(targets: readonly TargetRow[]): string[] {
  const rows = targets.map(({ service, target, source, state, reason }) => [
    service,
    target === undefined ? "-" : percent(target),
    source ?? "-",
    state,
    reason,
  ]);
  return rows.length > 0 ? table(["PROTECTED", "MAY WAIT", "FROM", "STATE", "WHY"], rows, ["WHY"]) : [];
}

function holdTable(holds: readonly HoldRow[]): string[] {
  const rows = holds.map((hold) => [
    hold.slot ? `${hold.service}.${hold.slot}` : hold.service,
    hold.node,
    isHeldBack(hold) ? hold.victim : "itself",
    formatDuration(hold.age),
    hold.how,
  ]);
  return rows.length > 0 ? table(["TASK", "NODE", "FOR", "SINCE", "GETS"], rows, ["GETS"]) : [];
}

function cells({ service, slot, node, limit, origin, wanted, actual, state, reason }: LimitRow): string[] {
  return [
    slot ? `${service}.${slot}` : service,
    node ?? "-",
    LIMIT_KEYS[limit],
    origin,
    formatLimit(limit, wanted),
    actual === undefined ? "-" : formatLimit(limit, actual) || "all",
    state,
    reason,
  ];
}

function nextStep({ limits, targets, holds, faults, notes }: LimitsView): string[] {
  if ([...limits, ...targets].some(({ state }) => state === "unknown"))
    return ["Next: run swarmopt daemon on a manager, and swarmopt agent on the other nodes"];
  if (limits.length + targets.length + holds.length + faults.length + notes.length > 0) return [];
  return ["Next: swarmopt set SERVICE io.write-bps=50MB, or cpuset=0-1"];
}

export function renderLimits(view: LimitsView, now: number): string[] {
  const { limits, faults, notes, events } = view;
  const header = ["TASK", "NODE", "LIMIT", "FROM", "WANTED", "ACTUAL", "STATE", "WHY"];
  const past = events.map(({ at, kind, message }) => [`${formatDuration(now - at)} ago`, kind, message]);
  return paragraphs(
    [...verdict(view), ...notes].flatMap((line) => wrap(line)),
    targetTable(view.targets),
    holdTable(view.holds),
    limits.length > 0 ? table(header, limits.map(cells), ["WHY"]) : [],
    faults.flatMap(({ service, fault }) => wrap(`${service}: ${fault}`)),
    past.length > 0 ? table(["WHEN", "EVENT", "WHAT"], past, ["WHAT"]) : [],
    nextStep(view),
  );
}
