import { describe, expect, test } from "vitest";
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

describe("a standing plan", () => {
  const options = { planner: "auto", goal: { balance: 1 }, maxMoves: 3, minGain: 0, timeLimit: 600, iterations: 1 };
  const ask = (propose, swarm, seed) => propose(swarm, { ...options, polish: true, seed });
  const routes = ({ moves }) => moves.map(({ task, to }) => `${task} ${to}`).toSorted();
  const withTasks = (change) => ({ ...snapshot, tasks: snapshot.tasks.map((task) => ({ ...task, ...change(task) })) });

  test("stays while load only wavers", async () => {
    const plansOf = async (propose) => {
      const plans = new Set();
      for (let round = 0; round < 8; round++) {
        const wavering = withTasks(({ service }) => (service === `s${round}` ? { cpu: 0.404 } : {}));
        plans.add(routes(await ask(propose, wavering, round)).join());
      }
      return plans.size;
    };
    expect(await plansOf(proposeNow)).toBeGreaterThan(4);
    expect(await plansOf(new PheromoneMemory().around(proposeNow))).toBe(1);
  });

  test("gives way to a clearly better one", async () => {
    const propose = new PheromoneMemory().around(proposeNow);
    const { moves } = await ask(propose, snapshot, 1);
    const staying = snapshot.tasks.find(({ id }) => !moves.some(({ task }) => task === id));
    const grown = withTasks(({ id }) => (id === staying.id ? { cpu: 1 } : {}));
    expect((await ask(propose, grown, 1)).moves.map(({ task }) => task)).toContain(staying.id);
  });

  test("falls when one of its targets closes", async () => {
    const propose = new PheromoneMemory().around(proposeNow);
    const [{ to }] = (await ask(propose, snapshot, 1)).moves;
    const nodes = snapshot.nodes.map((node) => (node.id === to ? { ...node, availability: "pause" } : node));
    const { moves, warnings } = await ask(propose, { ...snapshot, nodes }, 1);
    expect(moves.map((move) => move.to)).not.toContain(to);
    expect([moves.length, warnings]).toEqual([3, []]);
  });
});
