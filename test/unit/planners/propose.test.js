import { describe, expect, test } from "vitest";
import { judge } from "../../../src/cluster/gate.js";
import { Placement, placementAfter, withMoves } from "../../../src/cluster/placement.js";
import { gainOf, GOALS, scoresOf } from "../../../src/cluster/scores.js";
import { propose, proposeNow, unlockGains } from "../../../src/planners/propose.js";
import { clusterOf, randomCluster } from "../../support/clusters.js";

const OPTIONS = {
  planner: "aco",
  goal: { balance: 1 },
  maxMoves: 10,
  minGain: 0.01,
  timeLimit: 50,
  seed: 1,
  polish: true,
};
const movesFor = (snapshot, options) => proposeNow(snapshot, { ...OPTIONS, iterations: 20, ...options }).moves;
const scoresAfter = (snapshot, moves) => scoresOf(placementAfter(snapshot, moves));
const gain = (snapshot, moves) => gainOf(OPTIONS.goal, scoresOf(new Placement(snapshot)), scoresAfter(snapshot, moves));

describe("propose", () => {
  const large = randomCluster(3, { nodeCount: 60, serviceCount: 600 });

  test("stops at the time limit, with a legal plan", async () => {
    const { moves, warnings } = await propose(large, { ...OPTIONS, maxMoves: 200, timeLimit: 0.3, iterations: 1e9 });
    expect(warnings).toEqual([expect.stringContaining("may not repeat")]);
    expect(judge(large, moves, 200)).toEqual([]);
  });

  test("stops once it has converged", async () => {
    const snapshot = clusterOf({ a: { w: [1], x: [1] }, b: {} });
    expect((await propose(snapshot, { ...OPTIONS, planner: "auto", timeLimit: 3600 })).moves).toHaveLength(1);
  });

  test("can be aborted from the main thread while it searches", async () => {
    const options = { ...OPTIONS, maxMoves: 500, minGain: 0, timeLimit: 3600, iterations: 1e9 };
    await expect(propose(large, options, { signal: AbortSignal.timeout(200) })).rejects.toThrow(/aborted/);
  });
});

describe("a plan", () => {
  const lopsided = clusterOf(
    { a: { big: [1.2], mid: [0.6], crumb: [0.002], rest: [2] }, b: {}, c: {} },
    {
      services: { rest: { updateOrder: "stop-first" } },
    },
  );

  test("starts with its most valuable move, and leaves out those that buy next to nothing", () => {
    expect(movesFor(lopsided).map(({ task }) => task)).toEqual(["big.a.0", "mid.a.0"]);
    expect(movesFor(lopsided, { minGain: 0 }).map(({ task }) => task)).toEqual(["big.a.0", "mid.a.0", "crumb.a.0"]);
  });

  test("shrinks until its moves buy the least gain on average", () => {
    expect(movesFor(lopsided, { minGain: 0.38 }).map(({ task }) => task)).toEqual(["big.a.0"]);
    expect(movesFor(lopsided, { minGain: 0.9 })).toEqual([]);
  });

  test("swaps two tasks where no single move gains", () => {
    const snapshot = clusterOf({ a: { p: [1.5], q: [1.5] }, b: { r: [1], s: [1] } });
    const moves = movesFor(snapshot);
    expect(moves).toHaveLength(2);
    expect(gain(snapshot, moves)).toBeCloseTo(1);
  });

  test("empties the node that takes fewest moves, and moves nothing else", () => {
    const snapshot = clusterOf({
      a: { p: [0.2], q: [0.2], r: [0.2] },
      b: { s: [0.2], t: [0.2], u: [0.2], v: [0.2], w: [0.2] },
      c: { x: [0.2], y: [0.2], z: [0.2], o: [0.2] },
    });
    expect(movesFor(snapshot, { goal: { pack: 1 }, maxMoves: 5 }).map(({ from }) => from)).toEqual(["a", "a", "a"]);
  });

  test.each(GOALS)("joins a together group under %s, and then leaves it", (goal) => {
    const labels = { "swarmopt.together": "shop" };
    const services = { web: { labels }, api: { labels }, cache: { labels } };
    const snapshot = clusterOf(
      { a: { web: [0.5], p: [0.7] }, b: { api: [0.5], q: [0.6] }, c: { cache: [0.5], r: [0.2] } },
      { services },
    );
    const { moves, togetherGain } = proposeNow(snapshot, { ...OPTIONS, goal: { [goal]: 1 }, iterations: 20 });
    const after = placementAfter(snapshot, moves);
    expect(new Set(Object.keys(services).flatMap((name) => [...after.hosts(name).keys()])).size).toBe(1);
    expect(togetherGain).toBeGreaterThanOrEqual(1.49);
    expect(movesFor(withMoves(snapshot, moves), { goal: { [goal]: 1 } })).toEqual([]);
  });
});

describe("unlockGains", () => {
  const pinned = { updateOrder: "stop-first" };

  test("is what each service alone would gain", () => {
    const services = { big: pinned, small: pinned, stuck: { ...pinned, constraints: ["node.id == a"] } };
    const snapshot = clusterOf({ a: { big: [1], small: [0.2], stuck: [1.8] }, b: {} }, { services });
    const gains = unlockGains(snapshot, OPTIONS, ["big", "small", "stuck"]);
    expect(Object.fromEntries(gains)).toEqual({ big: expect.closeTo(2 / 3), small: expect.closeTo(0.4 / 3), stuck: 0 });
  });

  test("counts a node that could then be emptied, unless another pin holds it", () => {
    const snapshot = clusterOf(
      { a: { lone: [0.2], free: [0.2] }, b: { one: [0.2], two: [0.2] } },
      { services: { lone: pinned, one: pinned, two: pinned } },
    );
    const gains = unlockGains(snapshot, { ...OPTIONS, goal: { pack: 1 } }, ["lone", "one", "two"]);
    expect(Object.fromEntries(gains)).toEqual({ lone: 0.5, one: 0, two: 0 });
  });
});
