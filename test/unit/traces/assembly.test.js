import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { callsOf, edgesOf, ingest, SHOP, T, withSharedIds } from "../../support/span-ingest.js";
import { hex, jaeger, otlp, services, shopTrace, zipkin } from "../../support/spans.js";

function applicationOf(batches, { write, known, apart = 1000 } = {}) {
  const { send, finish } = ingest();
  batches.forEach((spans, index) => send(spans, T + index * apart, write));
  const { applications, unmapped } = finish(known);
  return { ...applications[0], others: applications.slice(1), unmapped };
}

const timesOf = ({ functions }) =>
  functions.map(({ service, callsPerSecond, response }) => [
    service,
    callsPerSecond,
    response.count,
    Math.round(response.mean),
  ]);

/** A span with its ids, and only the fields that are named. */
const partOf = (span, ...fields) => Object.fromEntries(["trace", "id", ...fields].map((field) => [field, span[field]]));

describe("a Zipkin span in parts", () => {
  const SPLITS = {
    "a tag": (span) => [span, { ...partOf(span, "parent", "service"), tags: { late: "yes" } }],
    "a tag without a parent": (span) => [span, { ...partOf(span, "service"), tags: { late: "yes" } }],
    "a tag without a service": (span) => [span, { ...partOf(span, "parent"), tags: { late: "yes" } }],
    "its start": (span) => [span, { ...span, duration: undefined }],
    "its duration": (span) => [{ ...span, duration: undefined }, partOf(span, "parent", "service", "duration")],
    "its peer": (span) => [{ ...span, peer: undefined }, partOf(span, "parent", "service", "peer")],
  };
  const cases = Object.entries(SPLITS).flatMap(([part, split]) => [
    ["own", part, shopTrace(1, T).flatMap(split)],
    ["shared", part, withSharedIds(shopTrace(1, T)).flatMap(split)],
  ]);

  test.each(cases)("counts once with its time, with %s ids and %s sent apart", (_ids, _part, parts) => {
    const orders = fc.shuffledSubarray(parts, { minLength: parts.length });
    const property = fc.property(orders, fc.boolean(), (spans, together) => {
      const shop = applicationOf(together ? [spans] : spans.map((span) => [span]), { apart: 0 });
      expect(shop).toMatchObject({ others: [], unmapped: [], response: { count: 1, mean: 100 } });
      expect(shop.apis).toMatchObject([{ service: "shop_web", requestsPerSecond: 1 }]);
      expect(timesOf(shop)).toEqual([
        ["shop_cart", 2, 2, 30],
        ["shop_db", 1, 1, 10],
      ]);
    });
    fc.assert(property, { seed: 4, numRuns: 8 });
  });

  test("a part or a repeat that comes after its trace closed is no new call", () => {
    const trace = withSharedIds(shopTrace(1, T));
    const { send, tick, finish } = ingest();
    send(trace);
    tick(T + 60_000);
    send([trace[0], trace[2], trace[5], partOf(trace[4], "parent", "service")], T + 61_000);
    const [shop] = finish().applications;
    expect([shop.response.count, edgesOf(shop)]).toEqual([1, ["shop_web shop_cart 2", "shop_web shop_db 1"]]);
  });

  test("many services that use one id are each counted", () => {
    const [root, client, server] = shopTrace(1, T);
    const names = Array.from({ length: 40 }, (_, index) => `worker${index}`);
    const spans = [root, client, ...names.map((service) => ({ ...server, service }))];
    const { functions } = applicationOf([spans], { known: services("web", ...names) });
    expect(functions.map(({ callsPerSecond }) => callsPerSecond)).toEqual(Array(40).fill(1));
  });
});

describe.each([zipkin, otlp, jaeger])("a service whose server span was lost, in %o", (write) => {
  const [root, , , call, lost, query] = shopTrace(1, T);
  const work = { ...query, id: hex(7), kind: "internal", peer: undefined };
  const CART_UNTIMED = ["shop_cart", 1, 0, 0];

  test.each([
    ["local work", [work], [CART_UNTIMED]],
    ["a message", [{ ...work, kind: "producer" }], [CART_UNTIMED]],
    ["local work and a query", [work, query], [CART_UNTIMED, ["shop_db", 1, 1, 10]]],
  ])("is called once, for an unknown time, when only %s came", (_, rest, times) => {
    const shop = applicationOf([rest, [root]], { write });
    expect([shop.response.count, timesOf(shop)]).toEqual([1, times]);
    expect(edgesOf(shop)).toContain("shop_web shop_cart 1");
  });

  test("is not called twice when its caller names it", () => {
    const shop = applicationOf([[root, call, work, query]], { write });
    expect(callsOf(shop)).toEqual(["shop_web shop_cart 1", "shop_cart shop_db 1"]);
    expect(timesOf(shop)[0]).toEqual(["shop_cart", 1, 1, 50]);
  });

  test("is among the unmapped names when it fits no service", () => {
    const { unmapped } = applicationOf([[root, work]], { write, known: SHOP.slice(0, 1) });
    expect(unmapped).toEqual([{ name: "cart", calls: 1, candidates: [] }]);
  });

  test("is shown when the root is lost too, or is outside the swarm", () => {
    expect(edgesOf(applicationOf([[{ ...call, peer: undefined }, work]], { write }))).toEqual(["shop_web shop_cart 1"]);
    const inside = applicationOf([[root, work, query]], { write, known: SHOP.slice(1) });
    expect(edgesOf(inside)).toEqual(["shop_cart shop_db 1"]);
  });

  test("is timed when the span was only late", () => {
    expect(timesOf(applicationOf([[root, work], [call], [lost]], { write }))).toEqual([["shop_cart", 1, 1, 40]]);
  });
});
