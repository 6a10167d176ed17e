import { expect, test } from "vitest";
import { graphOf } from "../../../src/allocation/features.js";
import { AlphaR, DESIGNS, loadAlphaR } from "../../../src/allocation/model.js";
import { decideTargets, TARGET_RANGE } from "../../../src/allocation/targets.js";
import { mean } from "../../../src/base/collections.js";
import { Random } from "../../../src/base/random.js";
import { Tape } from "../../../src/learning/tape.js";
import { firstTargets } from "../../../src/simulation/latency/episode.js";
import { generateScene } from "../../../src/simulation/latency/generate.js";
import { observe } from "../../../src/simulation/latency/observe.js";
import { Simulation } from "../../../src/simulation/latency/play.js";

const model = loadAlphaR();
const observations = Array.from({ length: 12 }, (_, seed) => {
  const scene = generateScene(new Random(seed));
  const targets = firstTargets(scene);
  return observe(new Simulation(scene, seed).play({ targets }, 4000), targets);
});
const isInRange = (target) => target >= TARGET_RANGE.least && target <= TARGET_RANGE.most;

test("every protected service gets a target in range, and no other gets one", () => {
  for (const observation of observations) {
    const targets = new Map([...observation.targets].slice(1));
    const decided = decideTargets({ ...observation, targets }, model);
    expect(new Set(decided.keys())).toEqual(new Set(targets.keys()));
    expect([...decided.values()].every(isInRange)).toBe(true);
  }
});

test.each([NaN, Infinity, -1, 0, 1e300])("measurements of %s give finite features", (value) => {
  for (const observation of observations) {
    const spoil = (item) => {
      if (typeof item === "number") return value;
      if (Array.isArray(item)) return item.map(spoil);
      if (item?.constructor !== Object) return item;
      return Object.fromEntries(Object.entries(item).map(([key, each]) => [key, spoil(each)]));
    };
    const { vertices, applications, edges } = graphOf(spoil(observation));
    expect([vertices, applications, edges].every(({ data }) => data.every(Number.isFinite))).toBe(true);
  }
});

test("the order of applications, services and nodes changes nothing", () => {
  for (const observation of observations) {
    const applications = observation.applications.map((each) => ({ ...each, functions: each.functions.toReversed() }));
    const turned = { ...observation, applications: applications.toReversed(), nodes: observation.nodes.toReversed() };
    const decided = decideTargets(turned, model);
    for (const [service, target] of decideTargets(observation, model))
      expect(decided.get(service)).toBeCloseTo(target, 4);
  }
});

test("the call graph bears on the targets", () => {
  const observation = observations.find(({ applications }) => applications.some(({ edges }) => edges.length > 1));
  const without = { ...observation, applications: observation.applications.map((each) => ({ ...each, edges: [] })) };
  const edges = graphOf(observation);
  const priorities = (graph) => [...model.priorities(Tape.off, { ...graph, applications: edges.applications }).data];
  expect(priorities(graphOf(without))).not.toEqual(priorities(edges));
});

test("the shipped model lets a service wait more when its goal leaves room", () => {
  const typical = (slo) =>
    mean(
      observations.flatMap((observation) => {
        const applications = observation.applications.map((each) => ({ ...each, slo }));
        return [...decideTargets({ ...observation, applications }, model).values()];
      }),
    );
  expect(typical(2000)).toBeGreaterThan(typical(20));
});

test.each(Object.entries(DESIGNS))("the gradient of %s agrees with differences", (_, design) => {
  const network = new AlphaR(3, design);
  const graph = graphOf(observations.find(({ applications }) => applications.some(({ edges }) => edges.length > 1)));
  const weights = graph.services.map((_, row) => Math.cos(row));
  const loss = (tape) => tape.weightedSum(network.priorities(tape, graph), weights);
  const tape = new Tape();
  tape.backward(loss(tape));
  for (const name of ["vertex.weights", "forward.vertex", "service.2.weights", "budget.2.weights"]) {
    const { data, grad } = network.parameters.named.get(name);
    const at = grad.reduce((best, slope, index) => (Math.abs(slope) > Math.abs(grad[best]) ? index : best), 0);
    const was = data[at];
    const [above, below] = [1e-3, -1e-3].map((step) => ((data[at] = was + step), loss(Tape.off).data[0]));
    data[at] = was;
    expect((above - below) / 2e-3 / grad[at]).toBeCloseTo(1, 1);
  }
});
