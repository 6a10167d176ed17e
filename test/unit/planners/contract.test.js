import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { judge } from "../../../src/cluster/gate.js";
import { Placement, placementAfter } from "../../../src/cluster/placement.js";
import { GOALS, objective, scoresOf } from "../../../src/cluster/scores.js";
import { proposeNow } from "../../../src/planners/propose.js";
import { PLANNERS } from "../../../src/planners/registry.js";
import { anyCluster, anyClusterWith, anyGoal, anySeed } from "../../support/clusters.js";
import { cluster } from "../../support/snapshots.js";

/** Each test generates clusters of its own. SEED=N gives others again. */
let seed = 1000 * Number(process.env.SEED ?? 1);
const nextRuns = () => ({ seed: ++seed, numRuns: 12 });

const anyOptions = fc.record({
  maxMoves: fc.constantFrom(0, 1, 3, 10, 10, 10, 100, 100),
  minGain: fc.constantFrom(0, 0, 0.01, 0.05),
  polish: fc.boolean(),
  seed: anySeed,
});

/** Few generated clusters can lose a node. */
const IMPROVABLE = [
  cluster({ services: { a: { on: [1], cpu: 0.2 }, b: { on: [2], cpu: 0.2 }, c: { on: [3], cpu: 0.2 } } }),
  { maxMoves: 10, minGain: 0, polish: false, seed: 1 },
];

/** Returns the plan's gain. */
function expectContract(snapshot, choices) {
  const options = { ...choices, timeLimit: 600, iterations: 1 };
  const proposal = proposeNow(snapshot, options);
  const { moves, methods, togetherGain } = proposal;
  const before = scoresOf(new Placement(snapshot));
  const reached = objective(options.goal, before, scoresOf(placementAfter(snapshot, moves)));
  const gain = objective(options.goal, before, before) - reached + togetherGain;
  const winner = methods.find(({ planner }) => planner === proposal.planner);

  expect(proposal.warnings).toEqual([]);
  expect(judge(snapshot, moves, options.maxMoves)).toEqual([]);
  expect(gain).toBeGreaterThanOrEqual(Math.max(options.minGain, 1e-7) * moves.length - 1e-9);
  expect(winner.polished ?? winner.raw).toBeCloseTo(reached, 6);
  if (options.planner === "auto" || !options.polish) expect(proposeNow(snapshot, options)).toEqual(proposal);
  return gain;
}

describe.each([...Object.keys(PLANNERS), "auto"])("%s is legal, worth its moves and repeatable", (planner) => {
  test.each(GOALS)("for %s", (goal) => {
    const gains = [];
    const property = fc.property(anyCluster, anyOptions, (snapshot, options) => {
      gains.push(expectContract(snapshot, { ...options, planner, goal: { [goal]: 1 } }));
    });
    fc.assert(property, { ...nextRuns(), examples: [IMPROVABLE] });
    expect(gains.filter((gain) => gain > 0).length).toBeGreaterThan(0);
  });

  test("for mixes of goals, with together groups", () => {
    const property = fc.property(anyClusterWith({ together: true }), anyGoal, anyOptions, (snapshot, goal, options) => {
      expectContract(snapshot, { ...options, planner, goal });
    });
    fc.assert(property, nextRuns());
  });
});
