import { expect, test } from "vitest";
import { verdictOf } from "../../../src/cli/report/verdict.js";

const STEPS = 240;
/** So many hot steps in every twenty. */
const steady = (count) => Array.from({ length: STEPS }, (_, step) => Number(step % 20 < count));
const withBurst = (hotNodes) => hotNodes.map((count, step) => count + Number(step < 20));

/** Each contender is its hot nodes at each step, and its moves. */
function judge(spread, planners, { current = "auto", evictor = [spread, 0] } = {}) {
  const hours = (hotNodes) => hotNodes.reduce((total, count) => total + count) / 12;
  const results = Object.entries({ spread: [spread, 0], evictor, ...planners }).map(([name, [hotNodes, moves]]) => {
    return {
      name,
      moves,
      overloadHours: hours(hotNodes),
      overloadCut: 1 - hours(hotNodes) / hours(spread),
      series: { hotNodes },
    };
  });
  const verdict = verdictOf({ hot: 0.85, results, evictorFrontier: [results[1]] }, current);
  return { ...verdict, text: verdict.reasons.join(" ") };
}

test("a planner that is ahead throughout is chosen", () => {
  const verdict = judge(steady(20), { auto: [steady(10), 30], aco: [steady(5), 40] });
  expect(verdict).toMatchObject({ planner: "aco", close: ["aco"], headline: "Choose aco." });
  expect(verdict.text).toBe(
    "It cut overload by 75%, from 20.0 h to 5.0 h with 40 moves. Clearly behind it: auto (10.0 h with 30 moves).",
  );
  expect(verdict.next).toContain("swarmopt plan --planner aco");
});

test.each([
  ["is tiny", steady(5).with(19, 1)],
  ["comes from one stretch of the replay", withBurst(steady(5))],
])("a lead that %s changes nothing", (_, behind) => {
  const verdict = judge(steady(20), { auto: [behind, 30], aco: [steady(5), 28] });
  expect(verdict).toMatchObject({ planner: "auto", close: ["aco", "auto"], next: undefined });
  expect(verdict.text).toMatch(/cannot tell its overload from that of aco .* no reason to change/);
});

test("among equals, clearly fewer moves decide", () => {
  const verdict = judge(steady(20), { auto: [steady(5), 60], rl: [steady(5).with(19, 1), 20] });
  expect(verdict.planner).toBe("rl");
  expect(verdict.text).toContain("clearly fewer moves than auto");
});

test("with no overload, or no clear gain, it speaks for none", () => {
  expect(judge(steady(0), { auto: [steady(0), 0] })).toMatchObject({
    planner: null,
    text: expect.stringContaining("no overload to avoid"),
  });
  const lucky = judge(withBurst(steady(5)), { auto: [steady(5), 9] });
  expect(lucky).toMatchObject({ planner: null, text: expect.stringContaining("too little of the replay") });
  expect(judge(steady(5), { auto: [steady(9), 9] }).text).not.toContain("That gain");
});

test("it admits a better evictor, and a planner of the config's that was not replayed", () => {
  const { text } = judge(steady(20), { aco: [steady(10), 30] }, { evictor: [steady(2), 25] });
  expect(text).toMatch(/auto, was not replayed.*evictor had less overload with no more moves: 2\.0 h with 25 moves/);
  const even = judge(steady(20), { auto: [steady(5), 30] }, { evictor: [steady(5), 9] });
  expect(even.text).toContain("about as little overload with fewer moves: 5.0 h with 9 moves");
});
