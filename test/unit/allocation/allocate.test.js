import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { allocate } from "../../../src/allocation/allocate.js";
import { claimsOf } from "../../../src/allocation/claims.js";
import { graphOf } from "../../../src/allocation/features.js";
import { ALPHAR_MODEL, AlphaR, DESIGNS, loadAlphaR } from "../../../src/allocation/model.js";
import { OnlineAlphaR } from "../../../src/allocation/online.js";
import { reward, rewardSeen } from "../../../src/allocation/reward.js";
import { RESOURCES } from "../../../src/allocation/types.js";
import { sum } from "../../../src/base/collections.js";
import { Random } from "../../../src/base/random.js";
import { modelText, toModelFile } from "../../../src/learning/model-file.js";
import { Tape } from "../../../src/learning/tape.js";
import { Episode } from "../../../src/simulation/latency/episode.js";
import { generateScenario } from "../../../src/simulation/latency/generate.js";

const model = loadAlphaR();

function generated(seed) {
  const random = new Random(seed);
  return new Episode(generateScenario(random, 2), random).observation;
}

/** A web service and its database on four cores, beside a CPU hog and a disk hog. */
function shopAndHogs({ rate = 50, mean = 20, slo = 50 } = {}) {
  const response = { count: rate * 30, mean, p95: 3 * mean };
  const shop = {
    name: "shop",
    slo,
    response,
    apis: [{ service: "web", requestsPerSecond: rate, response }],
    functions: [{ service: "db", callsPerSecond: rate, response: { ...response, mean: mean / 3 } }],
    edges: [{ api: "web", function: "db", callsPerSecond: rate, meanTime: mean / 3 }],
  };
  const hog = (name) => ({ name, apis: [{ service: name, requestsPerSecond: 0 }], functions: [], edges: [] });
  const services = new Map([
    ["web", { use: { cpu: rate * 0.006, memory: 1e8, disk: 0 } }],
    ["db", { use: { cpu: rate * 0.002, memory: 3e8, disk: rate * 2e4 } }],
    ["burner", { use: { cpu: 3.9 - rate * 0.008, memory: 1e7, disk: 0 } }],
    ["writer", { use: { cpu: 0.05, memory: 1e7, disk: 9e7 } }],
  ]);
  return { applications: [shop, hog("burner"), hog("writer")], services, budget: { cpu: 4, memory: 4e9, disk: 1e8 } };
}

function expectWholeBudget(allocation) {
  for (const resource of RESOURCES) {
    const shares = [...allocation.values()].map(({ share }) => share[resource]);
    expect(sum(shares)).toBeCloseTo(1, 4);
    expect(Math.min(...shares)).toBeGreaterThan(0);
  }
}

describe("a decision", () => {
  test("gives out the whole budget, and every traced service more than it uses", () => {
    for (let seed = 0; seed < 20; seed++) {
      const observation = generated(seed);
      const allocation = allocate(observation, model);
      expectWholeBudget(allocation);
      for (const { service, use } of claimsOf(observation).claims.filter(({ traced }) => traced))
        for (const resource of RESOURCES)
          expect(allocation.get(service).amount[resource]).toBeGreaterThan(use[resource]);
    }
  });

  test("does not depend on the order of applications or services", () => {
    const observation = generated(3);
    const applications = observation.applications
      .map((each) => ({ ...each, functions: each.functions.toReversed(), edges: each.edges.toReversed() }))
      .toReversed();
    const reordered = allocate({ ...observation, applications }, model);
    for (const [service, { share }] of allocate(observation, model))
      expect(reordered.get(service).share.cpu).toBeCloseTo(share.cpu, 5);
  });

  test("gives an application ample headroom, and hogs half of what it leaves unused", () => {
    const allocation = allocate(shopAndHogs(), model);
    expect(allocation.get("web").amount.cpu).toBeGreaterThan(2.5 * 0.3);
    expect(allocation.get("db").amount.disk).toBeGreaterThan(5 * 1e6);
    expect(allocation.get("burner").amount.cpu).toBeGreaterThan((4 - 0.4) / 2);
    expect(allocation.get("writer").amount.disk).toBeGreaterThan((1e8 - 1e6) / 2);
  });

  test("follows the load", () => {
    const [quiet, busy] = [20, 200].map((rate) => allocate(shopAndHogs({ rate }), model));
    expect(busy.get("web").amount.cpu).toBeGreaterThan(1.3 * quiet.get("web").amount.cpu);
    expect(busy.get("burner").amount.cpu).toBeLessThan(quiet.get("burner").amount.cpu);
    expect(busy.get("writer").amount.disk).toBeLessThan(quiet.get("writer").amount.disk);
  });

  test.each([
    ["a service without samples", ({ services }) => services.delete("db")],
    ["no samples at all", ({ services }) => services.clear()],
    ["broken figures", ({ services }) => services.set("web", { use: { cpu: NaN, memory: -1, disk: Infinity } })],
    ["use above the budget", ({ services }) => (services.get("web").use = { cpu: 99, memory: 1e12, disk: 1e12 })],
    ["an allocation of zero", ({ services }) => (services.get("web").allocation = { cpu: 0, memory: 0, disk: 0 })],
    ["no disk budget", ({ budget }) => (budget.disk = 0)],
    ["no requests", ({ applications }) => (applications[0].response = { count: 0, mean: 0, p95: 0 })],
    ["an edge to nowhere", ({ applications }) => (applications[0].edges[0].function = "gone")],
    [
      "an empty application",
      ({ applications }) => applications.push({ name: "x", apis: [], functions: [], edges: [] }),
    ],
  ])("survives %s", (_, damage) => {
    const observation = shopAndHogs();
    damage(observation);
    expectWholeBudget(allocate(observation, model));
  });
});

