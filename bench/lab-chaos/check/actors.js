import { accepted, leaseWrites, markIn, movesOf, overlaps } from "./history.js";

/** One process acts at a time, and none when it has been told not to. */

/** As docs/guides/install.md promises. */
const LEASE_EXPIRY = 20_000;

export function* writesWithoutLease(record) {
  const leases = leaseWrites(record);
  for (const { at, actor, kind } of [...accepted(record, "services"), ...accepted(record, "nodes")]) {
    const last = leases.findLast((write) => write.end <= at);
    if (last?.actor !== actor || !last.holder) yield { at, what: `${actor} wrote to ${kind} without the lease` };
  }
}

export function* stolenLeases(record) {
  const leases = leaseWrites(record);
  for (const [index, { at, end, actor }] of leases.entries()) {
    const before = leases[index - 1];
    if (!before?.holder || before.actor === actor || end - before.at >= LEASE_EXPIRY) continue;
    const died = record.actors.some((each) => each.id === before.actor && each.end <= at);
    if (!died) yield { at, what: `${actor} took the lease from ${before.actor}, which was alive` };
  }
}

/** By the spec and not only by the journal, since a rival that overwrites the journal seems to close it. */
function isStillSteered(record, move, time) {
  const last = accepted(record, "services").findLast(({ at, body }) => at < time && body.Name === move.service);
  const isReplaced = record.changes.some(
    (change) =>
      change.kind?.endsWith("deploy") &&
      change.services.some(({ name }) => name === move.service) &&
      overlaps(change, { at: last.at, end: time }),
  );
  // A write whose answer was lost may have restored the spec.
  const mayBeRestored = record.writes.some(
    ({ at, status, body }) =>
      last.at < at && at < time && body.Name === move.service && (status === 0 || status >= 500),
  );
  return markIn(last.body) !== undefined && !isReplaced && !mayBeRestored;
}

export function* movesAtOnce(record) {
  const moves = movesOf(record);
  for (const [index, { at, actor }] of moves.entries()) {
    const before = moves[index - 1];
    if (before && (!(before.end <= at) || isStillSteered(record, before, at)))
      yield { at, what: `${actor} began a move before that of ${before.actor} had ended` };
  }
}

export function* movesWithoutJournal(record) {
  const moves = movesOf(record);
  for (const { at, body, actor } of accepted(record, "services"))
    if (markIn(body) && !moves.some(({ id }) => id === markIn(body).move))
      yield { at, what: `${actor} moved ${body.Name} without a journal` };
}

/** From the answer to each `pause` until the next `resume` was sent. */
export function pausesOf(record) {
  const switches = record.writes.filter(
    ({ body, status }) => body.Name === "swarmopt-pause" && status >= 200 && status < 300,
  );
  return switches.flatMap(({ actor, end }, index) =>
    actor.startsWith("pause") ? { at: end, end: switches[index + 1]?.at ?? Infinity } : [],
  );
}

export function* movesWhilePaused(record) {
  for (const { opened, actor, service } of movesOf(record))
    if (pausesOf(record).some(({ at, end }) => at < opened && opened < end))
      yield { at: opened, what: `${actor} began to move ${service} during a pause` };
}

/** A daemon that gets SIGTERM leaves nothing for another to repair. */
export function* untidyExits(record) {
  for (const { kind, actor, at } of record.faults) {
    const last = kind.startsWith("SIGTERM") && leaseWrites(record).findLast((write) => write.actor === actor);
    if (last && (last.holder || last.journal)) yield { at, what: `${actor} left its lease or its move open` };
  }
}
