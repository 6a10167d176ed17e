import { type Attributes, pathOf, peerKey, RESOURCE_KEYS, senderKey, SPAN_KEYS } from "../names.js";
import { type Batch, kindNamed, Malformed, type Span, type SpanKind, timesOf } from "../span.js";
import { idOfBytes, idOfText, required, spanIds } from "./ids.js";
import { type Fields, numberAt, objectAt, objectsAt, textAt } from "./json.js";
import * as wire from "./wire.js";

/** Zipkin's v2 list of spans. Field numbers are those of zipkin.proto. Resource attributes come as tags. */

const KINDS: SpanKind[] = ["internal", "client", "server", "producer", "consumer"];
const MICROSECONDS = 1000;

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
  const { end, duration } = timesOf(parts.start, parts.duration);
  return {
    trace: required(parts.trace, "traceId"),
    id,
    parent,
    sender: senderKey(parts.local, tags),
    peer: parts.kind === "client" ? peerKey(parts.remote, tags) : undefined,
    kind: parts.kind ?? "internal",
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
    kind: kind === undefined ? undefined : kindNamed(kind),
    local: textAt(objectAt(span.localEndpoint, "localEndpoint").serviceName, "serviceName"),
    remote: textAt(objectAt(span.remoteEndpoint, "remoteEndpoint").serviceName, "serviceName"),
    shared: span.shared === true,
    start: numberAt(span.timestamp, "timestamp", MICROSECONDS),
    duration: numberAt(span.duration, "duration", MICROSECONDS),
  };
  return spanOf(parts, objectAt(span.tags, "tags"));
}

export function readZipkinJson(body: unknown, batch: Batch): void {
  if (!Array.isArray(body)) throw new Malformed("it is not a list of spans");
  for (const span of objectsAt(body, "it")) batch.add(jsonSpan(span));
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

function readSpan(reader: wire.Reader): Span {
  const parts: Parts = {};
  const tags: Fields = {};
  wire.readMessage(reader, (tag) => {
    if (tag === wire.delimited(11)) readTag(reader, tags);
    else if (tag === wire.delimited(1)) parts.trace = idOfBytes(reader.bytes(), "traceId");
    else if (tag === wire.delimited(2)) parts.parent = idOfBytes(reader.bytes(), "parentId");
    else if (tag === wire.delimited(3)) parts.id = idOfBytes(reader.bytes(), "id");
    else if (tag === wire.varint(4)) parts.kind = KINDS[reader.int32()] ?? "unknown";
    else if (tag === wire.delimited(5)) parts.name = wire.readString(reader);
    else if (tag === wire.fixed64(6)) parts.start = wire.readFixed64(reader) / MICROSECONDS;
    else if (tag === wire.varint(7)) parts.duration = wire.readUint64(reader) / MICROSECONDS;
    else if (tag === wire.delimited(8)) parts.local = readServiceName(reader);
    else if (tag === wire.delimited(9)) parts.remote = readServiceName(reader);
    else if (tag === wire.varint(13)) parts.shared = reader.bool();
  });
  return spanOf(parts, tags);
}

export function readZipkinProtobuf(bytes: Buffer, batch: Batch): void {
  wire.readBody(bytes, (reader, tag) => {
    if (tag === wire.delimited(1)) batch.add(readSpan(reader));
  });
}
