import { expect, test } from "vitest";
import { MINUTE } from "../../../src/base/units.js";
import { decide, policyGuard } from "../../../src/control/round.js";
import { Store } from "../../../src/store/store.js";
import { scratch, swarmopt } from "../../support/cli.js";
import { reportOf } from "../../support/reports.js";
import { cluster, GIB, settingsWith } from "../../support/snapshots.js";

const STEPS = 24;
const PERIOD = 5 * MINUTE;

/** Two hours in which a and b, both on n1, often peaked together. They are quiet at the end. */
function recordPeaks(store) {
  const start = (Math.floor(Date.now() / PERIOD) - STEPS - 1) * PERIOD;
  const task = (service, cpu, slot = 1) => ({ taskId: `${service}${slot}`, service, slot, cpu, memory: GIB / 10 });
  for (let step = 0; step < STEPS; step++) {
    const at = start + step * PERIOD + MINUTE;
    const cpu = step % 4 === 0 ? 2.2 : 0.1;
    const guests = { n1: [task("a", cpu), task("b", cpu)], n2: [task("other", 0.1)], n3: [task("other", 0.1, 2)] };
    for (const [nodeId, tasks] of Object.entries(guests)) store.addReport(reportOf({ nodeId, at, tasks }), at);
  }
  store.tidy(settingsWith().retention, Date.now());
  return start + STEPS * PERIOD;
}

test("a round acts on the stored history, unless it may not look back", async () => {
  const store = Store.inMemory();
  const now = recordPeaks(store);
  const snapshot = cluster({ services: { a: { on: [1] }, b: { on: [1] }, other: { on: [2, 3] } } });
  const observer = { observe: async () => ({ snapshot, now, past: { moves: [], deployedAt: new Map() } }) };
  const round = (policy) =>
    decide({ store, observer, settings: settingsWith({ plan: { planner: "aco", iterations: 1 }, policy }) });
  expect(await round({})).toEqual({
    plan: expect.objectContaining({ moves: [expect.objectContaining({ from: "n1" })] }),
  });
  expect((await round({ lookBack: "0" })).objection).toBeDefined();
});

test("compare replays the stored history", async () => {
  const { folder } = scratch();
  await Store.using(folder, "write", recordPeaks);
  const { stdout } = swarmopt([
    "compare",
    "--data-dir",
    folder,
    "--planner",
    "aco",
    "--report",
    "none",
    "--format",
    "json",
  ]);
  const { nodes, replicas, results } = JSON.parse(stdout);
  expect([nodes, replicas]).toEqual([3, 4]);
  expect(results.map((result) => Math.round(12 * result.overloadHours))).toEqual([6, 1, 1]);
});

/** A swarm with n1 too busy, whose image turns out to be unknown on other nodes once its registry has been asked. */
function swarmWithPrivateTag() {
  const web = { on: [1, 1, 1, 1], cpu: 0.9, image: "registry.example/web:1" };
  const past = { moves: [], deployedAt: new Map() };
  const [before, after] = [undefined, { usual: "unknown", nodes: {} }].map((imageCheck) => ({
    snapshot: cluster({ services: { web: { ...web, imageCheck } } }),
    now: Date.now(),
    past,
  }));
  return { before, after, settings: settingsWith({ plan: { planner: "aco", iterations: 1 } }) };
}

test("a round asks the registry about what it would move, and leaves alone what cannot be known", async () => {
  const { before, after, settings } = swarmWithPrivateTag();
  const round = (answered) => {
    let seen = before;
    const observer = { observe: async (_, query) => (query?.services.includes("web") ? (seen = answered) : seen) };
    return decide({ store: Store.inMemory(), observer, settings });
  };
  expect((await round(before)).plan.moves).not.toEqual([]);
  expect((await round(after)).plan.moves).toEqual([]);
});

test("an unattended move is called off when its code on the target can no longer be known", () => {
  const { before, after, settings } = swarmWithPrivateTag();
  const [guard, next] = [policyGuard({ settings }), { service: "web", from: "n1", to: "n2" }];
  const checked = (observation, holds = []) => ({ ...observation, safetyChecks: { holds: new Map(holds) } });
  const closed = [["web", { code: "window", reason: "the window has closed" }]];
  expect(guard(checked(before), 1, next)).toBeUndefined();
  expect(guard(checked(before, closed), 1, next)).toBe("web stays where it is: the window has closed.");
  expect(guard(checked(after), 1, next)).toMatch(/^web stays where it is: .*might run other code/);
});
