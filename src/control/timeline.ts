import { percent, plural } from "../base/text.js";
import { formatDuration } from "../base/units.js";
import { type History, type MoveEntry, type PlanEntry, readHistory } from "../store/history.js";
import type { LimitEvent } from "../store/limits.js";
import type { Store } from "../store/store.js";

export type Timeline = History & { limits: LimitEvent[] };
export type TimelineEvent = { at: number; what: string; detail: string };

const MOST_LIMIT_EVENTS = 10_000;

export function readTimeline(store: Store, query: { from: number; proposed?: boolean }): Timeline {
  const limits = store.limits.events(MOST_LIMIT_EVENTS).filter(({ at }) => at >= query.from);
  return { ...readHistory(store.database, query), limits: limits.reverse() };
}

function describePlan({ author, status, goal, moves, verdict, predictedGain, measuredGain }: PlanEntry): string {
  if (moves === 0) return `${verdict}, by ${author}`;
  const measured = measuredGain === undefined ? "not measured" : `${percent(measuredGain)} measured`;
  const gains = `${percent(predictedGain)} predicted${status === "proposed" ? "" : `, ${measured}`}`;
  return `${plural(moves, "move")} for ${goal}, by ${author}, ${status}. Gain: ${gains}.`;
}

function describeMove({ message, milliseconds, reason, planner }: MoveEntry): string {
  const why = reason === undefined ? "" : ` Why: ${reason}.`;
  return `${message} Took ${formatDuration(milliseconds)}.${why}${planner === undefined ? "" : ` Planner: ${planner}.`}`;
}

/** One line each, oldest first. */
export function eventsOf({ plans, moves, limits }: Timeline): TimelineEvent[] {
  return [
    ...plans.map((plan) => ({ at: plan.at, what: `plan ${plan.id}`, detail: describePlan(plan) })),
    ...moves.map((move) => ({ at: move.at, what: move.ok ? "move" : "FAILED", detail: describeMove(move) })),
    ...limits.map(({ at, kind, message }) => ({ at, what: "limits", detail: `${kind}: ${message}` })),
  ].sort((a, b) => a.at - b.at);
}
