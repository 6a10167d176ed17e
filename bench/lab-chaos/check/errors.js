import { elections, overlaps } from "./history.js";

/** Whatever the faults, no process ends or complains with an error that its authors did not foresee. */

/** A call that began during an outage can take this long to fail. */
const CALL_DEADLINE = 25_000;
/** What a process says when it cannot reach a swarm that has a leader. Any other error is no outage's doing. */
const OUT_OF_REACH =
  /Cannot reach Docker|did not answer|has no leader|Check the engine's log|being prepared|took over the lease/;

const isLogLine = (line) => line.startsWith("{") && line.endsWith("}");
const linesOf = ({ stderr = "" }) => stderr.split("\n");

export function* crashes(record) {
  for (const actor of record.actors) {
    const line = linesOf(actor).find((each) => !isLogLine(each) && /unexpected: |TypeError|^\s+at /.test(each));
    if (line) yield { at: actor.end, what: `${actor.id} said: ${line.slice(0, 200)}` };
  }
}

function excuseFor(record, actor, { at, msg, text }) {
  // What such a move cost is for the other checks to say.
  if (msg === "move failed") return "a move failed, and said why";
  if (!OUT_OF_REACH.test(text)) return undefined;
  const covers = (span) => overlaps({ at: span.at, end: span.end + CALL_DEADLINE }, { at, end: at });
  if (record.faults.some((fault) => fault.node && fault.node === record.nodeIds[actor.node] && covers(fault)))
    return "its own manager was off or cut off";
  return elections(record).some(covers) ? "the swarm had no leader" : undefined;
}

/** A daemon outlives a round that throws, and only logs it. Each such line has an `excuse` or none. */
export function* errorsLogged(record) {
  for (const actor of record.actors)
    for (const line of linesOf(actor).filter(isLogLine)) {
      const { level, time, msg, ...fields } = JSON.parse(line);
      if (level !== "error" && level !== "fatal") continue;
      const error = { at: Date.parse(time), msg, text: JSON.stringify(fields) };
      yield { ...error, actor: actor.id, excuse: excuseFor(record, actor, error) };
    }
}

export function* unexplainedErrors(record) {
  for (const { at, actor, msg, text, excuse } of errorsLogged(record))
    if (!excuse) yield { at, what: `${actor} logged "${msg}": ${text.slice(0, 200)}` };
}

export function* earlyExits({ actors, faults, nodeIds, ended }) {
  for (const { id, args, node, end } of actors) {
    if (!["daemon", "agent"].includes(args[0]) || !(end < ended)) continue;
    const isCause = (fault) =>
      fault.actor === id ||
      (fault.kind.startsWith("kill") && fault.node === nodeIds[node] && overlaps(fault, { at: end, end }));
    if (!faults.some(isCause)) yield { at: end, what: `${id} ended, though nothing stopped it` };
  }
}
