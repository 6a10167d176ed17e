import { type Attributes, pathOf, peerKey, RESOURCE_KEYS, senderKey, SPAN_KEYS } from "../names.js";
import { Malformed, type Span, type SpanKind, timesOf } from "../span.js";
import type { Batch } from "./batch.js";
import { type BinaryIds, idOfText, idsOfBytes, required, spanIds } from "./ids.js";
import { type Fields, flagAt, kindAt, numberAt, objectAt, objectsAt, textAt } from "./json.js";
import { TIME_UNITS } from "./time-units.js";
import * as wire from "./wire.js";

/** Zipkin's v2 list of spans. Field numbers are those of zipkin.proto. Resource attributes come as tags. */

const KINDS: SpanKind[] = ["unstated", "client", "server", "producer", "consumer"];
const MICROSECONDS = TIME_UNITS.microseconds;

type Parts = {
  trace?: number;
  id?: number;
  parent?: number;
  name?: string;
  kind?: SpanKind;
  local?: string;
  remote?: string;
  shared?: boolean;
  start?: number;
  duration?: number;
};

function spanOf(parts: Parts, tags: Attributes): Span {
  const { id, parent } = spanIds(required(parts.id, "id"), parts.parent);
  // To Zipkin a duration of 0 is none: shorter spans are rounded up to a microsecond.
  const { end, duration } = timesOf(parts.start, parts.duration || undefined);
  const { kind = "unstated" } = parts;
  return {
    trace: required(parts.trace, "traceId"),
    id,
    parent,
    sender: senderKey(parts.local, tags),
    peer: kind === "client" || kind === "unstated" ? peerKey(parts.remote, tags) : undefined,
    kind,
    shared: parts.shared === true,
    operation: parts.name ?? "",
    path: pathOf(tags),
    end,
    duration,
  };
}

function jsonSpan(span: Fields): Span {
  if (span.binaryAnnotations !== undefined) throw new Malformed("it is in Zipkin's v1 format, and only v2 is read");
  const kind = textAt(span.kind, "kind");
  const parts = {
    trace: idOfText(span.traceId, "traceId"),
    id: idOfText(span.id, "id"),
    parent: idOfText(span.parentId, "parentId"),
    name: textAt(span.name, "name"),
    kind: kind === undefined ? undefined : kindAt(kind),
    local: textAt(objectAt(span.localEndpoint, "localEndpoint").serviceName, "serviceName"),
    remote: textAt(objectAt(span.remoteEndpoint, "remoteEndpoint").serviceName, "serviceName"),
    shared: flagAt(span.shared, "shared"),
    start: numberAt(span.timestamp, "timestamp", MICROSECONDS),
    duration: numberAt(span.duration, "duration", MICROSECONDS),
  };
  return spanOf(parts, objectAt(span.tags, "tags"));
}

export function readZipkinJson(body: unknown, batch: Batch): void {
  if (!Array.isArray(body)) throw new Malformed("it is not a list of spans");
  for (const span of objectsAt(body, "it")) batch.add("microseconds", () => jsonSpan(span));
}

function readServiceName(reader: wire.Reader): string | undefined {
  let name: string | undefined;
  wire.readMessage(reader, (tag) => {
    if (tag === wire.delimited(1)) name = wire.readString(reader) || undefined;
  });
  return name;
}

function readTag(reader: wire.Reader, into: Fields): void {
  let [key, value] = ["", ""];
  wire.readMessage(reader, (tag) => {
    if (tag === wire.delimited(1)) key = wire.readString(reader);
    else if (tag === wire.delimited(2)) value = wire.readString(reader);
  });
  if (SPAN_KEYS.has(key) || RESOURCE_KEYS.has(key)) into[key] = value;
}

/** Reads to the span's end, and only then can what it gives refuse the span. */
function readSpan(reader: wire.Reader): () => Span {
  const parts: Parts = {};
  const ids: BinaryIds = {};
  const tags: Fields = {};
  wire.readMessage(reader, (tag) => {
    if (tag === wire.delimited(11)) readTag(reader, tags);
    else if (tag === wire.delimited(1)) ids.trace = reader.bytes();
    else if (tag === wire.delimited(2)) ids.parent = reader.bytes();
    else if (tag === wire.delimited(3)) ids.id = reader.bytes();
    else if (tag === wire.varint(4)) parts.kind = KINDS[reader.int32()] ?? "unknown";
    else if (tag === wire.delimited(5)) parts.name = wire.readString(reader);
    else if (tag === wire.fixed64(6)) parts.start = wire.readFixed64(reader) / MICROSECONDS;
    else if (tag === wire.varint(7)) parts.duration = wire.readUint64(reader) / MICROSECONDS;
    else if (tag === wire.delimited(8)) parts.local = readServiceName(reader);
    else if (tag === wire.delimited(9)) parts.remote = readServiceName(reader);
    else if (tag === wire.varint(13)) parts.shared = reader.bool();
  });
  return () => spanOf(Object.assign(parts, idsOfBytes(ids)), tags);
}

export function readZipkinProtobuf(bytes: Buffer, batch: Batch): void {
  wire.readBody(bytes, (reader, tag) => {
    if (tag === wire.delimited(1)) batch.add("microseconds", readSpan(reader));
  });
}
