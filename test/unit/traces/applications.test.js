import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { mean, percentile } from "../../../src/base/collections.js";
import { tallyDependencies } from "../../../src/traces/entrances.js";
import { applicationsIn } from "../../../src/traces/graph.js";
import { plainMapper, serviceMapper } from "../../../src/traces/mapping.js";
import { senderKey } from "../../../src/traces/names.js";
import { Tally } from "../../../src/traces/tally.js";
import { Timing } from "../../../src/traces/timing.js";
import { callsOf, edgesOf, ingest, settings, SHOP, T, withSharedIds } from "../../support/span-ingest.js";
import { hex, services, shopTrace } from "../../support/spans.js";

describe("assembly", () => {
  test.each([
    ["own ids", shopTrace(1, T)],
    ["shared ids", withSharedIds(shopTrace(1, T))],
  ])("with %s, order, delay and repeats change nothing", (_, trace) => {
    const arrivals = fc.shuffledSubarray([...trace, ...trace], { minLength: 12 });
    const property = fc.property(arrivals, (spans) => {
      const { send, finish } = ingest();
      spans.forEach((span, index) => send([span], T + index * 5000));
      const { applications, unmapped } = finish();
      expect([applications.length, unmapped]).toEqual([1, []]);
      expect(applications[0]).toMatchObject({ name: "shop", response: { count: 1, mean: 100 } });
      expect(edgesOf(applications[0])).toEqual(["shop_web shop_cart 2", "shop_web shop_db 1"]);
      expect(callsOf(applications[0])).toEqual(["shop_web shop_cart 2", "shop_cart shop_db 1"]);
      expect(applications[0].edges.map((edge) => edge.meanTime)).toEqual([30, 10]);
    });
    fc.assert(property, { seed: 4, numRuns: 60 });
  });

  test("requests and calls are counted without waiting for the trace to close", () => {
    const { send, read } = ingest();
    send(shopTrace(1, T));
    expect(edgesOf(read(T, T + 1000).applications[0])).toEqual(["shop_web shop_cart 2"]);
  });

  test("a straggler joins its closed trace, and is no request", () => {
    const { send, tick, finish } = ingest();
    const [root, , straggler] = shopTrace(1, T);
    send([root]);
    tick(T + 60_000);
    send([straggler], T + 61_000);
    const [shop] = finish().applications;
    expect([shop.response.count, edgesOf(shop)]).toEqual([1, ["shop_web shop_cart 1"]]);
  });

  test("behind a gateway that reports nothing, the topmost span is the request", () => {
    const { send, finish } = ingest();
    send(shopTrace(1, T).map((span) => ({ ...span, parent: span.parent ?? hex(99) })));
    expect(finish().applications[0].apis).toMatchObject([{ service: "shop_web", response: { count: 1, mean: 100 } }]);
  });

  test("health checks and background work do not dilute response times", () => {
    const { send, finish } = ingest();
    const [root] = shopTrace(2, T, 1);
    send([...shopTrace(1, T), { ...root, name: "GET", tags: { "url.path": "/Health/?full=1" } }]);
    send([{ ...root, trace: hex(3), kind: "internal" }]);
    expect(finish().applications[0].response).toMatchObject({ count: 1, mean: 100 });
  });

  test("spans with a wrong clock count when they arrive", () => {
    const { send, finish } = ingest();
    send([...shopTrace(1, T + 9e6), ...shopTrace(2, T - 9e9)]);
    expect(finish().applications[0].response.count).toBe(2);
  });

  test("held spans and names stay within their limits, and known names keep counting", () => {
    const { aggregator, send, finish } = ingest({ heldSpans: 50, names: 10 });
    for (let number = 1; number <= 200; number++) {
      send([...shopTrace(number, T), { ...shopTrace(1000 + number, T)[0], service: `job-${number}` }]);
      expect(aggregator.heldSpans).toBeLessThanOrEqual(50);
    }
    const { applications, unmapped } = finish();
    expect(edgesOf(applications[0])).toEqual(["shop_web shop_cart 400", "shop_web shop_db 200"]);
    expect([unmapped.length, unmapped[0]]).toEqual([8, { name: "(too many names)", calls: 193, candidates: [] }]);
  });
});

