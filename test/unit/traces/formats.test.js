import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { UserError } from "../../../src/base/errors.js";
import { batchIn, OTLP, ZIPKIN } from "../../../src/server/span-body.js";
import { parseExport } from "../../../src/traces/formats/export.js";
import { idOfText } from "../../../src/traces/formats/ids.js";
import { peerKey, senderKey, senderOf } from "../../../src/traces/names.js";
import { hex, jaeger, otlp, otlpProtobuf, shopTrace, zipkin, zipkinProtobuf } from "../../support/spans.js";

const RUNS = { seed: 4, numRuns: 150 };
const PROTOBUF = { "content-type": "application/x-protobuf" };
const json = (write) => (spans) => Buffer.from(JSON.stringify(write(spans)));
const readFile = (bytes) => parseExport(bytes.toString()).spans;

const spansIn = (...request) => batchIn(...request).spans;

const FORMATS = [
  { name: "OTLP JSON", write: json(otlp), read: (bytes) => spansIn(OTLP, {}, bytes) },
  { name: "OTLP protobuf", write: otlpProtobuf, read: (bytes) => spansIn(OTLP, PROTOBUF, bytes) },
  { name: "Zipkin JSON", write: json(zipkin), read: (bytes) => spansIn(ZIPKIN, {}, bytes) },
  { name: "Zipkin protobuf", write: zipkinProtobuf, read: (bytes) => spansIn(ZIPKIN, PROTOBUF, bytes) },
  { name: "a Jaeger export", write: json(jaeger), read: readFile },
];

const anyId = (bytes) => fc.bigInt(1n, 256n ** BigInt(bytes) - 1n).map((id) => hex(id, 2 * bytes));
const anySpan = fc
  .record({
    trace: anyId(16),
    id: anyId(8),
    parent: fc.option(anyId(8), { nil: undefined }),
    service: fc.constantFrom("web", "Cart Service", "支付", "__proto__", 'a"\\b'),
    kind: fc.constantFrom("server", "client", "producer", "consumer", "internal"),
    name: fc.string({ unit: "grapheme" }),
    start: fc.integer({ min: 1.6e15, max: 2e15 }),
    duration: fc.integer({ min: 1, max: 6e9 }),
    peer: fc.constantFrom(undefined, "db"),
    tags: fc.dictionary(fc.constantFrom("url.path", "db.statement"), fc.string({ minLength: 1 })),
  })
  .filter(({ id, parent }) => id !== parent);

function expectSpansOrRefusal(read, bytes) {
  let spans;
  try {
    spans = read(bytes);
  } catch (error) {
    return expect(error).toBeInstanceOf(UserError);
  }
  for (const span of spans) {
    expect([span.trace, span.id, span.duration ?? 0, span.end ?? 0].every(Number.isFinite)).toBe(true);
    expect([typeof span.sender, typeof span.operation]).toEqual(["string", "string"]);
  }
}

describe.each(FORMATS)("$name", ({ name, write, read }) => {
  const kindOf = ({ kind }) => (kind === "internal" && name.startsWith("Zipkin") ? "unstated" : kind);

  test("reads back what was written, with the ids that every other format gives", () => {
    const property = fc.property(fc.array(anySpan, { minLength: 1, maxLength: 4 }), (spans) => {
      expect(read(write(spans))).toEqual(
        spans.map((span) => ({
          trace: idOfText(span.trace),
          id: idOfText(span.id) | 0,
          parent: span.parent && idOfText(span.parent) | 0,
          sender: span.service,
          peer: ["client", "unstated"].includes(kindOf(span)) ? span.peer : undefined,
          kind: kindOf(span),
          shared: false,
          operation: span.name,
          path: span.tags["url.path"],
          end: expect.closeTo((span.start + span.duration) / 1000, 2),
          duration: expect.closeTo(span.duration / 1000, 2),
        })),
      );
    });
    fc.assert(property, RUNS);
  });

  test("damaged bytes give spans or a refusal, never a crash", () => {
    const whole = write(shopTrace(1, 1.7e12));
    const edits = fc.array(fc.tuple(fc.nat(whole.length - 1), fc.nat(255)), { maxLength: 3 });
    const property = fc.property(edits, fc.option(fc.nat(whole.length), { freq: 2 }), (changes, cut) => {
      const bytes = Buffer.from(whole);
      for (const [at, byte] of changes) bytes[at] = byte;
      expectSpansOrRefusal(read, bytes.subarray(0, cut ?? undefined));
    });
    fc.assert(property, RUNS);
  });

  test("refuses a batch that was cut short", () => {
    expect(() => read(write(shopTrace(1, 1.7e12)).subarray(0, -3))).toThrow(/not valid/);
  });
});

