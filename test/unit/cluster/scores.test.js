import { expect, test } from "vitest";
import { Placement, placementAfter } from "../../../src/cluster/placement.js";
import { objective, scoresOf } from "../../../src/cluster/scores.js";
import { cluster, GIB, moveOf } from "../../support/snapshots.js";

const scores = (description) => scoresOf(new Placement(cluster(description)));

test("imbalance and peak count outside load, over open nodes only", () => {
  const nodes = [{ outside: { cpu: 1 } }, {}, { availability: "drain" }];
  const { imbalance, peak } = scores({ nodes, services: { web: { on: [1], cpu: 2, memory: GIB } } });
  expect(imbalance).toBeCloseTo(Math.sqrt((0.375 ** 2 + 0.125 ** 2) / 2));
  expect(peak).toBe(0.75);
});

test("traffic crosses nodes as round robin would, weighted by distance", () => {
  const description = {
    services: { a: { on: [1, 2] }, b: { on: [1] } },
    traffic: [{ from: "a", to: "b", bytesPerSecond: 9 }],
  };
  expect(scores(description).crossTraffic).toBe(0.5);
  expect(scores({ ...description, nodes: [{ distances: { n2: 3 } }, {}] }).crossTraffic).toBe(1.5);
});

test("a global service uses no node", () => {
  expect(scores({ services: { web: { on: [1, 1] }, agent: { on: [1, 2, 3], mode: "global" } } }).nodesUsed).toBe(1);
});

test("failure risk weights each node by its share of requests", () => {
  const services = { a: { on: [1], requestRate: 30 }, b: { on: [1, 2], requestRate: 10 } };
  const { failureRisk } = scores({ nodes: [{ failureRate: 0.1 }, { failureRate: 0.2 }], services });
  expect(failureRisk).toBeCloseTo(0.875 * 0.1 + 0.125 * 0.2);
});

test("dissatisfaction is the reciprocal of mean satisfaction", () => {
  const services = { a: { on: [1, 1], labels: { "swarmopt.prefer": "cost" } } };
  const { dissatisfaction } = scores({ nodes: [{}, { labels: { "swarmopt.price": "3" } }], services });
  expect(dissatisfaction).toBeCloseTo(1 / (0.2 / 2 + 0.8 * 2));
});

test("a move carries the mean load of the twins", () => {
  const snapshot = cluster({ services: { web: { on: [1, 1], cpu: 1 } } });
  snapshot.tasks[0].cpu = 3;
  expect(placementAfter(snapshot, [moveOf(snapshot, "web.1", 2)]).utilisation(snapshot.nodes[1], "cpu")).toBe(0.5);
});

test("a mix weights each score by what it was", () => {
  const before = { imbalance: 0.4, nodesUsed: 10 };
  expect(objective({ balance: 3, pack: 1 }, before, { imbalance: 0.2, nodesUsed: 10 })).toBeCloseTo(0.625);
});
