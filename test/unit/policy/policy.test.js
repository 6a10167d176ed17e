import { expect, test } from "vitest";
import { HOUR, MINUTE } from "../../../src/base/units.js";
import * as rules from "../../../src/policy/policy.js";
import { cluster, settingsWith } from "../../support/snapshots.js";

const NOW = 100 * HOUR;
const { policy } = settingsWith();
const past = (moves = [], deploys = {}) => ({ moves, deployedAt: new Map(Object.entries(deploys)) });
const moved = (minutesAgo, service = "web") => ({ service, at: NOW - minutesAgo * MINUTE, ok: true });
const holds = ({ services }) => services.map((service) => service.holds.map((hold) => hold.reason).join());

test.each([
  ["estimated", /n2 is only estimated/],
  ["stale", /n2 is stale/],
  ["thin", /n2 is measured too briefly/],
])("%s data stops a run, unless the node takes no part", (data, message) => {
  expect(rules.whyDataIsUnfit(cluster({ nodes: [{}, { data }], services: {} }))).toMatch(message);
  expect(rules.whyDataIsUnfit(cluster({ nodes: [{}, { data, state: "down" }], services: {} }))).toBeUndefined();
});

test("a new task holds its own service only", () => {
  const snapshot = cluster({ services: { a: { on: [1, 2] }, b: { on: [1] } } });
  snapshot.tasks[1].data = "thin";
  expect(holds(rules.withUnmeasuredBlocked(snapshot))).toEqual(["a replica has too little history", ""]);
});

test("moved, freshly deployed and unchecked lone services are held", () => {
  const on = [1, 2];
  const snapshot = cluster({ services: { a: { on }, b: { on }, c: { on }, d: { on: [1], healthCheck: false } } });
  const history = past([moved(90, "c"), moved(10, "a")], { b: NOW - 3 * MINUTE, c: NOW - HOUR });
  expect(holds(rules.withPolicyBlockers(snapshot, history, policy, NOW))).toEqual([
    "moved 10 min ago",
    "deployed 3 min ago",
    "",
    expect.stringContaining("no health check"),
  ]);
});

test("runs rest between moves, and stop at the hourly cap", () => {
  const many = (length, minutesAgo) => past(Array.from({ length }, () => moved(minutesAgo)));
  expect(rules.whyResting(past(), policy, NOW)).toBeUndefined();
  expect(rules.whyResting(many(1, 1), policy, NOW)).toMatch(/policy.cooldown/);
  expect(rules.movesLeftThisHour(many(17, 30), policy, NOW)).toBe(3);
  expect(rules.whyResting(many(20, 59), policy, NOW)).toMatch(/cap of 20 moves/);
  expect(rules.whyResting(many(20, 61), policy, NOW)).toBeUndefined();
});

test("the default cap grows with the swarm, and a set one does not", () => {
  expect(rules.movesLeftThisHour(past(), policy, NOW, 60)).toBe(60);
  expect(rules.movesLeftThisHour(past(), { ...policy, maxMovesPerHour: 5 }, NOW, 60)).toBe(5);
});
