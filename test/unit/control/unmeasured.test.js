import { expect, test } from "vitest";
import { Store } from "../../../src/store/store.js";
import { reportOf } from "../../support/reports.js";

test("a node whose agent sees only its tasks has no load of its own on record", () => {
  const store = Store.inMemory();
  store.addReport(reportOf({ nodeId: "seen", at: 1e9, node: { cpu: 2, memory: 8 }, tasks: [{ cpu: 0.5 }] }), 1e9);
  store.addReport(reportOf({ nodeId: "unseen", at: 1e9, tasks: [{ cpu: 1, slot: 2 }] }), 1e9);
  const window = store.loadWindow({ from: 0, to: 1e9, percentile: 90, nodeIds: new Set(["seen", "unseen"]) });
  expect([...window.outside].map(([id, { cpu }]) => [id, cpu])).toEqual([["seen", 1.5]]);
  expect([...window.tasks.values()].map(({ cpu }) => cpu)).toEqual([0.5, 1]);
});
