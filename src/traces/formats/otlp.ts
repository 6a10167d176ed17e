import { type Attributes, pathOf, peerKey, RESOURCE_KEYS, senderKey, SPAN_KEYS, UNNAMED } from "../names.js";
import { Malformed, type Span, type SpanKind, timesOf } from "../span.js";
import type { Batch } from "./batch.js";
import { type BinaryIds, idOfText, idsOfBytes, required, spanIds } from "./ids.js";
import { type Fields, isObject, kindAt, numberAt, objectAt, objectsAt, textAt } from "./json.js";
import { TIME_UNITS } from "./time-units.js";
import { delimited, fixed64, readBody, type Reader, readFixed64, readMessage, readString, varint } from "./wire.js";

/** OTLP's ExportTraceServiceRequest. Field numbers are those of opentelemetry/proto/trace/v1/trace.proto. */

const KINDS: SpanKind[] = ["unknown", "internal", "server", "client", "producer", "consumer"];
const NANOSECONDS = TIME_UNITS.nanoseconds;

type Parts = { trace?: number; id?: number; parent?: number; name?: string; start?: number; end?: number };

function spanOf(parts: Parts, kind: SpanKind, attributes: Attributes, sender: string): Span {
  const { id, parent } = spanIds(required(parts.id, "spanId"), parts.parent);
  const { end, duration } = timesOf(parts.start, parts.start && parts.end ? parts.end - parts.start : undefined);
  return {
    trace: required(parts.trace, "traceId"),
    id,
    parent,
    sender,
    peer: kind === "client" ? peerKey(undefined, attributes) : undefined,
    kind,
    shared: false,
    operation: parts.name ?? "",
    path: pathOf(attributes),
    end,
    duration,
  };
}

function jsonAttributes(list: unknown, wanted: ReadonlySet<string>): Attributes {
  const attributes: Fields = {};
  for (const { key, value } of objectsAt(list, "attributes"))
    if (typeof key === "string" && wanted.has(key) && isObject(value)) attributes[key] = value.stringValue;
  return attributes;
}

/** The specification asks for a number. Some tools quote every number, and others write the name. */
function jsonKind(kind: unknown): SpanKind {
  const number = typeof kind === "string" ? Number(kind) : kind;
  if (typeof number === "number" && !Number.isNaN(number)) return KINDS[number] ?? "unknown";
  return kindAt(kind);
}

function jsonSpan(span: Fields, sender: string): Span {
  const parts = {
    trace: idOfText(span.traceId, "traceId"),
    id: idOfText(span.spanId, "spanId"),
    parent: idOfText(span.parentSpanId, "parentSpanId"),
    name: textAt(span.name, "name"),
    start: numberAt(span.startTimeUnixNano, "startTimeUnixNano", NANOSECONDS),
    end: numberAt(span.endTimeUnixNano, "endTimeUnixNano", NANOSECONDS),
  };
  return spanOf(parts, jsonKind(span.kind), jsonAttributes(span.attributes, SPAN_KEYS), sender);
}

export function readOtlpJson(body: unknown, batch: Batch): void {
  if (!isObject(body)) throw new Malformed("it is not an object with resourceSpans");
  // Grafana Tempo exports the same thing as `batches`.
  const resources = body.resourceSpans ?? body.batches;
  if (resources === undefined && Object.keys(body).length > 0) throw new Malformed("it has no resourceSpans");
  for (const { resource, scopeSpans, instrumentationLibrarySpans } of objectsAt(resources, "resourceSpans")) {
    const sender = senderKey(undefined, jsonAttributes(objectAt(resource, "resource").attributes, RESOURCE_KEYS));
    for (const scope of objectsAt(scopeSpans ?? instrumentationLibrarySpans, "scopeSpans"))
      for (const span of objectsAt(scope.spans, "spans")) batch.add("nanoseconds", () => jsonSpan(span, sender));
  }
}

function readAttribute(reader: Reader, wanted: ReadonlySet<string>, into: Fields): void {
  let key: string | undefined;
  let text: string | undefined;
  readMessage(reader, (tag) => {
    if (tag === delimited(1)) key = readString(reader);
    else if (tag === delimited(2) && (key === undefined || wanted.has(key)))
      readMessage(reader, (inner) => {
        if (inner === delimited(1)) text = readString(reader);
      });
  });
  if (key !== undefined && wanted.has(key)) into[key] = text;
}

/** Reads to the span's end, and only then can what it gives refuse the span. */
function readSpan(reader: Reader): () => Span {
  const parts: Parts = {};
  const ids: BinaryIds = {};
  const attributes: Fields = {};
  let kind: SpanKind = "unknown";
  readMessage(reader, (tag) => {
    if (tag === delimited(9)) readAttribute(reader, SPAN_KEYS, attributes);
    else if (tag === delimited(1)) ids.trace = reader.bytes();
    else if (tag === delimited(2)) ids.id = reader.bytes();
    else if (tag === delimited(4)) ids.parent = reader.bytes();
    else if (tag === delimited(5)) parts.name = readString(reader);
    else if (tag === varint(6)) kind = KINDS[reader.int32()] ?? "unknown";
    else if (tag === fixed64(7)) parts.start = readFixed64(reader) / NANOSECONDS;
    else if (tag === fixed64(8)) parts.end = readFixed64(reader) / NANOSECONDS;
  });
  return () => spanOf(Object.assign(parts, idsOfBytes(ids)), kind, attributes, UNNAMED);
}

function readResourceSpans(reader: Reader, batch: Batch): void {
  const first = batch.spans.length;
  const attributes: Fields = {};
  readMessage(reader, (tag) => {
    if (tag === delimited(1))
      readMessage(reader, (inner) => {
        if (inner === delimited(1)) readAttribute(reader, RESOURCE_KEYS, attributes);
      });
    else if (tag === delimited(2))
      readMessage(reader, (inner) => {
        if (inner === delimited(2)) batch.add("nanoseconds", readSpan(reader));
      });
  });
  if (batch.spans.length === first) return;
  // Fields come in any order, so the resource may follow its spans.
  const sender = senderKey(undefined, attributes);
  for (const span of batch.spans.slice(first)) span.sender = sender;
}

export function readOtlpProtobuf(bytes: Buffer, batch: Batch): void {
  readBody(bytes, (reader, tag) => {
    if (tag === delimited(1)) readResourceSpans(reader, batch);
  });
}
