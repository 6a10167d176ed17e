import protobuf from "protobufjs";

/**
 * Writes spans in each wire format. A span here is {trace, id, parent, service, kind, name, start, duration, tags,
 * peer, shared}, with hexadecimal ids and times in whole microseconds.
 */

export const hex = (number, length = 16) => number.toString(16).padStart(length, "0");

const { root } = protobuf.parse(`syntax = "proto3";
  message Value { oneof value { string string_value = 1; int64 int_value = 3; List array_value = 5; } }
  message List { repeated Value values = 1; }
  message Attribute { string key = 1; Value value = 2; }
  message Resource { repeated Attribute attributes = 1; }
  message OtlpSpan {
    bytes trace_id = 1; bytes span_id = 2; bytes parent_span_id = 4; string name = 5; int32 kind = 6;
    fixed64 start_time_unix_nano = 7; fixed64 end_time_unix_nano = 8; repeated Attribute attributes = 9;
  }
  message ScopeSpans { repeated OtlpSpan spans = 2; }
  message ResourceSpans { Resource resource = 1; repeated ScopeSpans scope_spans = 2; }
  message Export { repeated ResourceSpans resource_spans = 1; }
  message Status { int32 code = 1; string message = 2; }
  message PartialSuccess { int64 rejected_spans = 1; string error_message = 2; }
  message Answer { PartialSuccess partial_success = 1; }
  enum Kind { NONE = 0; CLIENT = 1; SERVER = 2; PRODUCER = 3; CONSUMER = 4; }
  message Endpoint { string service_name = 1; }
  message ZipkinSpan {
    bytes trace_id = 1; bytes parent_id = 2; bytes id = 3; Kind kind = 4; string name = 5; fixed64 timestamp = 6;
    uint64 duration = 7; Endpoint local_endpoint = 8; Endpoint remote_endpoint = 9; map<string, string> tags = 11;
    bool shared = 13;
  }
  message ListOfSpans { repeated ZipkinSpan spans = 1; }`);

const encode = (name, object) =>
  Buffer.from(root.lookupType(name).encode(root.lookupType(name).fromObject(object)).finish());
export const decodeOtlp = (bytes) => root.lookupType("Export").decode(bytes);
export const decodeAnswer = (bytes) => root.lookupType("Answer").decode(bytes).toJSON();
export const decodeStatus = (bytes) => root.lookupType("Status").decode(bytes);

const asText = (id) => id;
const asBytes = (id) => id && Buffer.from(id, "hex");
const withPeer = ({ tags, peer }) => ({ ...tags, ...(peer && { "peer.service": peer }) });
const attributes = (tags) => Object.entries(tags).map(([key, text]) => ({ key, value: { stringValue: text } }));

export function otlp(spans, spell = asText) {
  const resourceSpans = [];
  for (const [index, span] of spans.entries()) {
    if (span.service !== spans[index - 1]?.service)
      resourceSpans.push({
        resource: { attributes: attributes({ "service.name": span.service }) },
        scopeSpans: [{ spans: [] }],
      });
    resourceSpans.at(-1).scopeSpans[0].spans.push({
      traceId: spell(span.trace),
      spanId: spell(span.id),
      parentSpanId: spell(span.parent),
      name: span.name,
      kind: ["internal", "server", "client", "producer", "consumer"].indexOf(span.kind) + 1,
      startTimeUnixNano: `${span.start}000`,
      endTimeUnixNano: `${span.start + span.duration}000`,
      attributes: attributes(withPeer(span)),
    });
  }
  return { resourceSpans };
}

export function zipkin(spans, spell = asText) {
  return spans.map((span) => ({
    traceId: spell(span.trace),
    id: spell(span.id),
    parentId: spell(span.parent),
    name: span.name,
    kind: span.kind === "internal" ? undefined : span.kind?.toUpperCase(),
    timestamp: span.start,
    duration: span.duration,
    localEndpoint: { serviceName: span.service },
    remoteEndpoint: span.peer && { serviceName: span.peer },
    tags: span.tags,
    shared: span.shared,
  }));
}

export function jaeger(spans) {
  const tags = (record) => Object.entries(record).map(([key, value]) => ({ key, type: "string", value }));
  const processes = Object.fromEntries(spans.map(({ service }, index) => [`p${index}`, { serviceName: service }]));
  const written = spans.map((span, index) => ({
    traceID: span.trace.replace(/^0+/, ""),
    spanID: span.id.replace(/^0+/, ""),
    references: span.parent ? [{ refType: "CHILD_OF", traceID: span.trace, spanID: span.parent }] : [],
    operationName: span.name,
    startTime: span.start,
    duration: span.duration,
    processID: `p${index}`,
    tags: tags({ ...withPeer(span), "span.kind": span.kind }),
  }));
  return { data: [{ spans: written, processes }] };
}

export const otlpProtobuf = (spans) => encode("Export", otlp(spans, asBytes));
export const zipkinProtobuf = (spans) => encode("ListOfSpans", { spans: zipkin(spans, asBytes) });

/** One request to web, which calls cart twice; cart calls a database that sends no spans. It ends at `end` ms. */
export function shopTrace(number, end, milliseconds = 100) {
  const span = (id, parent, service, kind, share, rest) => {
    const duration = Math.round(milliseconds * share * 1000);
    const ids = { trace: hex(number, 32), id: hex(id), parent: parent && hex(parent) };
    return { ...ids, service, kind, name: "GET /cart", start: end * 1000 - duration, duration, ...rest };
  };
  return [
    span(1, undefined, "web", "server", 1),
    span(2, 1, "web", "client", 0.3, { peer: "cart" }),
    span(3, 2, "cart", "server", 0.2),
    span(4, 1, "web", "client", 0.5, { peer: "cart" }),
    span(5, 4, "cart", "server", 0.4),
    span(6, 5, "cart", "client", 0.1, { peer: "db" }),
  ];
}

/** Swarm services, each in the stack that its name starts with. */
export function services(...names) {
  return names.map((name) => ({
    name,
    labels: name.includes("_") ? { "com.docker.stack.namespace": name.split("_")[0] } : {},
  }));
}
