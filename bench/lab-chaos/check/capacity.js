import {
  accepted,
  elections,
  intentAt,
  isServing,
  movesOf,
  nameOf,
  overlaps,
  releaseIn,
  seenAt,
  servingIn,
} from "./history.js";

/** Every replica that stopped serving, and why. Each reason covers only the task and the moment that it explains. */

/** A node that was off reports its dead tasks only once it is back. */
const AFTERMATH = 10_000;
/** How long the effect of a write may take to show. */
const LAG = 3000;

/** Each task that served in one sample and not in the next, with the span between the two. */
function* departures(record) {
  for (const [index, sample] of record.tasks.entries())
    for (const task of record.tasks[index - 1]?.items.filter(isServing) ?? []) {
      const serving = servingIn(sample, task.service);
      if (serving.some(({ id }) => id === task.id)) continue;
      const name = nameOf(record, task.service);
      // Swarm's updater shuts a task down. One that is rejected was evicted by a write to its node.
      const evicted = sample.items.some(({ id, state }) => id === task.id && state === "rejected");
      const intent = intentAt(record, name, sample.end);
      yield { task, name, serving, evicted, intent, at: sample.at, end: sample.end };
    }
}

const isSoonAfter = (span, gone, slack = LAG) => overlaps({ at: span.at, end: (span.end ?? Infinity) + slack }, gone);

function nodeFailure(record, gone) {
  const { id, node } = gone.task;
  const { at: born } = record.tasks.find(({ items }) => items.some((task) => task.id === id));
  const outages = record.faults.filter(
    (fault) => fault.node === node && born <= fault.end && isSoonAfter(fault, gone, AFTERMATH),
  );
  const isDownIn = (items) => items.some((each) => each.id === node && each.state === "down");
  const isDown = [gone.at, gone.end + LAG].some((time) => isDownIn(seenAt(record.nodes, time)));
  // A cut that Swarm never noticed stops no task.
  const wasNoticed = (fault) => record.nodes.some((sample) => overlaps(fault, sample, LAG) && isDownIn(sample.items));
  if (outages.some((fault) => fault.kind.startsWith("kill") || wasNoticed(fault))) return "its node failed";
  return isDown ? "Swarm took its node for down" : undefined;
}

/** The updater has made this very slot a task of a newer release, and takes no more slots at once than it may. */
function isRolledOut(record, { task, intent, serving, end }) {
  const isSuccessor = ({ service, slot, env }) =>
    service === task.service && slot === task.slot && releaseIn(env) > releaseIn(task.env);
  return (
    intent.order === "stop-first" &&
    intent.replicas - serving.length <= intent.parallelism &&
    seenAt(record.tasks, end).some(isSuccessor)
  );
}

/** Each is the heading of a row under "What a move cannot promise" in docs/guides/safe-moves.md. */
export const LIMITS = {
  update: "You update or scale the service during its move",
  deploy: "You deploy its stack during its move",
  leader: "The leader changes during a move",
  death: "swarmopt dies during a move",
};

function limitMet(record, gone, move) {
  const isCause = (span) => overlaps(span, move) && isSoonAfter(span, gone);
  const change = record.changes.find((each) => each.services.some(({ name }) => name === gone.name) && isCause(each));
  if (change && gone.task.node === move.from) return change.kind.endsWith("deploy") ? LIMITS.deploy : LIMITS.update;
  return [move.from, move.to].includes(gone.task.node) && elections(record).some(isCause) ? LIMITS.leader : undefined;
}

/** A `cause` is a cost that the owner has asked for, and an `excuse` is a limit that the manual owns up to. */
function reasonFor(record, gone, move) {
  const failure = nodeFailure(record, gone);
  if (failure) return { cause: failure };
  if (gone.evicted) return {};
  if (isRolledOut(record, gone)) return { cause: "the owner's stop-first rollout" };
  if (!move) return {};
  if (move.method === "restart" && move.from === gone.task.node) return { cause: "a restart move", spent: move };
  const excuse = limitMet(record, gone, move);
  return excuse ? { excuse, spent: move } : {};
}

/** The departures that left a slot empty and a service short. Each has a `cause`, an `excuse` or neither. */
export function lossesOf(record) {
  const moves = movesOf(record);
  // No move may cost more than one replica.
  const spentMoves = new Set();
  // Two tasks that leave one slot at once are one replica.
  const isFirstOfSlot = ({ name, task, at }, index, all) =>
    index === all.findIndex((other) => other.name === name && other.task.slot === task.slot && other.at === at);
  return [...departures(record)]
    .filter(
      ({ task, serving, intent }) =>
        new Set(serving.map(({ slot }) => slot)).size < intent.replicas &&
        !serving.some(({ slot }) => slot === task.slot),
    )
    .filter(isFirstOfSlot)
    .map((gone) => {
      const move = moves.findLast((each) => each.service === gone.name && isSoonAfter(each, gone));
      const { cause, excuse, spent } = reasonFor(record, gone, spentMoves.has(move) ? undefined : move);
      if (spent) spentMoves.add(spent);
      return { ...gone, cause, excuse };
    });
}

export function* unexplainedLosses(record) {
  for (const { at, name, task, cause, excuse } of lossesOf(record))
    if (!cause && !excuse) yield { at, what: `${name}.${task.slot} stopped with nothing in its place` };
}

export function* writesToPinned(record) {
  for (const { at, actor, body } of accepted(record, "services"))
    if (intentAt(record, body.Name, at).pinned) yield { at, what: `${actor} wrote to ${body.Name}` };
}

export function* pinnedLeaving(record) {
  for (const gone of departures(record))
    if (gone.intent.pinned && !nodeFailure(record, gone))
      yield { at: gone.at, what: `${gone.name} left a healthy node` };
}
