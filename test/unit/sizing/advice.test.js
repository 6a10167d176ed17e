import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { DAY, HOUR, MINUTE } from "../../../src/base/units.js";
import { advise, growthSpanOf } from "../../../src/sizing/advise.js";
import { fitToNodes } from "../../../src/sizing/fit.js";
import { ServiceUse } from "../../../src/sizing/use.js";

const [MIB, STEP] = [1024 ** 2, 5 * MINUTE];

/** `heldAt(days into its run)` is in MiB. It is restarted every `run` milliseconds. */
function useOf(heldAt, { length = 8 * DAY, run = Infinity, cpu = 0.2, throttled = 0, cache = 0 } = {}) {
  const use = new ServiceUse({ end: length, step: STEP, steps: length / STEP });
  const replica = use.addReplica();
  for (let at = STEP; at <= length; at += STEP) {
    const age = (at - 1) % run;
    const held = heldAt(age / DAY) * MIB;
    replica.addPeak(at, 300, held, held, cpu, age / 1000);
    replica.addMean(at, 300, cpu, held + cache * MIB, throttled);
  }
  return use.summary(growthSpanOf(DAY));
}

const adviceOn = (use, more) =>
  advise({ name: "web", current: {}, starts: { watched: 0 }, kills: [], use, ...more }, DAY);
const codesOf = ({ findings }) => findings.map(({ code }) => code);
const limitOf = ({ sizes }) => sizes.memoryLimit / MIB;
const killAt = (mebibytes, more) => ({ at: 0, cause: "limit", limit: mebibytes * MIB, age: 5000, ...more });
const STEADY = useOf(() => 200);

describe("advice", () => {
  test("a steady service reserves its use, with a limit above it, and is then left alone", () => {
    const advice = adviceOn(STEADY);
    expect(advice).toMatchObject({ confidence: "high", findings: [] });
    expect(advice.sizes).toEqual({ cpuReservation: 0.2, memoryReservation: 200 * MIB, memoryLimit: 245 * MIB });
    expect(
      adviceOn(
        useOf(() => 205, { cpu: 0.21 }),
        { current: advice.sizes },
      ).sizes,
    ).toEqual(advice.sizes);
  });

  test("too little history gives none, and a little gives more headroom", () => {
    for (const use of [undefined, useOf(() => 200, { length: 23 * HOUR })])
      expect(adviceOn(use)).toEqual(expect.objectContaining({ sizes: {}, confidence: "none" }));
    const young = adviceOn(useOf(() => 200, { length: DAY }));
    expect([young.confidence, limitOf(young)]).toEqual(["low", 276]);
  });

  test("headroom follows a recent rise or fall", () => {
    const [risen, fallen] = [(day) => (day > 7 ? 200 : 150), (day) => (day > 6 ? 150 : 200)].map((held) =>
      limitOf(adviceOn(useOf(held))),
    );
    expect(risen).toBeGreaterThan(260);
    expect(fallen).toBe(226);
  });

  test("a start-up peak lifts the limit and not the reservation; a watched one beats the kernel's mark", () => {
    const advice = adviceOn(STEADY, { starts: { watched: 600 * MIB, unwatched: 5000 * MIB } });
    expect([limitOf(advice), advice.sizes.memoryReservation / MIB, codesOf(advice)]).toEqual([
      703,
      200,
      ["start-up-peak"],
    ]);
    const unwatched = adviceOn(STEADY, { starts: { unwatched: 600 * MIB } });
    expect([limitOf(unwatched), unwatched.confidence]).toEqual([703, "medium"]);
  });

  test("file cache gets some room, and is not taken for need", () => {
    const advice = adviceOn(useOf(() => 200, { cache: 4000 }));
    expect([limitOf(advice), codesOf(advice)]).toEqual([345, ["page-cache"]]);
  });

  test("throttled use is not demand", () => {
    const advice = adviceOn(
      useOf(() => 200, { throttled: 0.4, cpu: 0.3 }),
      { current: { cpuLimit: 1 } },
    );
    expect([advice.sizes.cpuReservation, advice.confidence, codesOf(advice)]).toEqual([0.5, "low", ["throttled"]]);
  });

  test("a kill at the limit doubles it, until the task has shown what it needs", () => {
    const killed = { current: { memoryLimit: 256 * MIB }, kills: [killAt(256)] };
    expect([limitOf(adviceOn(STEADY, killed)), codesOf(adviceOn(STEADY, killed))]).toEqual([512, ["oom-killed"]]);
    const raised = { ...killed, current: { memoryLimit: 512 * MIB } };
    expect(limitOf(adviceOn(STEADY, raised))).toBe(512);
    expect(
      limitOf(
        adviceOn(
          useOf(() => 300),
          raised,
        ),
      ),
    ).toBe(360);
  });

  test("one that never gets through its start is given a limit without any history", () => {
    const kills = [killAt(64, { age: 1 }), killAt(64, { age: 1 })];
    expect(adviceOn(undefined, { current: { memoryLimit: 64 * MIB }, kills }).sizes).toEqual({
      memoryLimit: 256 * MIB,
    });
  });

  test("a node that ran out is no reason for a higher limit", () => {
    const advice = adviceOn(STEADY, { current: { memoryLimit: 256 * MIB }, kills: [killAt(256, { cause: "node" })] });
    expect([limitOf(advice), codesOf(advice)]).toEqual([256, ["node-ran-out"]]);
  });

  test("the limit is above every peak and the reservation, whatever the use and the present settings", () => {
    const amount = fc.integer({ min: 0, max: 4000 });
    const property = fc.property(
      fc.array(amount, { minLength: 1, maxLength: 60 }),
      amount,
      amount,
      (levels, start, now) => {
        const use = useOf((day) => levels[Math.floor(day * levels.length)], { length: DAY });
        const current = { memoryLimit: Math.max(now, start, ...levels) * MIB, memoryReservation: now * MIB };
        const { sizes } = adviceOn(use, { starts: { watched: start * MIB }, current });
        expect(sizes.memoryLimit).toBeGreaterThanOrEqual(
          Math.max(sizes.memoryReservation, start * MIB, use.memory.peak),
        );
        const steps = Array.from(
          { length: 288 },
          (_, step) => levels[Math.floor((((step + 1) * STEP - 1) / DAY) * levels.length)],
        );
        expect(use.memory.p95 / MIB).toBe(steps.sort((a, b) => a - b)[273]);
      },
    );
    fc.assert(property, { seed: 1 });
  });
});

