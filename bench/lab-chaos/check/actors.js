import { accepted, leaseWrites, markIn, movesOf } from "./history.js";

/** One process acts at a time, and none when it has been told not to. */

/** As docs/moving.md promises. */
const LEASE_EXPIRY = 20_000;

export function* rivalMoves(record) {
  const leases = leaseWrites(record);
  for (const { at, actor, kind } of [...accepted(record, "services"), ...accepted(record, "nodes")]) {
    const last = leases.findLast((write) => write.end <= at);
    if (last?.actor !== actor || !last.holder) yield { at, what: `${actor} wrote to ${kind} without the lease` };
  }
  for (const [index, { at, end, actor }] of leases.entries()) {
    const before = leases[index - 1];
    if (!before?.holder || before.actor === actor || end - before.at >= LEASE_EXPIRY) continue;
    const died = record.actors.some((each) => each.id === before.actor && each.end <= at);
    if (!died) yield { at, what: `${actor} took the lease from ${before.actor}, which was alive` };
  }
  const moves = movesOf(record);
  for (const [index, move] of moves.entries())
    if (index > 0 && !(moves[index - 1].end <= move.at))
      yield { at: move.at, what: `${move.actor} began a move before that of ${moves[index - 1].actor} had ended` };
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

/** Whatever the faults, no process ends or complains with an error that its authors did not foresee. */
export function* crashes(record) {
  for (const { id, stderr = "", end } of record.actors) {
    const [line] = /^.*(unexpected: |TypeError|\n\s+at ).*$/m.exec(stderr) ?? [];
    if (line) yield { at: end, what: `${id} said: ${line.slice(0, 200)}` };
  }
}
