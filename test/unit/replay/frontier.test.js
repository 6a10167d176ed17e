import { expect, test } from "vitest";
import { syntheticTrace } from "../../../bench/replay/synthetic.js";
import { MINUTE } from "../../../src/base/units.js";
import { compare } from "../../../src/simulation/replay/compare.js";
import { evictorTrials } from "../../../src/simulation/replay/evictor.js";
import { PEAK, scenarioOfTrace } from "../../../src/simulation/replay/scenario.js";
import { settingsWith } from "../../support/snapshots.js";

const scenario = scenarioOfTrace(syntheticTrace(60, 48, 1), { nodes: 6, peak: PEAK, step: 5 * MINUTE, seed: 1 });
const isAsGood = (a, b) => a.overloadHours <= b.overloadHours && a.moves <= b.moves;

test("the evictor's frontier leaves out no setting that is worth having, and holds no other", async () => {
  const { results, evictorFrontier: frontier } = await compare(scenario, settingsWith({}), []);
  expect(frontier.length).toBeGreaterThan(1);
  expect(results[1]).toMatchObject(frontier[0]);
  for (const { outcome } of await evictorTrials(scenario, 0.85, new Set()))
    expect(frontier.some((point) => isAsGood(point, outcome))).toBe(true);
  for (const point of frontier) expect(frontier.filter((other) => isAsGood(other, point))).toEqual([point]);
});

test("what the config pins stays for the evictor too", async () => {
  const settings = settingsWith({ services: [{ name: "*", move: "never" }] });
  const { results, pinnedReplicas } = await compare(scenario, settings, ["aco"]);
  expect(results.map(({ moves, overloadCut }) => [moves, overloadCut])).toEqual([
    [0, 0],
    [0, 0],
    [0, 0],
  ]);
  expect(pinnedReplicas).toBe(60);
});
