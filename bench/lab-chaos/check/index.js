import * as actors from "./actors.js";
import { lossesOf, pinnedLeaving, unexplainedLosses, writesToPinned } from "./capacity.js";
import * as changes from "./changes.js";
import { crashes, earlyExits, errorsLogged, unexplainedErrors } from "./errors.js";
import { movesOf, overlaps } from "./history.js";
import { endsShort, longShortfallsOf, unexplainedShortfalls } from "./shortfalls.js";

/** Each rule's checks, by name. bench/lab-chaos-breaks.js shows that every one of them can fire. */
export const RULES = {
  "lost user change": {
    "value set back": changes.valuesSetBack,
    "other field changed": changes.otherFieldsChanged,
    "release missed": changes.releasesMissed,
    "node label lost": changes.nodeLabelsLost,
  },
  "stray constraint, label or pause": {
    "spec left marked": changes.specsLeftMarked,
    "update left open": changes.updatesLeftOpen,
    "node left closed": changes.nodesLeftClosed,
    "node left labelled": changes.nodesLeftLabelled,
    "journal left open": changes.journalsLeftOpen,
  },
  "pinned task moved": { "write to a pinned service": writesToPinned, "pinned task left its node": pinnedLeaving },
  "moves by rival actors": {
    "write without the lease": actors.writesWithoutLease,
    "lease taken from the living": actors.stolenLeases,
    "two moves at once": actors.movesAtOnce,
    "move without a journal": actors.movesWithoutJournal,
  },
  "unexplained loss of capacity": {
    "replica stopped with nothing in its place": unexplainedLosses,
    "short of replicas for 30 s": unexplainedShortfalls,
    "short of replicas at the end": endsShort,
  },
  "move begun during a pause": { "move during a pause": actors.movesWhilePaused },
  "move left open on SIGTERM": { "lease or move kept on SIGTERM": actors.untidyExits },
  "unforeseen error": { crash: crashes, "error in a log": unexplainedErrors, "daemon or agent ended": earlyExits },
};

export const CHECKS = Object.values(RULES).flatMap(Object.keys);

/** Everything that is wrong in a record, as `{ rule, check, at, what }`. */
export function findingsIn(record) {
  const unfinished = "run not finished";
  if (record.failure) return [{ rule: unfinished, check: unfinished, at: record.began, what: record.failure }];
  return Object.entries(RULES).flatMap(([rule, checks]) =>
    Object.entries(checks).flatMap(([check, find]) => [...find(record)].map((found) => ({ rule, check, ...found }))),
  );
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
    if (stderr.includes("Paused by") && actors.pausesOf(record).some((pause) => pause.at < at))
      yield "rivals refused for a pause";
  }
  for (const { cause, excuse } of lossesOf(record))
    if (cause ?? excuse) yield cause ? `replicas down: ${cause}` : `replicas down, excused: ${excuse}`;
  for (const { excuses, isExcused } of longShortfallsOf(record))
    if (isExcused) yield* excuses.map((excuse) => `shortfalls over 30 s, excused: ${excuse}`);
  for (const { excuse } of errorsLogged(record)) if (excuse) yield `errors logged, excused: ${excuse}`;
}

export function tally(words) {
  const counts = {};
  for (const word of words) counts[word] = (counts[word] ?? 0) + 1;
  return counts;
}
