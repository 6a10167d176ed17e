import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { Random } from "../../../src/base/random.js";
import { judge } from "../../../src/cluster/gate.js";
import { Draft } from "../../../src/planners/model/draft.js";
import { loadHeatModel, weightsOf } from "../../../src/planners/model/heat-network.js";
import { Heat } from "../../../src/planners/model/heat.js";
import { Problem } from "../../../src/planners/model/problem.js";
import { profilesOf } from "../../../src/planners/model/profiles.js";
import { sequence } from "../../../src/planners/model/sequence.js";
import { propose, proposeNow } from "../../../src/planners/propose.js";
import { PLANNERS } from "../../../src/planners/registry.js";
import { anyCluster, anySeed } from "../../support/clusters.js";
import { cluster } from "../../support/snapshots.js";

const PRICE = 0.03;

function briefFor(snapshot, historyOf, threshold = 0.85) {
  const heat = {
    profiles: profilesOf(snapshot, historyOf),
    threshold,
    price: PRICE,
    weights: weightsOf(loadHeatModel()),
  };
  return { goal: {}, heat, maxMoves: 10, minGain: 0, timeLimit: 600, iterations: 2, seed: 1, polish: true };
}

/** A low threshold, so that most generated clusters have a node to cool. */
function noisyBrief(snapshot, seed) {
  const random = new Random(seed);
  const around = (load) => Array.from({ length: 20 }, () => 2 * load * random.next());
  return briefFor(snapshot, (task) => ({ earlier: { cpu: around(task.cpu), memory: around(task.memory) } }), 0.5);
}

test("the draft's running heat is what a plain reading gives after the same moves", () => {
  let moved = 0;
  const property = fc.property(anyCluster, anySeed, (snapshot, seed) => {
    const brief = noisyBrief(snapshot, seed);
    const draft = new Draft(new Problem(snapshot), brief);
    const { movable, openNodes } = draft.problem;
    const random = new Random(seed);
    for (let turn = 0; turn < 60 && draft.budget > 0; turn++)
      draft.attempt(random.pick(movable), random.pick(openNodes));
    const running = draft.cost;
    const moves = sequence(draft, draft.save());
    moved += moves.length;
    expect(running).toBeCloseTo(new Heat(snapshot, brief.heat).after(moves), 5);
  });
  fc.assert(property, { seed: 1, numRuns: 60 });
  expect(moved).toBeGreaterThan(20);
});

describe.each([...Object.keys(PLANNERS), "auto"])("against heat, %s", (planner) => {
  test("makes legal plans that remove more heat than they cost", () => {
    let moved = 0;
    const property = fc.property(anyCluster, anySeed, fc.boolean(), (snapshot, seed, polish) => {
      const brief = { ...noisyBrief(snapshot, seed), planner, polish };
      const { moves, warnings } = proposeNow(snapshot, brief);
      const heat = new Heat(snapshot, brief.heat);
      moved += moves.length;
      expect([warnings, judge(snapshot, moves, brief.maxMoves)]).toEqual([[], []]);
      expect(heat.after([]) - heat.after(moves)).toBeGreaterThanOrEqual(PRICE * moves.length - 1e-6);
    });
    fc.assert(property, { seed: 2, numRuns: 25 });
    expect(moved).toBeGreaterThan(0);
  });
});

test("smaller replicas make way for a large one that fits nowhere, in threads as without", async () => {
  const snapshot = cluster({
    services: {
      fixed: { on: [1], cpu: 2, labels: { "swarmopt.move": "never" } },
      large: { on: [1], cpu: 2 },
      a: { on: [2], cpu: 0.9 },
      b: { on: [2], cpu: 0.9 },
      other: { on: [3], cpu: 1.8, labels: { "swarmopt.move": "never" } },
    },
  });
  const brief = { ...briefFor(snapshot, () => ({})), planner: "auto", iterations: 10 };
  const { moves } = await propose(snapshot, brief, { threads: 2 });
  expect(moves.map(({ from, to }) => `${from} ${to}`).sort()).toEqual(["n1 n2", "n2 n3"]);
  expect(proposeNow(snapshot, brief).moves).toEqual(moves);
});

test("a recent peak counts for more than an old one, and more load never looks cooler", () => {
  const snapshot = cluster({ services: { batch: { on: [1], cpu: 0.1 } } });
  const heatWith = (peak, age) => {
    const cpu = Array.from({ length: 288 }, (_, step) => (288 - step === age ? peak : 0.1));
    return new Heat(snapshot, briefFor(snapshot, () => ({ earlier: { cpu, memory: cpu.map(() => 1) } })).heat).of(0);
  };
  expect(heatWith(4, 1)).toBeGreaterThan(2 * heatWith(4, 200));
  for (const age of [1, 5, 23, 100, 285]) {
    const heats = [1, 2.5, 3, 3.4, 3.6, 4].map((peak) => heatWith(peak, age));
    expect(heats).toEqual(heats.toSorted((a, b) => a - b));
  }
});

test("a node is past curing when one of its replicas would make any node hot", () => {
  const isCurable = (services) => {
    const snapshot = cluster({ services });
    return new Heat(snapshot, briefFor(snapshot, () => ({})).heat).hasCurableNode;
  };
  expect(isCurable({ giant: { on: [1], cpu: 3.8 } })).toBe(false);
  expect(isCurable({ a: { on: [1], cpu: 1.9 }, b: { on: [1], cpu: 1.9 } })).toBe(true);
});
