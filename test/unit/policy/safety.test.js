import fc from "fast-check";
import { expect, test } from "vitest";
import { HOUR, MINUTE } from "../../../src/base/units.js";
import { withMoves } from "../../../src/cluster/placement.js";
import { isWithin, parseTimeWindow } from "../../../src/config/time-windows.js";
import { ledgerOf } from "../../../src/control/actions/ledger.js";
import { safetyChecksOf } from "../../../src/control/observing/safety-checks.js";
import { measuredGain } from "../../../src/control/outcomes.js";
import { crashLoopBlocker } from "../../../src/policy/safety.js";
import { noteNodeStates } from "../../../src/store/node-states.js";
import { plansToJudge, savePayoff } from "../../../src/store/outcomes.js";
import { Store } from "../../../src/store/store.js";
import { cluster, moveOf, settingsWith } from "../../support/snapshots.js";

const MONDAY_NOON = new Date(2027, 0, 4, 12).getTime();
const state = { nodes: [{ id: "n1", hostname: "node1" }] };
const safetyChecks = ({ ledger, store = Store.inMemory(), safety, now = MONDAY_NOON }) =>
  safetyChecksOf(
    { state, snapshot: { services: [] }, ledger: ledgerOf(ledger), now },
    store,
    settingsWith({ safety, policy: { serviceCooldown: "30m" } }),
  );
const attempts = (...kinds) =>
  kinds.map((kind, index) => ({
    id: `m${index}`,
    service: "web",
    at: MONDAY_NOON,
    ok: kind === "ok",
    aborted: kind === "aborted",
    message: "No such image.",
  }));

test.each([
  ["11:00-13:00", 0, true],
  ["11:00-12:00", 0, false],
  ["Sat-Sun", 0, false],
  ["sat – MONDAY", 0, true],
  ["Mon-Fri 22:00-06:00", 17, true],
  ["Mon-Fri 22:00-06:00", -7, false],
])("the window %s, %i hours after Monday noon: %s", (window, hours, open) => {
  expect(safetyChecks({ safety: { windows: [window] }, now: MONDAY_NOON + hours * HOUR }).wait === undefined).toBe(
    open,
  );
});

test.each(["", "25:00-26:00", "Mo", "Funday", "2-5", "03:00-03:00"])("%j is no window", (text) => {
  expect(parseTimeWindow(text)).toBeUndefined();
});

test("a daily window and its reverse share out every moment", () => {
  const clock = (minute) => `${Math.floor(minute / 60)}:${String(minute % 60).padStart(2, "0")}`;
  fc.assert(
    fc.property(
      fc.uniqueArray(fc.nat(1439), { minLength: 2, maxLength: 2 }),
      fc.date({ noInvalidDate: true }),
      (ends, at) => {
        const [window, reverse] = [ends, ends.toReversed()].map((pair) => parseTimeWindow(pair.map(clock).join("-")));
        expect(isWithin(window, at)).toBe(!isWithin(reverse, at));
      },
    ),
    { seed: 1 },
  );
});

test("three failures in a row stop it, with the cause, until a resume or a success", () => {
  const moves = attempts("ok", "failed", "aborted", "failed", "failed");
  expect(safetyChecks({ ledger: { moves: moves.slice(0, 4) } }).alarm).toBeUndefined();
  expect(safetyChecks({ ledger: { moves } }).alarm.reason).toMatch(
    /3 failed moves in a row\. No such image\..*swarmopt resume/,
  );
  expect(safetyChecks({ ledger: { moves, forgiven: "m4" } })).toEqual({ holds: new Map() });
  expect(safetyChecks({ ledger: { moves: [...moves, ...attempts("ok")] } }).alarm).toBeUndefined();
});

test("a reboot is no flap, but a third change is, for a while", () => {
  const store = Store.inMemory();
  const see = (nodeState) => noteNodeStates(store.database, [{ id: "n1", state: nodeState }], MONDAY_NOON);
  ["ready", "ready", "down", "down", "ready"].forEach(see);
  expect(safetyChecks({ store }).alarm).toBeUndefined();
  see("down");
  expect(safetyChecks({ store }).alarm.reason).toMatch(/^node1 went down and up/);
  expect(safetyChecks({ store, now: MONDAY_NOON + HOUR }).alarm).toBeUndefined();
});

test("two recent crashes in one slot are a loop", () => {
  const crash = (slot, minutesAgo) => ({ state: "failed", slot, changedAt: MONDAY_NOON - minutesAgo * MINUTE });
  const loops = (...tasks) => crashLoopBlocker(tasks, settingsWith().safety, MONDAY_NOON) !== undefined;
  expect([loops(crash(1, 1), crash(1, 5)), loops(crash(1, 1), crash(2, 1)), loops(crash(1, 1), crash(1, 60))]).toEqual([
    true,
    false,
    false,
  ]);
});

test("a move gains nothing if its load stayed behind", () => {
  const start = cluster({ nodes: [{}, {}], services: { web: { on: [1, 1], cpu: 1, memory: 0 } } });
  const moves = [moveOf(start, "web.1", 2)];
  const since = withMoves(start, moves);
  expect(measuredGain(since, moves, "balance")).toBe(1);
  since.tasks.forEach((task) => (task.cpu = task.node === "n1" ? 2 : 0));
  expect(measuredGain(since, moves, "balance")).toBe(0);
});

test("each plan that does not pay doubles a service's rest, and one that pays ends that", () => {
  const store = Store.inMemory();
  const restAfter = (paid) => {
    const { id } = store.plans.save({ createdAt: new Date(MONDAY_NOON).toISOString() }, "daemon");
    store.plans.setStatus(id, "applied");
    store.plans.recordMove({
      planId: id,
      at: 1,
      service: "web",
      from: "a",
      to: "b",
      ok: true,
      message: "",
      milliseconds: 1,
    });
    expect(plansToJudge(store.database, 0, 9)).toEqual([{ id, endedAt: 2, moved: 1 }]);
    savePayoff(store.database, id, { at: 3, gain: 0, paid });
    return safetyChecks({ store, ledger: { moves: attempts("ok") } }).holds.get("web")?.remedy;
  };
  expect([false, false, true].map(restAfter)).toEqual(["wait 60 min", "wait 2 h", undefined]);
});
