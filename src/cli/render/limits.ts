import { groupBy } from "../../base/collections.js";
import { plural } from "../../base/text.js";
import { formatDuration } from "../../base/units.js";
import { formatLimit, LIMIT_KEYS } from "../../cluster/limits.js";
import type { LimitRow } from "../../control/limits/overview.js";
import type { Event } from "../../store/events.js";
import { paragraphs, table, wrap } from "./table.js";

export type LimitsView = {
  limits: LimitRow[];
  /** Labels that cannot be read. */
  faults: { service: string; fault: string }[];
  notes: string[];
  /** Newest first. */
  events: Event[];
};

function verdict({ limits, faults }: LimitsView): string {
  if (limits.length === 0) return faults.length > 0 ? "No limit is in force." : "No limit is wanted or in force.";
  const counts = [...groupBy(limits, ({ state }) => state)].map(([state, rows]) => `${rows.length} ${state}`);
  return `${plural(limits.length, "limit")}: ${counts.join(", ")}.`;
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

function nextStep({ limits, faults, notes }: LimitsView): string[] {
  if (limits.some(({ state }) => state === "unknown"))
    return ["Next: run swarmopt daemon on a manager, and swarmopt agent on the other nodes"];
  if (limits.length + faults.length + notes.length > 0) return [];
  return ["Next: swarmopt set SERVICE io.write-bps=50MB, or cpuset=0-1"];
}

export function renderLimits(view: LimitsView, now: number): string[] {
  const { limits, faults, notes, events } = view;
  const header = ["TASK", "NODE", "LIMIT", "FROM", "WANTED", "ACTUAL", "STATE", "WHY"];
  const past = events.map(({ at, kind, message }) => [`${formatDuration(now - at)} ago`, kind, message]);
  return paragraphs(
    [verdict(view), ...notes.flatMap((note) => wrap(note))],
    limits.length > 0 ? table(header, limits.map(cells), ["WHY"]) : [],
    faults.flatMap(({ service, fault }) => wrap(`${service}: ${fault}`)),
    past.length > 0 ? table(["WHEN", "EVENT", "WHAT"], past, ["WHAT"]) : [],
    nextStep(view),
  );
}
