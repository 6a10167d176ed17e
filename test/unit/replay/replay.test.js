import { expect, test } from "vitest";
import { syntheticTrace } from "../../../bench/replay/synthetic.js";
import { MINUTE } from "../../../src/base/units.js";
import { evictor } from "../../../src/simulation/replay/evictor.js";
import { replay } from "../../../src/simulation/replay/replay.js";
import { PEAK, scenarioOfHistory, scenarioOfTrace } from "../../../src/simulation/replay/scenario.js";
import { unattended } from "../../../src/simulation/replay/unattended.js";
import { settingsWith } from "../../support/snapshots.js";

const settings = settingsWith({ plan: { planner: "aco", iterations: 1 } });
const scenarioOf = () =>
  scenarioOfTrace(syntheticTrace(60, 48, 1), { nodes: 6, peak: PEAK, step: 5 * MINUTE, seed: 1 });

/** Two nodes of one core. Each replica is its CPU a step, and starts on the first node. */
function pair(...loads) {
  const steps = loads[0].length;
  const series = (cpu) => ({ cpu: Float32Array.from(cpu), memory: new Float32Array(steps).fill(1) });
  return scenarioOfHistory({
    stepSeconds: 1200,
    times: loads[0],
    nodes: ["a", "b"].map((id) => ({ id, cpu: 1, memory: 100, outside: series(Array(steps).fill(0)) })),
    replicas: loads.map((cpu, index) => ({
      service: `s${index}`,
      slot: 1,
      nodes: new Int32Array(steps),
      ...series(cpu),
    })),
  });
}

test("a step is scored before its moves, so the evictor pays for the first hot one", async () => {
  const scenario = pair([0.2, 0.5, 0.5, 0.5], [0.2, 0.4, 0.4, 0.4]);
  expect(await replay(scenario, () => [], 0.85)).toMatchObject({ overloadHours: 1, overloadShare: 3 / 8, moves: 0 });
  const { series, moves } = await replay(scenario, evictor(scenario, { low: 0.5, high: 0.8 }), 0.85);
  expect([series.hotNodes, moves]).toEqual([[0, 1, 0, 0], 1]);
});

test("moves back within the hour are counted", async () => {
  const toAndFro = ({ at }) => [{ replica: 0, to: 1 - at[0] }];
  expect(await replay(pair([0, 0, 0, 0]), toAndFro, 0.85)).toMatchObject({ moves: 3, returns: 2 });
});

test("the unattended policy removes most overload, and never sends a replica back", async () => {
  const scenario = scenarioOf();
  const spread = await replay(scenario, () => [], 0.85);
  const ours = await replay(scenario, unattended(scenario, settings), 0.85);
  expect(spread.overloadHours).toBeGreaterThan(2);
  expect(ours.overloadHours).toBeLessThan(0.1 * spread.overloadHours);
  expect(ours.returns).toBe(0);
});

test("the future has no bearing on a round", async () => {
  const decisions = async (scenario) => {
    const [contender, made] = [unattended(scenario, settings), []];
    await replay(
      scenario,
      async (moment) => (made[moment.step] = moment.step < 12 ? await contender(moment) : []),
      0.85,
    );
    return made.flat();
  };
  const altered = scenarioOf();
  altered.replicas.forEach(({ cpu }, index) => cpu.fill(index % 5, 12));
  const made = await decisions(scenarioOf());
  expect(made.length).toBeGreaterThan(0);
  expect(await decisions(altered)).toEqual(made);
});
