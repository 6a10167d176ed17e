import { describe, expect, test } from "vitest";
import { runEvents } from "../../../bench/alphar/events.js";
import { AlphaR, loadAlphaR, parseAlphaR } from "../../../src/allocation/model.js";
import { RESOURCES } from "../../../src/allocation/types.js";
import { sum } from "../../../src/base/collections.js";
import { Random } from "../../../src/base/random.js";
import { Episode, runEpisode } from "../../../src/simulation/latency/episode.js";
import { generateScenario } from "../../../src/simulation/latency/generate.js";
import { grossProduct, shapedReward, sumOverProducts } from "../../../src/simulation/latency/objectives.js";
import { optimise } from "../../../src/simulation/latency/optimise.js";
import { meanTimes } from "../../../src/simulation/latency/performance.js";
import { predict } from "../../../bench/alphar/predict.js";
import { learned } from "../../../src/simulation/latency/schemes.js";
import { BASELINES, oracle } from "../../../bench/alphar/rivals.js";
import { momentOf, routeOf, serviceModel } from "../../../src/simulation/latency/world.js";
import { compareAlphaR } from "../../../src/training/alphar/compare.js";
import { ALPHAR_TRAINING, trainAlphaR } from "../../../src/training/alphar/train.js";
import shipped from "../../../models/alphar.json";

function expectWithin(value, truth, error) {
  expect(Math.abs(value / truth - 1)).toBeLessThan(error);
}

function oneQueue(service, perSecond, pool) {
  const description = { services: { only: service }, requests: [{ perSecond, call: { service: "only" } }] };
  return predict(description, [{ weights: { only: 1 }, ...pool }]);
}

describe("response times", () => {
  test.each([
    ["M/M/1", { cpuTime: 5 }, 140, { cpu: 1 }, 5 / 0.3],
    ["M/M/1 on half a core", { cpuTime: 5 }, 50, { cpu: 0.5 }, 10 / 0.5],
    ["M/M/1 with one thread on four cores", { cpuTime: 5, threads: 1 }, 100, { cpu: 4 }, 5 / 0.5],
    ["M/D/1", { cpuTime: 5, variability: 0 }, 100, { cpu: 1 }, 7.5],
    ["M/M/2", { cpuTime: 5 }, 280, { cpu: 2 }, 5 / (1 - 0.7 ** 2)],
    ["M/M/1 at a disk", { diskBytes: 1e4, fixedTime: 3 }, 100, { cpu: 1, disk: 2e6 }, 3 + 5 / 0.5],
    ["a backlog that grows for 30 s at 1.5 times capacity", { cpuTime: 5 }, 300, { cpu: 1 }, 7500],
  ])("match the formula for %s", (_, service, perSecond, pool, mean) => {
    expectWithin(oneQueue(service, perSecond, pool).mean, mean, 0.02);
  });

  test("have the p95 of an exponential for M/M/1", () => {
    expectWithin(oneQueue({ cpuTime: 5 }, 100, { cpu: 1 }).p95, 10 * Math.log(20), 0.02);
  });

  const description = {
    services: { web: { cpuTime: 4, fixedTime: 2 }, db: { cpuTime: 1 }, hog: { appetite: { cpu: 2, disk: 0 } } },
    requests: [{ perSecond: 60, call: { service: "web", calls: [{ service: "db" }, { service: "db" }] } }],
  };
  test.each([
    ["quotas", Object.entries({ web: 0.5, db: 0.3, hog: 1 }).map(([name, cpu]) => ({ cpu, weights: { [name]: 1 } }))],
    ["cores shared with a hog", [{ cpu: 2, weights: { web: 1, db: 1, hog: 1 } }]],
  ])("match a discrete-event run under %s", (_, pools) => {
    const [predicted, events] = [predict(description, pools), runEvents(description, pools, 10_000, 1)];
    expectWithin(predicted.mean, events.mean, 0.08);
    expectWithin(predicted.p95, events.p95, 0.12);
  });
});

test("the optimiser finds the best split of a core that a full search finds", () => {
  const applications = [1, 6].map((cpuTime, index) => {
    const services = [serviceModel(`s${index}`, { cpuTime, fixedTime: 10 })];
    return {
      name: `a${index}`,
      services,
      routes: [routeOf({ service: `s${index}` }, services)],
      slo: 30,
      traced: true,
    };
  });
  const moment = momentOf({ applications, budget: { cpu: 1, memory: 1e9, disk: 1e8 } }, [[100], [50]]);
  for (const objective of [grossProduct, sumOverProducts((product) => -1 / product)]) {
    const worth = (amounts) => objective(meanTimes(moment, amounts), moment).value;
    const splits = Array.from({ length: 600 }, (_, step) => 0.1 + step / 1000);
    const searched = splits.map((cpu) => worth([cpu, 1 - cpu].map((each) => ({ cpu: each, memory: 1, disk: 1 }))));
    expect(worth(optimise(moment, objective))).toBeCloseTo(Math.max(...searched), 4);
  }
});

describe("on generated clusters", () => {
  const random = new Random(-1);
  const scenarios = Array.from({ length: 8 }, () => generateScenario(random, 4));
  const gnpOf = (make) => sum(scenarios.map((scenario) => runEpisode(scenario, make(), 1).gnp));

  test.each(Object.entries({ ...BASELINES, oracle }))("%s gives out just the budget", (_, make) => {
    for (const scenario of scenarios) {
      const amounts = make().decide(new Episode(scenario, new Random(1)));
      for (const resource of RESOURCES)
        expectWithin(sum(amounts.map((amount) => amount[resource])), scenario.world.budget[resource], 1e-6);
    }
  });

  test("the shipped model earns more than any baseline, and nearly what an oracle of its reward does", () => {
    const [ours, best] = [gnpOf(() => learned(loadAlphaR())), gnpOf(() => oracle(shapedReward))];
    for (const [name, make] of Object.entries(BASELINES)) expect(gnpOf(make), name).toBeLessThan(ours);
    expect(ours).toBeGreaterThan(0.9 * best);
    expect(ours).toBeLessThan(gnpOf(oracle));
  });
});

describe("training", () => {
  test("is repeatable from its seed", async () => {
    const [first, again, other] = await Promise.all([5, 5, 6].map((seed) => trainAlphaR({ seed, steps: 1 })));
    expect(again).toEqual(first);
    expect(other.tensors).not.toEqual(first.tensors);
  });

  test("improves on the untrained network within a few steps", { timeout: 60_000 }, async () => {
    const [trained, untrained] = [parseAlphaR(await trainAlphaR({ seed: 5, steps: 25 })), new AlphaR(5)];
    const comparison = compareAlphaR(trained, untrained, 4);
    expect(comparison.better).toBe(true);
    expect(comparison.gnp).toBeGreaterThan(1.05);
  });

  test("stops when told to", async () => {
    await expect(trainAlphaR({ signal: AbortSignal.abort() })).rejects.toThrow(/aborted/);
  });

  test("has the defaults that the shipped weights were made with", () => {
    expect(shipped.training).toEqual(ALPHAR_TRAINING);
  });
});