describe("a leak", () => {
  const garbage = (day) => 60 * ((day * 97) % 1);
  test.each([
    ["steady growth", (day) => 200 + 30 * day, {}],
    ["growth under garbage", (day) => 200 + 30 * day + garbage(day), {}],
    ["growth under a daily wave", (day) => 200 + 40 * day + 30 * Math.sin(2 * Math.PI * day), {}],
    ["growth in every run", (day) => 200 + 900 * day, { run: 5 * HOUR }],
    ["growth that began lately", (day) => 200 + 80 * Math.max(0, day - 5), {}],
  ])("is named: %s", (_, held, options) => {
    expect(codesOf(adviceOn(useOf(held, options)))).toEqual(["leak"]);
  });

  test.each([
    ["a heap that has filled", (day) => Math.min(900, 200 + 120 * day), {}],
    ["a cache that fills ever more slowly", (day) => 900 - 700 * Math.exp(-day / 2), {}],
    ["one step", (day) => (day > 7 ? 600 : 200), {}],
    ["a daily wave", (day) => 400 - 200 * Math.cos(2 * Math.PI * day), { length: 1.5 * DAY }],
    ["a sawtooth", (day) => 200 + 100 * (day % 2.7), {}],
    ["warming up after each deploy", (day) => Math.min(500, 200 + 3000 * day), { run: 12 * HOUR }],
    ["warming up after the last deploy", (day) => Math.min(500, 200 + 1000 * day), { run: 7.8 * DAY }],
  ])("is not: %s", (_, held, options) => {
    expect(codesOf(adviceOn(useOf(held, options)))).not.toContain("leak");
  });

  test("has its pace measured, and its limit raised once but not twice", () => {
    const use = useOf((day) => 200 + 240 * day, { run: 5 * HOUR });
    expect(use.growth.perHour / MIB).toBeCloseTo(10, 0);
    const current = { memoryLimit: 256 * MIB };
    expect(limitOf(adviceOn(use, { current, kills: [killAt(256)] }))).toBe(512);
    expect(limitOf(adviceOn(use, { current, kills: [killAt(128), killAt(256)] }))).toBe(256);
  });
});

describe("fitting", () => {
  /** Each service is [its node, its use in MiB, more of its spec]. Nodes have 1,000 and 4,000 MiB. */
  function fitted(specs, sizes = new Map()) {
    const node = (id, size) => ({
      id,
      hostname: id,
      role: "worker",
      state: "ready",
      availability: "active",
      labels: {},
      engineLabels: {},
      cpu: 4,
      memory: size * MIB,
    });
    const spec = {
      mode: "replicated",
      constraints: [],
      updateOrder: "stop-first",
      reservations: { cpu: 0, memory: 0 },
    };
    const entries = Object.entries(specs);
    const services = entries.map(([name, [, , more]]) => ({ id: name, name, ...spec, ...more }));
    const tasks = services.map(({ id, reservations }) => ({
      serviceId: id,
      nodeId: specs[id][0],
      desiredState: "running",
      reservations,
    }));
    const advices = entries.map(([name, [, held]]) =>
      adviceOn(
        useOf(() => held, { length: 3 * DAY }),
        { name },
      ),
    );
    fitToNodes(advices, { nodes: [node("small", 1000), node("large", 4000)], services, tasks }, sizes);
    return advices.map((advice) => [
      advice.sizes.memoryReservation / MIB || null,
      limitOf(advice) || null,
      ...codesOf(advice),
    ]);
  }
  const pinned = { constraints: ["node.hostname==small"] };

  test("a limit stops at the largest node that may run it, or is withheld", () => {
    expect(fitted({ a: ["small", 900, pinned] })).toEqual([[900, 1000, "fits-no-node"]]);
    expect(fitted({ a: [undefined, 1200, pinned] })).toEqual([[null, null, "no-room", "fits-no-node"]]);
    const capped = new Map([["large", { cpu: 4, memory: 2100 * MIB }]]);
    expect(fitted({ a: ["large", 1900] }, capped)).toEqual([[1900, 2100, "fits-no-node"]]);
  });

  test("reservations must fit together where the tasks run", () => {
    expect(fitted({ a: ["small", 600], b: ["small", 600] })).toEqual([
      [600, 703],
      [null, 703, "no-room"],
    ]);
  });

  test("room that a smaller reservation would free is not counted", () => {
    const generous = { reservations: { cpu: 0, memory: 800 * MIB } };
    expect(fitted({ a: ["small", 200, generous], b: ["small", 600] })).toEqual([
      [200, 245],
      [null, 703, "no-room"],
    ]);
  });

  test("a start-first update needs room for one task more", () => {
    const updateOrder = "start-first";
    expect(fitted({ a: ["small", 600, { updateOrder }] })).toEqual([[600, 703]]);
    expect(fitted({ a: ["small", 600, { updateOrder, ...pinned }] })).toEqual([[null, 703, "no-room"]]);
  });
});
