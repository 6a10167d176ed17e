import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { Random } from "../../../src/base/random.js";
import { isOfTheService } from "../../../src/cluster/blocker.js";
import { judge } from "../../../src/cluster/gate.js";
import { Placement, placementAfter } from "../../../src/cluster/placement.js";
import { objective, scoresOf } from "../../../src/cluster/scores.js";
import { Draft } from "../../../src/planners/model/draft.js";
import { Problem } from "../../../src/planners/model/problem.js";
import { sequence } from "../../../src/planners/model/sequence.js";
import { anyCluster, anyClusterWith, anyGoal, anySeed, clusterOf } from "../../support/clusters.js";

const RUNS = { seed: 1, numRuns: 300 };

const draftOf = (snapshot, goal = { balance: 1 }) =>
  new Draft(new Problem(snapshot), { goal, maxMoves: 1000, minGain: 0 });

const relocation = ({ tasks, snapshot }, task, node) => ({
  task: tasks[task].id,
  from: tasks[task].node,
  to: snapshot.nodes[node].id,
});

/** Random steps of one to three moves, kept when legal, whatever they cost. */
function wander(draft, seed) {
  const random = new Random(seed);
  const { movable, nodeCount } = draft.problem;
  for (let step = 0; step < 300 && movable.length > 0; step++) {
    for (let left = random.below(3); left >= 0; left--) {
      const [task, node] = [random.pick(movable), random.below(nodeCount)];
      if (!draft.layout.admits(task, node)) continue;
      const foretold = draft.energy + draft.change(task, node);
      draft.move(task, node);
      if (Math.abs(draft.energy - foretold) > 1e-9) throw new Error("a move did not cost what was foretold");
    }
    draft.settle();
  }
}

describe("the incremental scorer", () => {
  test("agrees with the plain scores after any moves, under any goal", () => {
    const property = fc.property(anyCluster, anyGoal, anySeed, (snapshot, goal, seed) => {
      const draft = draftOf(snapshot, goal);
      wander(draft, seed);
      const moves = draft.layout.moved.map((task) => relocation(draft.problem, task, draft.layout.at[task]));
      const truth = objective(goal, scoresOf(new Placement(snapshot)), scoresOf(placementAfter(snapshot, moves)));
      expect(draft.cost).toBeCloseTo(truth, 6);
      expect(draft.objective.cost.measure()).toBeCloseTo(truth, 9);
    });
    fc.assert(property, RUNS);
  });

  test("keeps the together preference and the guide in step with a fresh measure", () => {
    const property = fc.property(anyClusterWith({ together: true }), anySeed, (snapshot, seed) => {
      const draft = draftOf(snapshot, { pack: 1 });
      draft.guide(1);
      wander(draft, seed);
      const { energy } = draft;
      draft.load(draft.save());
      expect(draft.energy).toBeCloseTo(energy, 5);
    });
    fc.assert(property, RUNS);
  });
});

/** The gate lets a drain pile replicas on the last node, and two services share a node's GPUs. No plan does either. */
function isForPeopleOnly({ problem, layout }, task, node) {
  const own = problem.serviceOf[task];
  const countOf = (service) => layout.count[service * problem.nodeCount + node];
  const gpuUsers = [...problem.snapshot.services.keys()].filter((at) => problem.snapshot.services[at].genericResources);
  const shares = gpuUsers.includes(own) && gpuUsers.some((other) => other !== own && countOf(other) > 0);
  return shares || 2 * countOf(own) >= problem.replicas(own);
}

describe("the draft's rules", () => {
  test("allow exactly the single moves that the gate allows", () => {
    const rules = new Set();
    const property = fc.property(anyCluster, (snapshot) => {
      const draft = draftOf(snapshot);
      const { problem } = draft;
      const random = new Random(1);
      for (let tries = 0; tries < 20 && problem.tasks.length > 0; tries++) {
        const [task, node] = [random.below(problem.tasks.length), random.below(problem.nodeCount)];
        const faults = judge(snapshot, [relocation(problem, task, node)]);
        for (const { code } of faults) rules.add(isOfTheService({ code }) || code === "other" ? "pinned" : code);
        const isExpected = faults.length === 0 && !isForPeopleOnly(draft, task, node);
        const isAllowed = problem.isMovable[task] === 1 && draft.attempt(task, node);
        expect(isAllowed, JSON.stringify(faults)).toBe(isExpected);
        draft.load();
      }
    });
    fc.assert(property, RUNS);
    const all = "apart bunching closed constraint host-port hot image in-place max-replicas overload path pinned";
    expect([...rules].sort((a, b) => (a < b ? -1 : 1)).join(" ")).toBe(
      `${all} platform plugin reservation socket steering zones`,
    );
  });

  test("leave only plans that can be ordered to pass the gate, with no node both losing and gaining a service", () => {
    const property = fc.property(anyCluster, anySeed, (snapshot, seed) => {
      const draft = draftOf(snapshot);
      wander(draft, seed);
      const { moves: planned } = draft;
      const moves = sequence(draft, draft.save());
      const serviceOf = ({ task }) => task.split(".")[0];
      const losers = new Set(moves.map((move) => `${serviceOf(move)} ${move.from}`));
      expect(moves).toHaveLength(planned);
      expect(judge(snapshot, moves)).toEqual([]);
      expect(moves.filter((move) => losers.has(`${serviceOf(move)} ${move.to}`))).toEqual([]);
    });
    fc.assert(property, RUNS);
  });

  function swapped(snapshot) {
    const draft = draftOf(snapshot);
    draft.move(draft.problem.firstTask[draft.problem.serviceIndex.get("x")], 1);
    draft.move(draft.problem.firstTask[draft.problem.serviceIndex.get("y")], 0);
    return draft.settle() ? sequence(draft, draft.save()).map(({ task }) => task) : "refused";
  }

  test("refuse a swap between two full nodes", () => {
    expect(swapped(clusterOf({ a: { x: [1], p: [2.3] }, b: { y: [1], q: [2.3] } }))).toBe("refused");
  });

  test("order a swap so that the full node sheds first", () => {
    expect(swapped(clusterOf({ a: { x: [1], p: [1] }, b: { y: [1], q: [2.3] } }))).toEqual(["y.b.0", "x.a.0"]);
  });
});
