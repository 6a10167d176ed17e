import { describe, expect, test } from "vitest";
import { sum } from "../../../src/base/collections.js";
import { Random } from "../../../src/base/random.js";
import { Ant, Guide } from "../../../src/planners/ceas/ant.js";
import { ENCODINGS } from "../../../src/planners/ceas/encodings.js";
import { AntSystem, PUBLISHED, REFINED } from "../../../bench/paper-ceas/from-scratch.js";
import { isDispersed, isUncollocated, mappingCost, regionOf } from "../../../bench/paper-ceas/paper-model.js";
import { ceasPlanner } from "../../../src/planners/ceas/planner.js";
import { Temperature } from "../../../src/planners/ceas/temperature.js";
import { depositOf, Trail } from "../../../src/planners/ceas/trail.js";
import { meanRawCost, rawPlan } from "../../support/raw-plans.js";
import { cluster } from "../../support/snapshots.js";

const FOCUS = 0.01;
const MEMORY = 0.98;
const network = { domainOf: [0, 0, 0, 1, 1, 2, 3], services: [2, 3, 4] };

/** Σ β^(r-i) e^(-Fᵢ/γ), as in eq. 8 and 9. An undefined cost is an ant that chose another entry. */
const exactSum = (costs, temperature) =>
  costs.reduce((total, cost) => MEMORY * total + (cost ? Math.exp(-cost / temperature) : 0), 0);

function exactTemperature(costs) {
  const wanted = (FOCUS * (1 - MEMORY ** costs.length)) / (1 - MEMORY);
  let [low, high] = [0, 1e4];
  while (high - low > 1e-9)
    if (exactSum(costs, (low + high) / 2) < wanted) low = (low + high) / 2;
    else high = (low + high) / 2;
  return high;
}

describe("the Taylor expansions", () => {
  const random = new Random(1);
  const costs = Array.from({ length: 600 }, (_, index) => (20 - index / 100) * (1 + 0.3 * random.next()));

  test("follow the temperature of eq. 9 within 1% while costs fall", () => {
    const temperature = new Temperature(FOCUS, MEMORY);
    const values = costs.map((cost) => temperature.update(cost));
    for (const count of [1, 10, 100, 600])
      expect(Math.abs(values[count - 1] / exactTemperature(costs.slice(0, count)) - 1)).toBeLessThan(0.01);
  });

  test.each([0.02, 50])("find it again after costs jump %d times", (factor) => {
    const jumped = [...costs, ...costs.map((cost) => cost * factor)];
    const temperature = new Temperature(FOCUS, MEMORY);
    expect(Math.min(...jumped.map((cost) => temperature.update(cost)))).toBeGreaterThan(0);
    expect(temperature.value / exactTemperature(jumped)).toBeCloseTo(1, 1);
  });

  test("follow the pheromone of eq. 8 within 1%", () => {
    const temperature = new Temperature(FOCUS, MEMORY);
    const trail = new Trail();
    costs.forEach((cost, index) => {
      trail.evaporate(MEMORY);
      trail.lay(index % 3, depositOf(cost, temperature.update(cost)));
    });
    for (const entry of [0, 1, 2]) {
      const exact = exactSum(
        costs.map((cost, index) => (index % 3 === entry ? cost : undefined)),
        temperature.value,
      );
      expect(Math.abs(trail.strength(entry, temperature.value) / exact - 1)).toBeLessThan(0.01);
    }
  });

  test("leave an error of the third order in the pheromone", () => {
    const trail = new Trail();
    trail.lay(0, depositOf(4, 1));
    const error = (step) => trail.strength(0, 1 / (1 + step)) - Math.exp(-4 * (1 + step));
    expect(error(0.002) / error(0.001)).toBeCloseTo(8, 1);
  });
});

test("eq. 4 matches a sum worked out term by term", () => {
  const squared = (load, total) => sum(Array.from({ length: load + 1 }, (_, i) => 1 / (total + 1 - i))) ** 2;
  const expected = ((squared(20, 30) + squared(10, 30)) * (squared(30, 80) + squared(50, 80))) / 2;
  expect(mappingCost(2, [2, 1], [1, 4])).toBeCloseTo(expected, 10);
});

test("guided hops use every domain, and then every node, before any twice", () => {
  const ant = new Ant(7);
  const guide = new Guide(ant, regionOf(network));
  const random = new Random(1);
  for (let replica = 0; replica < 7; replica++) {
    ant.leave(replica, guide.nextHop(random));
    guide.noteUse(ant.nodeOf[replica]);
  }
  expect(isDispersed(network, ant.nodeOf.slice(0, 4), 4)).toBe(true);
  expect(isUncollocated(ant.nodeOf)).toBe(true);
});

describe.each(Object.keys(ENCODINGS))("the %s encoding", (encoding) => {
  test("chooses in proportion to the pheromone", () => {
    const table = new ENCODINGS[encoding](2);
    const random = new Random(1);
    const choose = () => table.choose({ here: [], offered: [0, 1], temperature: 1 }, random);
    expect(choose()).toBeUndefined();
    for (const here of [[1], [1], [1], []]) table.mark(here, depositOf(2, 1));
    expect(sum(Array.from({ length: 4000 }, () => choose().length)) / 4000).toBeCloseTo(0.75, 1);
  });

  test.each([PUBLISHED, REFINED])("maps again after a split and a merge (refined: $refined)", (settings) => {
    const system = new AntSystem(network, { ...settings, encoding, explorers: 50, bindEvery: 10 }, new Random(1));
    const expectRulesKept = (deployment, domains) =>
      expect(deployment.map((hosts) => isDispersed(network, hosts, domains) && isUncollocated(hosts))).toEqual([
        true,
        true,
        true,
      ]);
    expectRulesKept(system.run(600).deployments[0], 4);
    const [rest, cutOff] = system.split(0).run(600).deployments;
    expectRulesKept(rest, 3);
    expect(Math.min(...rest.flat())).toBeGreaterThan(2);
    expect(Math.max(...cutOff.flat())).toBeLessThan(3);
    expectRulesKept(system.merge().run(1200).deployments[0], 4);
  });

  test("rebalances today's placement", () => {
    expect(meanRawCost(ceasPlanner({ encoding }), 1)).toBeLessThan(0.95);
  });
});

describe("from today's placement", () => {
  test("pheromone gives better plans", () => {
    expect(meanRawCost(ceasPlanner(), 3)).toBeLessThan(meanRawCost(ceasPlanner({ pheromone: false }), 3));
  });

  test.each([
    ["down", ["n2"]],
    ["ready", ["n2", "n3"]],
  ])("with a zone that is %s, replicas go to %j", (state, expected) => {
    const nodes = [{ labels: { zone: "a" } }, { labels: { zone: "b" } }, { labels: { zone: "c" }, state }];
    const snapshot = cluster({
      nodes,
      services: { web: { on: [1, 1, 1, 1, 1, 1], cpu: 0.5, preferences: ["node.labels.zone"] } },
    });
    const { nodes: targets } = rawPlan(ceasPlanner(), snapshot, { iterations: 10 }).save();
    expect(new Set(Array.from(targets, (node) => snapshot.nodes[node].id))).toEqual(new Set(expected));
  });
});