describe("time ranges", () => {
  test("seconds that meet are told apart, and an idle one keeps the application", () => {
    const { send, read } = ingest();
    send([...shopTrace(1, T + 999, 10), ...shopTrace(2, T + 1000, 500)], T + 6000);
    const responses = [0, 1, 2].map((second) => read(T + second * 1000, T + second * 1000 + 1000).applications[0]);
    expect(responses.map(({ name, response }) => [name, response.count, response.mean])).toEqual([
      ["shop", 1, 10],
      ["shop", 1, 500],
      ["shop", 0, 0],
    ]);
  });

  test("old rows merge without loss, and go when their time is up", () => {
    const { traces, send, read } = ingest();
    for (let second = 0; second < 180; second++)
      send(shopTrace(second + 1, T + second * 1000, second + 1), T + second * 1000);
    const hour = () => read(T, T + 3_600_000).applications.map(({ response, apis }) => ({ response, apis }));
    const before = hour();
    const rows = () => traces.database.prepare("SELECT count(*) FROM span_tallies").pluck().get();
    for (const [hours, left] of [
      [1, 3],
      [5, 1],
    ]) {
      traces.tidy(settings.spans.keep, T + hours * 3_600_000);
      expect([rows(), hour()]).toEqual([left, before]);
    }
    traces.tidy(settings.spans.keep, T + settings.spans.keep + 3_600_000);
    expect(rows()).toBe(0);
  });

  test("the mean is exact and p95 within 1%, however the times were split", () => {
    const times = fc.array(fc.double({ min: 0.01, max: 1e6, noNaN: true }), { minLength: 1, maxLength: 200 });
    const property = fc.property(times, (values) => {
      const halves = [new Timing(), new Timing()];
      values.forEach((value, index) => halves[index % 2].record(value));
      const summary = Timing.of(halves).summary();
      expect(summary.mean / mean(values)).toBeCloseTo(1, 9);
      expect(Math.abs(summary.p95 / percentile(values, 95) - 1)).toBeLessThan(0.01);
    });
    fc.assert(property, { seed: 4 });
  });
});

describe("graphs", () => {
  test("a trace that begins outside the swarm enters at the first service", () => {
    const { send, finish } = ingest();
    send(shopTrace(1, T));
    const { applications, unmapped } = finish(services("shop_cart", "shop_db"));
    expect(applications[0].apis).toMatchObject([{ service: "shop_cart", response: { count: 2, mean: 30 } }]);
    expect(edgesOf(applications[0])).toEqual(["shop_cart shop_db 1"]);
    expect(unmapped).toEqual([{ name: "web", calls: 1, candidates: [] }]);
  });

  test("a service is on one side only, and strangers are separate applications", () => {
    const { send, finish } = ingest();
    const alone = (number, service) => ({ ...shopTrace(number, T)[0], service });
    send([...shopTrace(1, T), alone(2, "cart"), alone(3, "blog")]);
    const sides = finish([...SHOP, ...services("blog")]).applications.map(({ name, apis, functions }) => [
      name,
      ...[apis, functions].map((side) => side.map(({ service }) => service).join()),
    ]);
    expect(sides).toEqual([
      ["blog", "blog", ""],
      ["shop", "shop_web", "shop_cart,shop_db"],
    ]);
  });

  test("a dependency graph keeps every link, rings included, and puts each function under an API", () => {
    const name = fc.constantFrom("a", "b", "c", "d", "e", "f");
    const link = fc.record({ from: name, to: name, count: fc.integer({ min: 1, max: 9 }) });
    const links = fc.uniqueArray(
      link.filter(({ from, to }) => from !== to),
      { selector: ({ from, to }) => from + to },
    );
    const property = fc.property(links, (calls) => {
      const counted = new Tally();
      tallyDependencies(calls, counted);
      const { applications } = applicationsIn({ counted, seconds: 1 }, plainMapper({}));
      const written = calls.map((call) => Object.values(call).join(" "));
      expect(new Set(applications.flatMap(callsOf))).toEqual(new Set(written));
      for (const { functions, edges } of applications)
        expect(new Set(edges.map((edge) => edge.function))).toEqual(new Set(functions.map(({ service }) => service)));
    });
    fc.assert(property, { seed: 4, numRuns: 300 });
  });
});

describe("names", () => {
  const known = services("shop_web", "blog_web", "shop_cart-service", "proxy", "shop_proxy", "shop_pay");
  const map = serviceMapper(known, { Checkout: "shop_pay", pay: "gone" });

  test.each([
    ["CartService", {}, "shop_cart-service"],
    ["shop.web", {}, "shop_web"],
    ["SHOP_WEB", {}, "shop_web"],
    ["web", { "service.namespace": "Blog" }, "blog_web"],
    ["cart_service", { "service.namespace": "retail" }, "shop_cart-service"],
    ["unknown_service:node", { "com.docker.swarm.service.name": "proxy" }, "proxy"],
    ["web", { "container.name": `shop_web.2.${"x".repeat(25)}` }, "shop_web"],
    ["checkout", {}, "shop_pay"],
  ])("%s with %j is %s", (name, attributes, service) => {
    expect(map(senderKey(name, attributes)).service).toBe(service);
  });

  test.each([
    ["web", {}, ["blog_web", "shop_web"]],
    ["proxy", {}, ["proxy", "shop_proxy"]],
    ["cart", {}, []],
    ["cart-service", { "service.namespace": "blog" }, []],
    ["pay", {}, []],
    ["constructor", {}, []],
  ])("%s with %j is not guessed", (name, attributes, candidates) => {
    expect(map(senderKey(name, attributes))).toEqual({ candidates });
  });
});
