import { crashes, movesWhilePaused, pausesOf, rivalMoves, untidyExits } from "./actors.js";
import { lossesOf, lostCapacity, pinnedMoved } from "./capacity.js";
import { lostChanges, strays } from "./changes.js";
import { movesOf, overlaps } from "./history.js";

export const RULES = {
  "lost user change": lostChanges,
  "stray constraint, label or pause": strays,
  "pinned task moved": pinnedMoved,
  "moves by rival actors": rivalMoves,
  "unexplained loss of capacity": lostCapacity,
  "move begun during a pause": movesWhilePaused,
  "move left open on SIGTERM": untidyExits,
  "unforeseen error": crashes,
};

/** Everything that is wrong in a record, as `{ rule, at, what }`. */
export function findingsIn(record) {
  if (record.failure) return [{ rule: "run not finished", at: record.began, what: record.failure }];
  return Object.entries(RULES).flatMap(([rule, find]) => [...find(record)].map((finding) => ({ rule, ...finding })));
}

/** One word for each thing that happened, to be counted. */
export function* eventsIn(record) {
  const moves = movesOf(record);
  const nodeOf = (id) => record.actors.find((actor) => actor.id === id)?.node;
  for (const { actor, closer, landed } of moves) {
    yield "moves begun";
    yield `moves begun by ${actor.startsWith("daemon") ? "a daemon" : "hand"}`;
    if (landed) yield "moves landed";
    if (closer && closer !== actor)
      yield `moves repaired from ${nodeOf(closer) === nodeOf(actor) ? "the same" : "another"} manager`;
  }
  for (const fault of record.faults) {
    yield `faults: ${fault.kind}`;
    if (fault.step) yield "faults during a move";
  }
  for (const change of record.changes.filter(({ at }) => at >= record.began)) {
    yield "user changes";
    const isHit = (move) => change.services.some(({ name }) => name === move.service) && overlaps(change, move);
    if (moves.some(isHit)) yield "user changes to a service during its move";
    if (change.refusals.some((text) => text.includes("out of sequence"))) yield "user changes typed again after a race";
  }
  for (const { args, stderr = "", at } of record.actors.filter(({ args }) => args[0] === "move")) {
    if (stderr.includes("Another swarmopt")) yield "rivals refused for the lease";
    else if (args[1].startsWith("pinned") && stderr.includes("Refused")) yield "rivals refused for a pin";
    if (stderr.includes("Paused by") && pausesOf(record).some((pause) => pause.at < at))
      yield "rivals refused for a pause";
  }
  for (const { cause, excuse } of lossesOf(record))
    if (cause ?? excuse) yield cause ? `replicas down: ${cause}` : `replicas down, excused: ${excuse}`;
}

export function tally(words) {
  const counts = {};
  for (const word of words) counts[word] = (counts[word] ?? 0) + 1;
  return counts;
}
