import { expect, test } from "vitest";
import { PheromoneMemory } from "../../../src/planners/pheromones.js";
import { proposeNow } from "../../../src/planners/propose.js";
import { cluster } from "../../support/snapshots.js";

/** Any of the eight services would do as well as any other, on any of the five empty nodes. */
const services = Object.fromEntries(Array.from({ length: 8 }, (_, at) => [`s${at}`, { on: [1], cpu: 0.4 }]));
const snapshot = cluster({ nodes: Array(6).fill({}), services });

async function distinctPlans(planner, propose) {
  const options = {
    planner,
    goal: { balance: 1 },
    maxMoves: 1,
    minGain: 0,
    timeLimit: 600,
    iterations: 5,
    polish: false,
  };
  const plans = new Set();
  for (let seed = 1; seed <= 12; seed++)
    plans.add(JSON.stringify((await propose(snapshot, { ...options, seed })).moves));
  return plans.size;
}

test.each(["aco", "ceas"])("with its pheromones kept, %s holds to one of many equal plans", async (planner) => {
  expect(await distinctPlans(planner, proposeNow)).toBeGreaterThan(6);
  expect(await distinctPlans(planner, new PheromoneMemory().around(proposeNow))).toBeLessThanOrEqual(4);
});

test.each(["aco", "ceas"])("%s passes over pheromones for services and nodes that are gone", (planner) => {
  const gone = [
    { service: "removed", from: "n1", to: "n2", strength: 9 },
    { service: "s1", from: "n1", to: "removed", strength: 9 },
    { service: "s1", from: "removed", to: "n2", strength: 9 },
  ];
  const options = { planner, goal: { balance: 1 }, maxMoves: 3, minGain: 0, timeLimit: 600, iterations: 2, seed: 1 };
  expect(proposeNow(snapshot, { ...options, pheromones: { [planner]: gone } })).toEqual(proposeNow(snapshot, options));
});
