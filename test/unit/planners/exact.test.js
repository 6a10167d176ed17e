import fc from "fast-check";
import { beforeAll, expect, test } from "vitest";
import { renderPlan } from "../../../src/cli/render/plan.js";
import { judge } from "../../../src/cluster/gate.js";
import { placementAfter } from "../../../src/cluster/placement.js";
import { scoresOf } from "../../../src/cluster/scores.js";
import { packExactly } from "../../../src/planners/exact/pack.js";
import { loadSolver } from "../../../src/planners/exact/program.js";
import { makePlan } from "../../../src/planners/make-plan.js";
import { Draft } from "../../../src/planners/model/draft.js";
import { Problem } from "../../../src/planners/model/problem.js";
import { sequence } from "../../../src/planners/model/sequence.js";
import { proposeNow } from "../../../src/planners/propose.js";
import { anyCluster, anySeed, randomCluster } from "../../support/clusters.js";
import { cluster, settingsWith } from "../../support/snapshots.js";

let solver;
beforeAll(async () => (solver = await loadSolver()));

const nodesAfter = (snapshot, moves) => scoresOf(placementAfter(snapshot, moves)).nodesUsed;

function pack(snapshot, limits) {
  const draft = new Draft(new Problem(snapshot), { goal: { pack: 1 }, ...limits });
  const { leastNodes, solution } = packExactly(solver, draft, draft.save(), performance.now() + 20_000);
  return { leastNodes, moves: solution ? sequence(draft, solution) : [] };
}

test("its plans pass the gate, and no plan of the search beats its bound", () => {
  let emptied = 0;
  const roomy = anySeed.map((seed) => randomCluster(seed, { nodeCount: 7, serviceCount: 4 }));
  const limits = fc.record({ maxMoves: fc.constantFrom(1, 3, 100, 100), minGain: fc.constantFrom(0, 0, 0.05) });
  const property = fc.property(fc.oneof(anyCluster, roomy), limits, (snapshot, chosen) => {
    const { leastNodes, moves } = pack(snapshot, chosen);
    const options = {
      ...chosen,
      goal: { pack: 1 },
      planner: "auto",
      polish: true,
      iterations: 3,
      timeLimit: 600,
      seed: 1,
    };
    expect(judge(snapshot, moves, chosen.maxMoves)).toEqual([]);
    for (const plan of [moves, proposeNow(snapshot, options).moves])
      expect(nodesAfter(snapshot, plan)).toBeGreaterThanOrEqual(leastNodes);
    emptied += nodesAfter(snapshot, []) - nodesAfter(snapshot, moves);
  });
  fc.assert(property, { seed: 1, numRuns: 90 });
  expect(emptied).toBeGreaterThan(10);
});

/** A node of four cores holds 3.4. These fill two nodes exactly, and only as 1.5 + 1.1 + 0.8 and 1.4 + 1 + 1. */
const tight = cluster({
  nodes: Array(6).fill({}),
  services: Object.fromEntries([1.5, 1.4, 1.1, 1, 1, 0.8].map((cpu, at) => [`s${at}`, { on: [at + 1], cpu }])),
});

test("it finds the one packing that fits, and the bound follows the budget of moves", () => {
  const { leastNodes, moves } = pack(tight, { maxMoves: 6, minGain: 0 });
  expect([leastNodes, nodesAfter(tight, moves)]).toEqual([2, 2]);
  expect(pack(tight, { maxMoves: 2, minGain: 0 }).leastNodes).toBe(4);
});

test("a plan says when no plan does better", async () => {
  const plan = await makePlan(tight, settingsWith({ plan: { goal: "pack" } }).plan);
  expect(plan).toMatchObject({ leastNodes: 2, after: { nodesUsed: 2 } });
  expect(renderPlan(plan).join(" ")).toContain("uses fewer nodes.");
  expect(renderPlan({ ...plan, after: { ...plan.after, nodesUsed: 3 } }).join(" ")).toMatch(/within\s+50%/);
});
