import { expect, test } from "vitest";
import { DAY, HOUR, MINUTE } from "../../../src/base/units.js";
import { Store } from "../../../src/store/store.js";
import { reportOf } from "../../support/reports.js";

const START = 1000 * DAY;
const RETENTION = { samples: HOUR, rollups: 14 * DAY, history: 90 * DAY };

test("memory and disk are read by step, up to the unfinished one, and are absent where not measured", () => {
  const store = Store.inMemory();
  for (let minute = 1; minute <= 12; minute++) {
    const at = START + minute * MINUTE;
    store.addReport(reportOf({ at, node: { cpu: 1, memory: minute }, disk: { used: minute, total: 50 } }), at);
    store.addReport(reportOf({ nodeId: "old", at, node: { cpu: 1, memory: 7 } }), at);
    store.addReport(reportOf({ nodeId: "blind", at }), at);
    store.tidy(RETENTION, at);
  }
  const range = { from: START, to: START + 12 * MINUTE };
  const use = store.nodeUse(range);
  expect(use.get("n1")).toEqual([
    { at: START + 5 * MINUTE, memory: 3, disk: { used: 5, total: 50 } },
    { at: START + 10 * MINUTE, memory: 8, disk: { used: 10, total: 50 } },
    { at: START + 15 * MINUTE, memory: 11.5, disk: { used: 12, total: 50 } },
  ]);
  expect(use.has("blind")).toBe(false);
  expect(store.nodeUse({ ...range, step: HOUR }).get("old")).toEqual([{ at: START + HOUR, memory: 7 }]);
});

test("an OOM kill is dated by its age, counts once however often it is sent, and is no fact of the node", () => {
  const store = Store.inMemory();
  const kill = { key: "a", taskId: "t", service: "web", slot: 1, cause: "limit", limit: 64, ended: true, age: 3 };
  const bare = { key: "b", taskId: "t", service: "web", slot: 1, cause: "node", ended: false };
  const send = (...kills) =>
    store.addReport(reportOf({ at: 9000, oomKills: kills.map((each) => ({ ...each, at: 7000 })) }), START);
  send(kill);
  const first = store.oomKills.lastId();
  send(kill, bare);
  const where = { id: expect.any(Number), nodeId: "n1", at: START - 2000 };
  expect(store.oomKills.after(0)).toEqual([kill, bare].map((each) => ({ ...each, ...where })));
  expect(store.oomKills.after(first)).toEqual([{ ...bare, ...where }]);
  expect(store.nodeFacts().get("n1").oomKills).toBeUndefined();
  store.tidy(RETENTION, START + 91 * DAY);
  expect(store.oomKills.after(0)).toEqual([]);
});
