import { accepted, elections, intentAt, isServing, movesOf, overlaps, seenAt } from "./history.js";

/** Every replica that stopped serving, and why. */

/** A node that was off reports its dead tasks only once it is back. */
const AFTERMATH = 10_000;
/** How long the effect of a write may take to show. */
const LAG = 3000;
/** How long a service may stay short of replicas while no fault is in force. */
const LONGEST_SHORTFALL = 30_000;

const nameOf = (record, id) => seenAt(record.services, Infinity).find((service) => service.id === id).spec.Name;
const servingIn = ({ items }, service) => items.filter((task) => task.service === service && isServing(task));

/** Each task that served in one sample and not in the next, with the span between the two. */
function* departures(record) {
  for (const [index, sample] of record.tasks.entries())
    for (const task of record.tasks[index - 1]?.items.filter(isServing) ?? []) {
      const serving = servingIn(sample, task.service);
      if (serving.some(({ id }) => id === task.id)) continue;
      const name = nameOf(record, task.service);
      yield { task, name, serving, at: sample.at, end: sample.end, intent: intentAt(record, name, sample.end) };
    }
}

function nodeFailed(record, gone) {
  const { node } = gone.task;
  const isDown = (time) => seenAt(record.nodes, time).some(({ id, state }) => id === node && state === "down");
  const struck = (fault) => fault.node === node && overlaps({ ...fault, end: fault.end + AFTERMATH }, gone);
  return record.faults.some(struck) || isDown(gone.at) || isDown(gone.end + LAG);
}

/** Costs that the owner has asked for. */
function ordinaryCause(record, gone, move) {
  const { task, intent } = gone;
  if (nodeFailed(record, gone)) return "its node failed";
  if (intent.order === "stop-first" && !task.env.includes(`RELEASE=${intent.release}`))
    return "the owner's stop-first rollout";
  if (move?.method === "restart" && move.from === task.node && gone.serving.length === intent.replicas - 1)
    return "a restart move";
  return undefined;
}

/** Each is the heading of a row under Limits in docs/moving.md. */
export const LIMITS = {
  update: "You update or scale the service during its move",
  deploy: "You deploy its stack during its move",
  leader: "The leader changes during a move",
};

function limitMet(record, gone, move) {
  if (!move) return undefined;
  const until = { at: move.at, end: Math.min(gone.end, move.end ?? Infinity) };
  const change = record.changes.find(
    (each) => each.services.some(({ name }) => name === gone.name) && overlaps(each, until),
  );
  if (change) return change.kind.endsWith("deploy") ? LIMITS.deploy : LIMITS.update;
  return elections(record).some((election) => overlaps(election, until)) ? LIMITS.leader : undefined;
}

/** The departures that left a slot empty and a service short. Each has a `cause`, an `excuse` or neither. */
export function lossesOf(record) {
  const moves = movesOf(record);
  const excused = new Set();
  // Two tasks that leave one slot at once are one replica.
  const isFirstOfSlot = ({ name, task, at }, index, all) =>
    index === all.findIndex((other) => other.name === name && other.task.slot === task.slot && other.at === at);
  return [...departures(record)]
    .filter(
      ({ task, serving, intent }) =>
        serving.length < intent.replicas && !serving.some(({ slot }) => slot === task.slot),
    )
    .filter(isFirstOfSlot)
    .map((gone) => {
      const move = moves.findLast(
        ({ service, at, end = Infinity }) => service === gone.name && overlaps({ at, end: end + LAG }, gone),
      );
      const cause = ordinaryCause(record, gone, move);
      // No limit costs a move more than one replica.
      const excuse = cause || excused.has(move) ? undefined : limitMet(record, gone, move);
      if (excuse) excused.add(move);
      return { ...gone, cause, excuse };
    });
}

function* shortfalls(record, { id, spec }) {
  const isShort = (sample) => servingIn(sample, id).length < intentAt(record, spec.Name, sample.end).replicas;
  let since;
  for (const sample of record.tasks.filter(({ at }) => at >= record.began)) {
    const calmFrom = Math.max(since, ...record.faults.filter(({ at }) => at < sample.at).map(({ end }) => end));
    if (sample.at - calmFrom > LONGEST_SHORTFALL)
      return yield { at: since, what: `${spec.Name} stayed short of replicas` };
    since = isShort(sample) ? (since ?? sample.at) : undefined;
  }
  if (isShort({ ...record.tasks.at(-1), end: record.ended }))
    yield { at: record.ended, what: `${spec.Name} ends short of replicas` };
}

export function* lostCapacity(record) {
  for (const { at, name, task, cause, excuse } of lossesOf(record))
    if (!cause && !excuse) yield { at, what: `${name}.${task.slot} stopped with nothing in its place` };
  for (const service of record.services.at(-1).items) yield* shortfalls(record, service);
}

export function* pinnedMoved(record) {
  for (const { at, actor, body } of accepted(record, "services"))
    if (intentAt(record, body.Name, at).pinned) yield { at, what: `${actor} wrote to ${body.Name}` };
  for (const gone of departures(record))
    if (gone.intent.pinned && !nodeFailed(record, gone))
      yield { at: gone.at, what: `${gone.name} left a healthy node` };
}
