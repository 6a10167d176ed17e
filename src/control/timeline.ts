import { sum } from "../base/collections.js";
import { percent, plural } from "../base/text.js";
import { formatDuration, MINUTE } from "../base/units.js";
import type { Activity } from "../cluster/activity.js";
import type { Event, NewEvent } from "../store/events.js";
import { type History, type MoveEntry, type PlanEntry, readHistory } from "../store/history.js";
import type { Store } from "../store/store.js";
import { eventsWith } from "./watch/recorder.js";

/** `actions` are drains, rollbacks and all that recovery did. `swarm` is what happened without swarmopt. */
export type Timeline = History & { limits: Event[]; actions: Event[]; swarm: Event[] };
export type TimelineEvent = { at: number; what: string; detail: string };

/** What is seen and not done, with the word that a line shows for it. */
const SWARM_TOPICS = new Map([
  ...[
    "deploy",
    "scale",
    "crash",
    "unhealthy",
    "guard",
    "node",
    "leader",
    "heat",
    "neighbour",
    "data",
    "maintenance",
    "swarmopt",
  ].map((topic) => [topic, topic] as const),
  ["oom", "OOM kill"],
  ["crash-loop", "crash loop"],
  ["own-limit", "own limit"],
  ["standstill", "swarmopt"],
]);

/** Like failures that follow each other within this time are a run, and a run of more than this many is one line. */
const RUN = { gap: 10 * MINUTE, longest: 10 };

/** A database that cannot be written shows in the daemon's health, and must not stop an action half way. */
export function recorderOf(store: Store): (event: NewEvent) => void {
  return (event) => {
    try {
      store.events.add(event);
    } catch {}
  };
}

/** `activity` adds what Swarm shows now and nobody has recorded yet. */
export function readTimeline(store: Store, query: { from: number; proposed?: boolean }, activity?: Activity): Timeline {
  const events = eventsWith(store, activity, query.from);
  const isOfSwarm = ({ topic, kind }: Event): boolean =>
    SWARM_TOPICS.has(topic) && kind !== "done" && kind !== "failed";
  return {
    ...readHistory(store.database, query),
    limits: events.filter(({ topic }) => topic === "limits"),
    actions: events.filter((event) => event.topic !== "limits" && !isOfSwarm(event)),
    swarm: events.filter(isOfSwarm),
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

function withRunsFolded(events: readonly Event[]): Event[] {
  const runs: Event[][] = [];
  const open = new Map<string, Event[]>();
  for (const event of events) {
    const key = `${event.topic} ${event.kind} ${event.subject}`;
    const last = event.taskId === undefined ? undefined : open.get(key)?.at(-1);
    if (last && event.at - (last.until ?? last.at) <= RUN.gap) open.get(key)!.push(event);
    else open.set(key, runs[runs.push([event]) - 1]!);
  }
  return runs.flatMap((run) => {
    const [first, last] = [run[0]!, run.at(-1)!];
    const count = sum(run.map((event) => event.count ?? 1));
    return count > RUN.longest || first.topic === "guard" ? { ...first, count, until: last.until ?? last.at } : run;
  });
}

function describeEvent({ at, message, count = 1, until = at, command }: Event): string {
  if (command !== undefined) return `${message} Run: ${command}`;
  return count === 1 ? message : `${message} ${count - 1} more like it followed in ${formatDuration(until - at)}.`;
}

/** One line each, oldest first. A long run of like failures is one line, unless `unfolded` asks for each. */
export function eventsOf({ plans, moves, limits, actions, swarm }: Timeline, unfolded = false): TimelineEvent[] {
  return [
    ...plans.map((plan) => ({ at: plan.at, what: `plan ${plan.id}`, detail: describePlan(plan) })),
    ...moves.map((move) => ({ at: move.at, what: move.ok ? "move" : "FAILED", detail: describeMove(move) })),
    ...limits.map(({ at, kind, message }) => ({ at, what: "limits", detail: `${kind}: ${message}` })),
    ...actions.map(({ at, topic, kind, message }) => ({
      at,
      what: kind === "failed" ? "FAILED" : topic,
      detail: message,
    })),
    ...(unfolded ? swarm : withRunsFolded(swarm)).map((event) => ({
      at: event.at,
      what: SWARM_TOPICS.get(event.topic)!,
      detail: describeEvent(event),
    })),
  ].sort((a, b) => a.at - b.at);
}
