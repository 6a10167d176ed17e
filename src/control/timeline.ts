import { percent, plural } from "../base/text.js";
import { formatDuration } from "../base/units.js";
import type { Event, NewEvent } from "../store/events.js";
import { type History, type MoveEntry, type PlanEntry, readHistory } from "../store/history.js";
import type { Store } from "../store/store.js";

/** `actions` are drains, rollbacks and all that recovery did. */
export type Timeline = History & { limits: Event[]; actions: Event[] };
export type TimelineEvent = { at: number; what: string; detail: string };

const MOST_EVENTS = 10_000;

/** A database that cannot be written shows in the daemon's health, and must not stop an action half way. */
export function recorderOf(store: Store): (event: NewEvent) => void {
  return (event) => {
    try {
      store.events.add(event);
    } catch {}
  };
}

export function readTimeline(store: Store, query: { from: number; proposed?: boolean }): Timeline {
  const events = store.events
    .latest(MOST_EVENTS)
    .filter(({ at }) => at >= query.from)
    .reverse();
  return {
    ...readHistory(store.database, query),
    limits: events.filter(({ topic }) => topic === "limits"),
    actions: events.filter(({ topic }) => topic !== "limits"),
  };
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
export function eventsOf({ plans, moves, limits, actions }: Timeline): TimelineEvent[] {
  return [
    ...plans.map((plan) => ({ at: plan.at, what: `plan ${plan.id}`, detail: describePlan(plan) })),
    ...moves.map((move) => ({ at: move.at, what: move.ok ? "move" : "FAILED", detail: describeMove(move) })),
    ...limits.map(({ at, kind, message }) => ({ at, what: "limits", detail: `${kind}: ${message}` })),
    ...actions.map(({ at, topic, kind, message }) => ({
      at,
      what: kind === "done" ? topic : "FAILED",
      detail: message,
    })),
  ].sort((a, b) => a.at - b.at);
}