test.each(Object.keys(DESIGNS))("%s's gradient agrees with finite differences", (design) => {
  const network = new AlphaR(1, DESIGNS[design]);
  const observation = generated(3);
  const graph = graphOf(observation, claimsOf(observation));
  const random = new Random(1);
  const weights = Array.from({ length: 3 * graph.vertices.rows }, () => 100 * random.normal());
  const loss = (tape) => tape.weightedSum(network.divide(tape, graph), weights);
  const tape = new Tape();
  tape.backward(loss(tape));
  for (const [name, { data, grad }] of network.parameters.named) {
    const length = Math.hypot(...grad);
    // A softmax ignores what is added to all its inputs alike.
    if (/^(service|budget)\.2\.bias$/.test(name)) continue;
    const start = data.slice();
    const lossAt = (step) => {
      data.set(start.map((value, at) => value + (step * grad[at]) / length));
      return loss(Tape.off).data[0];
    };
    // A long step may cross the bend of a ReLU, and a short one may drown in rounding.
    const agrees = (step) => Math.abs((lossAt(step) - lossAt(-step)) / (2 * step) - length) < 0.03 * length + 0.001;
    expect([0.004, 0.001, 0.0005, 0.02].some(agrees), name).toBe(true);
    data.set(start);
  }
});

test("a model in the user's folder takes the place of the shipped one", () => {
  const folder = mkdtempSync(join(tmpdir(), "swarmopt-models-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  const decisionOf = (network) => allocate(shopAndHogs(), network);
  expect(decisionOf(loadAlphaR(folder))).toEqual(decisionOf(model));
  writeFileSync(join(folder, "alphar.json"), modelText(toModelFile(ALPHAR_MODEL, new AlphaR(7).parameters, {})));
  expect(decisionOf(loadAlphaR(folder))).toEqual(decisionOf(new AlphaR(7)));
  writeFileSync(join(folder, "alphar.json"), "{");
  expect(() => loadAlphaR(folder)).toThrow(/not valid JSON.*swarmopt train/);
});

test("the reward counts an application half when it misses its SLO, and an untraced one not at all", () => {
  expect(reward([2, 1, 0.5])).toBe(3.25);
  expect(rewardSeen(shopAndHogs({ mean: 20, slo: 50 }))).toBe(2.5);
});

describe("online adjustment", () => {
  const late = shopAndHogs({ mean: 80 });
  const webCpu = (allocation) => allocation.get("web").amount.cpu;

  test("does not experiment while SLOs are met", () => {
    expect(new OnlineAlphaR(model).learn(shopAndHogs())).toEqual({ kind: "none" });
  });

  test("keeps steps that raise the reward, up to its bound, and lets them fade", () => {
    const online = new OnlineAlphaR(model);
    const kinds = Array.from({ length: 12 }, (_, interval) => online.learn(late, interval).kind);
    expect(kinds.filter((kind) => kind === "kept")).toHaveLength(4);
    expect([...online.leanings]).toEqual([["shop", 1]]);
    expect(webCpu(online.allocate(late))).toBeGreaterThan(webCpu(allocate(late, model)));
    for (let interval = 0; interval < 40; interval++) online.learn(shopAndHogs());
    expect(online.leanings.size).toBe(0);
  });

  test("falls back to the loaded weights after three failures, and rests", () => {
    const online = new OnlineAlphaR(model);
    const kinds = [1, 2, 2, 1, 2, 1, 2, 1, 2].map((seen) => online.learn(late, seen).kind);
    expect(kinds.join()).toBe("trying,kept,trying,undone,trying,undone,trying,fell back,none");
    expect(online.allocate(late)).toEqual(allocate(late, model));
  });

  test("does not credit a step with a gain that came from lighter load", () => {
    const online = new OnlineAlphaR(model);
    online.learn(late);
    expect(online.learn(shopAndHogs({ rate: 20, mean: 30 }))).toEqual({ kind: "undone", application: "shop" });
  });
});
