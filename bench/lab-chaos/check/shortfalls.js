import { LIMITS } from "./capacity.js";
import { elections, intentAt, movesOf, overlaps, seenAt, servingIn } from "./history.js";

/** How long each service stayed short of replicas. A fault stops that clock while it explains the wait, and never resets it. */

const LONGEST_SHORTFALL = 30_000;
/** A standby sees an open journal within 5 s, and waits 20 s for the lease. */
const TAKEOVER = 25_000;

/** By slots, since two tasks in one slot do not make up for an empty one. */
function isShortAt(record, { id, spec }, time) {
  const slots = new Set(servingIn({ items: seenAt(record.tasks, time) }, id).map(({ slot }) => slot));
  return slots.size < intentAt(record, spec.Name, time).replicas;
}

/** The tasks are sampled only when they change, so the owner's changes and the run's two ends are looked at too. */
function* shortSpans(record, service) {
  const { began, ended, tasks, changes } = record;
  const times = [began, ...[...tasks, ...changes].map(({ end }) => end).filter((time) => time > began && time < ended)];
  let at;
  for (const time of times.toSorted((a, b) => a - b))
    if (isShortAt(record, service, time)) at ??= time;
    else if (at !== undefined) {
      yield { at, end: time };
      at = undefined;
    }
  if (at !== undefined) yield { at, end: ended };
}

/** The spans in which this service could not be made whole. */
function* obstaclesFor(record, { id, spec }) {
  for (const fault of record.faults) {
    const seen = [
      seenAt(record.tasks, fault.at),
      ...record.tasks.filter((each) => overlaps(each, fault)).map(({ items }) => items),
    ];
    const isHit = ({ service, node, desired }) => service === id && node === fault.node && desired === "running";
    if (fault.node && seen.flat().some(isHit)) yield { ...fault, excuse: "a node with one of its tasks was out" };
  }
  for (const election of elections(record)) yield { ...election, excuse: "the swarm had no leader" };
  for (const move of movesOf(record).filter(({ service }) => service === spec.Name)) {
    const death = record.actors.find((actor) => actor.id === move.actor)?.end;
    const closed = move.end ?? Infinity;
    if (death < closed) yield { at: death, end: Math.min(closed, death + TAKEOVER), excuse: LIMITS.death };
  }
}

function timeOutside(span, obstacles) {
  let [time, reached] = [0, span.at];
  for (const { at, end } of obstacles.toSorted((a, b) => a.at - b.at)) {
    time += Math.max(0, at - reached);
    reached = Math.max(reached, end);
  }
  return time + Math.max(0, span.end - reached);
}

/** Every shortfall of over 30 s, with how much of it is `unexplained` by its `excuses`. */
export function* longShortfallsOf(record) {
  for (const service of record.services.at(-1).items)
    for (const span of shortSpans(record, service)) {
      if (span.end - span.at <= LONGEST_SHORTFALL) continue;
      const obstacles = [...obstaclesFor(record, service)].filter((each) => overlaps(each, span));
      const unexplained = timeOutside(span, obstacles);
      const excuses = [...new Set(obstacles.map(({ excuse }) => excuse))];
      yield { ...span, name: service.spec.Name, unexplained, excuses, isExcused: unexplained <= LONGEST_SHORTFALL };
    }
}

export function* unexplainedShortfalls(record) {
  const seconds = (time) => `${Math.round(time / 1000)} s`;
  for (const { at, end, name, unexplained, isExcused } of longShortfallsOf(record))
    if (!isExcused)
      yield {
        at,
        what: `${name} was short of replicas for ${seconds(end - at)}, ${seconds(unexplained)} with no cause`,
      };
}

export function* endsShort(record) {
  for (const service of record.services.at(-1).items)
    if (isShortAt(record, service, record.ended))
      yield { at: record.ended, what: `${service.spec.Name} ends short of replicas` };
}
