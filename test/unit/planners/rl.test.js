import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { mean } from "../../../src/base/collections.js";
import { Random } from "../../../src/base/random.js";
import { judge } from "../../../src/cluster/gate.js";
import { GOALS } from "../../../src/cluster/scores.js";
import { modelText } from "../../../src/learning/model-file.js";
import { Tape } from "../../../src/learning/tape.js";
import { constant } from "../../../src/learning/tensor.js";
import { Draft } from "../../../src/planners/model/draft.js";
import { Problem } from "../../../src/planners/model/problem.js";
import { sequence } from "../../../src/planners/model/sequence.js";
import { Agent } from "../../../src/planners/rl/agent.js";
import { actionNumber, locationMatrix, locationsOf, stateValue } from "../../../src/planners/rl/paper.js";
import { loadRlModel, rlPlanner, untrainedRlModel } from "../../../src/planners/rl/planner.js";
import { SKILL_NAMES, SKILLS, skillsFor } from "../../../src/planners/rl/skills.js";
import { isSmall, planWholePlacement } from "../../../src/planners/rl/small-clusters.js";
import { rlModelFile } from "../../../src/training/rl/improve.js";
import { scratch } from "../../support/cli.js";
import { anyClusterWith, anyGoal, clusterOf, randomCluster } from "../../support/clusters.js";

const shipped = loadRlModel();
const draftOf = (snapshot, goal = { balance: 1 }, maxMoves = 10) =>
  new Draft(new Problem(snapshot), { goal, maxMoves, minGain: 0 });
const plan = (model, draft) => rlPlanner(model)(draft, new Random(1), { deadline: Infinity, iterations: 1 });

describe("the paper", () => {
  test("an action number has the number of nodes as its base", () => {
    expect(actionNumber([2, 0, 1, 1], 3)).toBe(2 + 9 + 27);
    expect(locationsOf(38, 3, 4)).toEqual([2, 0, 1, 1]);
    expect(locationMatrix([2, 0], 3)).toEqual([0, 0, 1, 1, 0, 0]);
  });

  test("S gives Table I", () => {
    const values = Array.from({ length: 8 }, (_, state) => {
      const second = locationsOf(state, 2, 3).reduce((load, node, index) => load + node * 0.1 * (index + 1), 0);
      return stateValue([0.6 - second, second]).toFixed(2);
    });
    expect(values).toEqual(["0.93", "0.97", "1.00", "1.01", "1.01", "1.00", "0.97", "0.93"]);
  });

  test("the whole-placement network finds the even split that a best first move rules out", () => {
    const draft = draftOf(clusterOf({ a: { p: [0.6], q: [0.6], r: [0.4], s: [0.4], t: [0.4] }, b: {} }));
    expect(isSmall(draft.problem)).toBe(true);
    expect(planWholePlacement(draft, new Random(1), Infinity).cost).toBeCloseTo(0, 5);
  });
});

test.each(SKILL_NAMES)("the quick forward pass of %s equals the one that is trained", (name) => {
  const random = new Random(1);
  const network = shipped.networks[name];
  for (let trial = 0; trial < 20; trial++) {
    const inputs = Float32Array.from({ length: SKILLS[name].View.inputs }, () => random.below(2) * random.normal());
    expect(network.value(inputs)).toBeCloseTo(network.forward(Tape.off, constant(1, inputs.length, inputs)).data[0], 3);
  }
});

test("plans are legal and no worse than none, trained or not", () => {
  const models = fc.constantFrom(shipped, untrainedRlModel(1));
  const property = fc.property(anyClusterWith({ together: true }), anyGoal, models, (snapshot, goal, model) => {
    const draft = draftOf(snapshot, goal);
    const solution = plan(model, draft);
    expect(solution.cost).toBeLessThanOrEqual(draft.startCost + 1e-9);
    expect(judge(snapshot, sequence(draft, solution), 10)).toEqual([]);
  });
  fc.assert(property, { seed: 1, numRuns: 60 });
});

test.each(GOALS)("learning is what gains for %s, on clusters of another generator than training's", (goal) => {
  const clusters = Array.from({ length: 12 }, (_, seed) => randomCluster(seed, { nodeCount: 12, serviceCount: 24 }));
  const gain = (modelFor) =>
    mean(
      clusters.map((snapshot, seed) => {
        const draft = draftOf(snapshot, { [goal]: 1 });
        return draft.startCost - plan(modelFor(seed), draft).cost;
      }),
    );
  expect(gain(() => shipped)).toBeGreaterThan(1.5 * gain(untrainedRlModel));
});

test("a together group is joined", () => {
  const services = { p: { labels: { "swarmopt.together": "g" } }, q: { labels: { "swarmopt.together": "g" } } };
  const draft = draftOf(clusterOf({ a: { p: [1] }, b: { q: [1] }, c: { r: [1, 1], s: [1, 1] } }, { services }));
  plan(shipped, draft);
  expect(draft.layout.at[0]).toBe(draft.layout.at[1]);
});

test("a node whose load has been rising is the worse target", () => {
  const snapshot = clusterOf({ a: { p: [0.6], q: [0.6], r: [1.8] }, b: { rising: [1] }, c: { falling: [1] } });
  const trends = { rising: [0.4, 0.7, 1], falling: [1, 0.7, 0.4] };
  for (const task of snapshot.tasks) task.history = trends[task.service]?.map((cpu) => ({ cpu, memory: 0 }));
  const draft = draftOf(snapshot);
  const agent = new Agent(draft, shipped.networks, skillsFor(draft), new Random(1));
  expect(agent.value(0, 2)).toBeGreaterThan(1.1 * agent.value(0, 1));
});

test("the user's model is used when it is valid, and the shipped one when it is not", () => {
  const { folder, write } = scratch();
  const theirs = rlModelFile(untrainedRlModel(5));
  expect(rlModelFile(loadRlModel(folder))).toEqual(rlModelFile(shipped));
  write("rl.json", modelText(theirs));
  expect(rlModelFile(loadRlModel(folder))).toEqual(theirs);

  write("rl.json", modelText(theirs).slice(0, 500));
  const faults = [];
  expect(rlModelFile(loadRlModel(folder, (fault) => faults.push(fault)))).toEqual(rlModelFile(shipped));
  expect(faults).toEqual([expect.stringMatching(/rl\.json is not valid JSON/)]);
});
