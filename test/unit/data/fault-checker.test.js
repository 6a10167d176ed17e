import { expect, test } from "vitest";
import { judgeRest, judgeStory } from "../../../bench/lab-data-faults/check.js";

const kindsIn = (...lines) =>
  judgeStory(`${["start a n4 0 ", "wrote a 1", "wrote a 2", ...lines].join("\n")}\n`).findings.map(({ kind }) => kind);

test.each([
  [["start b n5 2 whole", "wrote b 3"], []],
  [["start b n5 3 whole"], []],
  [["start b n5 1 whole"], ["lost write"]],
  [["start b n5 2 whole", "wrote a 3"], ["two writers"]],
  [["start b n5 2 "], ["empty or partial volume"]],
  [["start b n3 0 "], ["empty or partial volume", "lost write"]],
])("after %j the checker finds %j", (lines, kinds) => {
  expect(kindsIn(...lines)).toEqual(kinds);
});

const spec = (Replicas) => ({ Mode: { Replicated: { Replicas } } });
const AT_REST = { volumes: ["guard", "open"], strays: [], journal: false, specs: [spec(1)] };

test.each([
  [{}, 0],
  [{ volumes: ["open", "open"] }, 1],
  [{ volumes: ["closed", "open"] }, 1],
  [{ volumes: ["absent", "open"] }, 1],
  [{ strays: ["node4/move-1"] }, 1],
  [{ journal: true }, 1],
  [{ specs: [spec(1), spec(0)] }, 1],
])("with %j it finds %i things left behind", (change, count) => {
  expect(judgeRest({ ...AT_REST, ...change })).toHaveLength(count);
});
