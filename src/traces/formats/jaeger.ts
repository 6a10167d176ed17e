import { own } from "../../base/collections.js";
import type { Call } from "../entrances.js";
import { type Attributes, pathOf, peerKey, senderKey } from "../names.js";
import { kindNamed, Malformed, type Span, timesOf } from "../span.js";
import type { Batch } from "./batch.js";
import { idOfText, required, spanIds } from "./ids.js";
import { type Fields, numberAt, objectAt, objectsAt, textAt } from "./json.js";
import { TIME_UNITS } from "./time-units.js";

/** What Jaeger's page and query API export. */

const MICROSECONDS = TIME_UNITS.microseconds;

function tagsOf(list: unknown): Attributes {
  return Object.fromEntries(objectsAt(list, "tags").map(({ key, value }) => [textAt(key, "a tag's key"), value]));
}

/** A reference to another trace is a link, not a parent. */
function parentOf(span: Fields, trace: number): number | undefined {
  const references = objectsAt(span.references, "references").filter(
    (reference) => (idOfText(reference.traceID, "traceID") ?? trace) === trace,
  );
  const parent = references.find(({ refType }) => refType === "CHILD_OF") ?? references[0];
  return idOfText(parent?.spanID ?? span.parentSpanID, "a parent's spanID");
}

function spanOf(span: Fields, processes: Fields): Span {
  const trace = required(idOfText(span.traceID, "traceID"), "traceID");
  const process = objectAt(own(processes, textAt(span.processID, "processID") ?? "") ?? span.process, "process");
  const tags = tagsOf(span.tags);
  // A tag may hold any text.
  const kind = kindNamed(textAt(tags["span.kind"], "span.kind")) ?? "unknown";
  return {
    trace,
    ...spanIds(required(idOfText(span.spanID, "spanID"), "spanID"), parentOf(span, trace)),
    sender: senderKey(textAt(process.serviceName, "serviceName"), tagsOf(process.tags)),
    peer: kind === "client" ? peerKey(undefined, tags) : undefined,
    kind,
    shared: false,
    operation: textAt(span.operationName, "operationName") ?? "",
    path: pathOf(tags),
    ...timesOf(numberAt(span.startTime, "startTime", MICROSECONDS), numberAt(span.duration, "duration", MICROSECONDS)),
  };
}

export function readJaegerTrace(trace: Fields, batch: Batch): void {
  const processes = objectAt(trace.processes, "processes");
  for (const span of objectsAt(trace.spans, "spans")) batch.add("microseconds", () => spanOf(span, processes));
}

/** One link of a dependency graph, which Zipkin exports in the same shape. */
export function readDependency(link: Fields, number: number): Call {
  const field = `the callCount of link ${number}`;
  const count = numberAt(link.callCount, field);
  if (count === undefined) throw new Malformed(`${field} is missing`);
  if (count < 0 || count > Number.MAX_SAFE_INTEGER) throw new Malformed(`${field} is not a count`);
  return { from: senderKey(textAt(link.parent, "parent")), to: senderKey(textAt(link.child, "child")), count };
}
