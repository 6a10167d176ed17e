import { LINE_PREFIX, type LineKind } from "../protocol/job.js";

/** Docker splits a line of a log at 16 kB. */
const PIECE = 8000;

/** A job answers in its log, as base64, so that no name on the node can pass for a line of ours. */
export function tell(kind: LineKind, value: unknown): void {
  const text = Buffer.from(JSON.stringify(value ?? null)).toString("base64");
  for (let at = 0; at < text.length; at += PIECE) console.log(`${LINE_PREFIX} ${kind} ${text.slice(at, at + PIECE)}`);
}