const dependencies = () => [{ parent: "web", child: "db", callCount: 3 }];

test.each([otlp, zipkin, jaeger, dependencies])("any JSON value in any field of %o is read or refused", (write) => {
  const property = fc.property(fc.nat(60), fc.jsonValue({ maxDepth: 2 }), (place, value) => {
    let index = 0;
    const text = JSON.stringify(write(shopTrace(1, 1.7e12).slice(1, 3)), (_, old) => (index++ === place ? value : old));
    expectSpansOrRefusal(readFile, text);
  });
  fc.assert(property, { ...RUNS, numRuns: 400 });
});

test("exports are read as their tools wrap them", () => {
  const spans = shopTrace(1, 1.7e12);
  const base64 = (id) => id && Buffer.from(id, "hex").toString("base64");
  const lines = spans.map((span) => JSON.stringify(otlp([span]))).join("\n\n");
  const wrapped = [[zipkin(spans)], { result: otlp(spans) }, { batches: otlp(spans, base64).resourceSpans }];
  const ids = (text) => readFile(text).map(({ trace, id, parent }) => [trace, id, parent]);
  for (const text of [lines, ...wrapped.map((each) => JSON.stringify(each))])
    expect(ids(text)).toEqual(ids(JSON.stringify(zipkin(spans))));
  expect(() => readFile(`${lines}\n{`)).toThrow("not valid JSON at line 12: it is cut short");
  expect(() => readFile(`${"[".repeat(1e5)}${"]".repeat(1e5)}`)).toThrow("nested");
});

test.each([2, "2", "SPAN_KIND_SERVER", "SpanKind.Server", "server "])("the OTLP kind %j is a server's", (kind) => {
  const body = otlp(shopTrace(1, 1.7e12).slice(1, 2));
  body.resourceSpans[0].scopeSpans[0].spans[0].kind = kind;
  expect(readFile(JSON.stringify(body))).toMatchObject([{ kind: "server" }]);
});

test("a kind that names none is refused", () => {
  const [span] = zipkin(shopTrace(1, 1.7e12));
  expect(() => readFile(JSON.stringify([span, { ...span, kind: "SERVR" }]))).toThrow("in span 2, kind is not server");
});

test("a file that was edited by hand may have comments and trailing commas", () => {
  const [span] = zipkin(shopTrace(1, 1.7e12));
  const text = `// the 5" outage [\n[${JSON.stringify(span)}, /* } */ ]\n// end`;
  expect(readFile(text)).toMatchObject([{ sender: "web", duration: 100 }]);
  expect(() => readFile(`// "\n${"[".repeat(1e5)}`)).toThrow("nested more than 64");
  expect(() => readFile('[]\n[\n{"duration": NaN}]')).toThrow("not valid JSON at line 3: invalid symbol");
});

test("a link without a count is not taken for an idle one", () => {
  const links = [...dependencies(), { parent: "web", child: "cart", callCount: null }];
  expect(() => parseExport(JSON.stringify(links))).toThrow("the callCount of link 2 is missing");
});

test("Zipkin's quoted numbers and flags mean what the bare ones do", () => {
  const [span] = zipkin([{ ...shopTrace(1, 1.7e12)[2], shared: true }]);
  const quoted = { ...span, timestamp: `${span.timestamp}`, duration: `${span.duration}`, shared: "true" };
  expect(readFile(JSON.stringify([quoted]))).toMatchObject([{ shared: true, duration: 20, end: 1.7e12 }]);
});

test("counting ids, and ids that differ only in their high half, stay apart", () => {
  const ids = Array.from({ length: 5000 }, (_, index) => [hex(index + 1, 32), `${hex(index + 1)}${hex(7)}`]).flat();
  expect(new Set(ids.map((id) => idOfText(id))).size).toBe(ids.length);
});

test("a sender's key reads back, whatever its attributes hold", () => {
  const text = fc.string({ unit: "binary", maxLength: 200 });
  const property = fc.property(text, text, (name, namespace) => {
    const key = senderKey(name, { "service.namespace": namespace, "swarmopt.service": "shop_web" });
    expect(senderOf(key).service).toBe("shop_web");
    expect(key).toMatch(/^\P{Cc}{1,128}\t\P{Cc}{0,128}\tshop_web$/u);
  });
  fc.assert(property, RUNS);
});

test("only a host name that Swarm could resolve is taken for a peer", () => {
  const hosts = ["db", "tasks.shop_db:5432", "10.0.0.4", "api.example.com", "localhost:80"];
  const peers = hosts.map((host) => peerKey(undefined, { "server.address": host }));
  expect(peers).toEqual(["db", "shop_db", undefined, undefined, undefined]);
});
