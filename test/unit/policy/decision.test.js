import { expect, test } from "vitest";
import { HOUR, MINUTE } from "../../../src/base/units.js";
import { withMoves } from "../../../src/cluster/placement.js";
import { isAlarming, stopsAPlan } from "../../../src/cluster/blocker.js";
import { winnerOf } from "../../../src/cluster/plan.js";
import { proposeNow } from "../../../src/planners/propose-now.js";
import { Round } from "../../../src/policy/decision.js";
import { cluster, settingsWith } from "../../support/snapshots.js";

const NOW = 100 * HOUR;

function decide(snapshot, { moves = [], history = () => ({}), policy, plan, ...more } = {}) {
  const settings = settingsWith({ plan: { planner: "aco", iterations: 3, ...plan }, policy });
  return new Round({ snapshot, past: { moves, deployedAt: new Map() }, now: NOW, ...more }, history, settings).decide(
    proposeNow,
  );
}

const uneven = (cpu, neighbours = [2, 3]) =>
  cluster({ services: { web: { on: [1, 1, 1], cpu }, other: { on: neighbours } } });

test("an uneven swarm is left alone until a node is hot or empty", async () => {
  const verdict = async (snapshot, policy) => (await decide(snapshot, { policy })).objection?.reason;
  expect(await verdict(uneven(0.5))).toMatch(/no hot node/);
  expect(await verdict(uneven(0.5), { trigger: "always" })).toBeUndefined();
  expect(await verdict(uneven(1.2))).toBeUndefined();
  expect(await verdict(uneven(0.5, [3]))).toBeUndefined();
  expect(await verdict(uneven(0.5), { trigger: "always", minPlanGain: 1 })).toMatch(/less than 100%/);
});

test("a pause, a closed window, an alarm or a backed-off service keeps even a hot swarm still", async () => {
  const objection = async (more) => (await decide(uneven(1.2), more)).objection;
  const holds = new Map();
  expect(await objection({ paused: "Paused." })).toEqual({ code: "paused", reason: "Paused." });
  const [wait, alarm] = [
    { code: "window", reason: "Later." },
    { code: "flapping", reason: "Flapping." },
  ];
  expect(await objection({ safetyChecks: { wait, alarm, holds } })).toBe(wait);
  expect(await objection({ safetyChecks: { alarm, holds } })).toBe(alarm);
  expect([wait, alarm].map(isAlarming)).toEqual([false, true]);
  expect([wait, alarm, { code: "cooldown" }].map(stopsAPlan)).toEqual([true, true, false]);
  const { plan } = await decide(uneven(1.2), { safetyChecks: { holds: new Map([["web", { reason: "failing" }]]) } });
  expect(plan.moves.filter(({ service }) => service === "web")).toEqual([]);
});

test("a lopsided swarm with a hot node is evened out in one plan, and then left alone", async () => {
  const snapshot = cluster({
    nodes: Array(4).fill({ cpu: 0.6, memory: "900MiB" }),
    services: {
      heavy: { on: [2, 2, 2, 2], cpu: 0.13, memory: "80MiB" },
      hungry: { on: [3, 3, 3, 3], cpu: 0.02, memory: "100MiB" },
      light: { on: [1, 1, 1, 1, 4, 4, 4, 4], cpu: 0.001, memory: "10MiB" },
    },
  });
  const { plan, objection } = await decide(snapshot);
  expect(objection).toBeUndefined();
  expect(plan.after.imbalance).toBeLessThan(0.3 * plan.before.imbalance);
  expect((await decide(withMoves(snapshot, plan.moves))).objection).toBeDefined();
});

test("an empty node is refilled without the moves that only fine-tune, unless a least gain is set", async () => {
  const sizes = [0.9, 0.5, 0.3, 0.12, 0.07, 0.03];
  const snapshot = cluster({
    nodes: Array(4).fill({}),
    services: Object.fromEntries(
      sizes.map((cpu, at) => [`s${at}`, { on: [1, 2, 3], cpu, memory: `${40 + 30 * at}MiB` }]),
    ),
  });
  const [lean, full] = [await decide(snapshot), await decide(snapshot, { plan: { minGain: 0.005 } })];
  expect([lean.objection, full.objection]).toEqual([undefined, undefined]);
  expect(lean.plan.moves.length).toBeLessThan(full.plan.moves.length);
  expect(lean.plan.gain).toBeGreaterThan(0.85 * full.plan.gain);
});

test("a swarm that is lopsided only during a spike is cooled, and one that has long been so is evened out", async () => {
  const snapshot = cluster({
    nodes: Array(4).fill({}),
    services: {
      spiky: { on: Array(8).fill(1), cpu: 0.44 },
      steady: { on: [2, 3, 4], cpu: 0.8 },
    },
  });
  const usually = (spiky) => (task) => ({
    earlier: {
      cpu: Array(288).fill(task.service === "spiky" ? spiky : task.cpu),
      memory: Array(288).fill(task.memory),
    },
  });
  const [passing, lasting] = [
    await decide(snapshot, { history: usually(0.1) }),
    await decide(snapshot, { history: usually(0.44) }),
  ];
  expect([passing.objection, passing.plan.moves.length]).toEqual([undefined, 1]);
  expect(lasting.objection).toBeUndefined();
  expect(lasting.plan.gain).toBeGreaterThan(0.6);
});

test("where evening out buys little, only the move that cools is made", async () => {
  const snapshot = cluster({
    nodes: Array(6).fill({}),
    services: {
      db: { on: [1, 2], cpu: 2.4, labels: { "swarmopt.move": "never" } },
      web: { on: [1], cpu: 1.2 },
      small: { on: [3, 3, 3, 3, 4, 5, 6], cpu: 0.2 },
    },
  });
  expect((await decide(snapshot, { policy: { trigger: "always" } })).plan.moves.length).toBeGreaterThan(1);
  const { plan, objection } = await decide(snapshot);
  expect([objection, plan.moves.map((move) => move.service)]).toEqual([undefined, ["web"]]);
});

test("replicas that peaked together are parted before they do so again, and those that take turns are not", async () => {
  const snapshot = cluster({ services: { a: { on: [1] }, b: { on: [1] }, other: { on: [2, 3] } } });
  const peaksAt = (phases) => (task) => {
    const cpu = Array.from({ length: 48 }, (_, step) => (step % 4 === phases[task.service] ? 2.2 : 0.1));
    return { earlier: { cpu, memory: cpu.map(() => task.memory) } };
  };
  const { plan, objection } = await decide(snapshot, { history: peaksAt({ a: 0, b: 0 }) });
  expect([objection, plan.moves.length]).toEqual([undefined, 1]);
  expect(plan.moves[0].reason).toMatch(/^n1 is likely to run hot/);
  expect((await decide(snapshot, { history: peaksAt({ a: 0, b: 2 }) })).objection).toBeDefined();
});

test.each(["auto", "always"])("with the trigger %s, no service returns to a node within the hour", async (trigger) => {
  const targets = async (minutesAgo) => {
    const moves = [{ service: "web", from: "n2", at: NOW - minutesAgo * MINUTE, ok: true }];
    const { plan } = await decide(uneven(1.2), { moves, policy: { trigger } });
    return plan.moves.filter(({ service }) => service === "web").map(({ to }) => to);
  };
  expect(await targets(59)).toEqual(["n3"]);
  expect(await targets(61)).toContain("n2");
});

test.each(["aco", "rl", "ceas", "genetic"])(
  "%s makes the moves that cool a node, and is named for them",
  async (planner) => {
    const { plan, objection } = await decide(uneven(1.2), { plan: { planner, polish: false } });
    expect([objection, winnerOf(plan)]).toEqual([undefined, planner]);
    expect(plan.moves).not.toEqual([]);
  },
);

test("a hot swarm holds still when the planners propose nothing", async () => {
  const situation = { snapshot: uneven(1.2), past: { moves: [], deployedAt: new Map() }, now: NOW };
  const nothing = () => ({ moves: [], planner: "aco", methods: [], togetherGain: 0 });
  const { plan, objection } = await new Round(situation, () => ({}), settingsWith()).decide(nothing);
  expect([plan.moves, objection.reason]).toEqual([[], "There is nothing to move."]);
});
