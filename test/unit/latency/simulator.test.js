import { describe, expect, test } from "vitest";
import { AlphaR, loadAlphaR, parseAlphaR } from "../../../src/allocation/model.js";
import { mean, percentile, sum } from "../../../src/base/collections.js";
import { Random } from "../../../src/base/random.js";
import { firstTargets } from "../../../src/simulation/latency/episode.js";
import { generateScene } from "../../../src/simulation/latency/generate.js";
import { batchWork, responseTimes } from "../../../src/simulation/latency/outcome.js";
import { Simulation } from "../../../src/simulation/latency/play.js";
import { compareAlphaR } from "../../../src/training/alphar/compare.js";
import { trainAlphaR } from "../../../src/training/alphar/train.js";

const MIB = 1024 ** 2;
const service = (name, more) => ({ name, nodes: [0], threads: 1, isProtected: true, ...more });
const hog = (name, more) => service(name, { isProtected: false, cpu: 50, diskBytes: 0, ...more });
const writer = hog("backup", { threads: 4, cpu: 0.1, diskBytes: MIB });

function sceneOf({ cpus = 1, call, perSecond = 40, batch = [] }) {
  const machines = [
    {
      cpus,
      slice: 1.4,
      tick: 4,
      hop: 0,
      wakeCost: 0,
      overlooks: 0,
      disk: { bytesPerSecond: 100 * MIB, latency: 0, spread: 0 },
    },
  ];
  const services = ["web", "a", "b"].map((name) => service(name));
  const applications = call ? [{ name: "shop", goal: 20, services, routes: [{ call, perSecond }] }] : [];
  return { machines, applications, batch };
}

function run(shape, { fixed = {}, loop = false, length = 10_000 } = {}) {
  const scene = sceneOf(shape);
  const control = { fixed: new Map(Object.entries(fixed)), targets: loop ? firstTargets(scene) : undefined };
  const played = new Simulation(scene, 1).play(control, length);
  const times = played.clients.flatMap((clients) => responseTimes(clients, length));
  return { mean: mean(times), median: percentile(times, 50), work: batchWork(played).map((work) => work / length) };
}

test("one service alone is an M/D/1 queue", () => {
  // At half load, the Pollaczek-Khinchine formula gives 1.5 times the service time.
  expect(run({ call: { service: "web", cpu: 5 }, perSecond: 100 }, { length: 200_000 }).mean / 7.5).toBeCloseTo(1, 1);
});

test("parallel calls overlap where there are CPUs for them", () => {
  const calls = ["a", "b"].map((name) => ({ service: name, cpu: 5 }));
  const time = (cpus, parallel) =>
    run({ cpus, call: { service: "web", cpu: 1, calls, parallel }, perSecond: 1 }).median;
  expect([time(2, true), time(2, false), time(1, true)].map(Math.round)).toEqual([6, 11, 11]);
});

describe("the scheduler", () => {
  const batch = [hog("x"), hog("y")];

  test.each([
    ["equally", {}, 0.5],
    ["by weight", { x: { cpuWeight: 300 } }, 0.75],
    ["with next to nothing for the idle class", { y: { idle: true } }, 1],
  ])("divides a CPU %s", (_, fixed, share) => {
    expect(run({ batch }, { fixed }).work).toEqual([expect.closeTo(share, 1.8), expect.closeTo(1 - share, 1.8)]);
  });

  test("weighs a group and not its threads, and keeps it to its cpuset", () => {
    const wide = [hog("x", { threads: 6 }), hog("y", { threads: 2 })];
    expect(run({ cpus: 2, batch: wide }).work).toEqual([expect.closeTo(1, 0.6), expect.closeTo(1, 0.6)]);
    expect(run({ cpus: 2, batch: wide.slice(0, 1) }, { fixed: { x: { cpus: 1 } } }).work[0]).toBeCloseTo(1);
  });

  test("leaves no CPU idle beside a hog, and never runs more than there are CPUs", () => {
    for (let seed = 0; seed < 15; seed++) {
      const generated = generateScene(new Random(seed), "floods");
      const scene = { ...generated, batch: [hog("hog", { threads: 8 })] };
      const [host] = new Simulation(scene, seed).play(
        { fixed: new Map([["hog", { idle: seed % 2 === 0 }]]) },
        3000,
      ).hosts;
      expect(sum(host.tasks.map(({ counters }) => counters.running)) / 3000).toBeCloseTo(host.machine.cpus, 2);
    }
  });
});

test("a disk rate holds", () => {
  const perSecond = (backup) => (1000 * run({ batch: [writer] }, { fixed: { backup } }).work[0]) / MIB;
  expect([{}, { writeBps: 20 * MIB }, { writeIops: 10 }].map(perSecond).map(Math.round)).toEqual([100, 20, 10]);
});

test.each([
  ["CPU", { service: "web", cpu: 5 }, hog("hog", { nodes: [0, 0, 0] })],
  ["disk", { service: "web", cpu: 1, diskBytes: 8192 }, writer],
])("a %s hog slows requests, and the agent's rule takes much of that back", (_, call, job) => {
  const late = {
    ...job,
    activity: [
      { length: 2000, level: 0 },
      { length: 1e6, level: 1 },
    ],
  };
  const [alone, crowded, guarded] = [
    run({ call }),
    run({ call, batch: [late] }),
    run({ call, batch: [late] }, { loop: true }),
  ];
  expect(crowded.mean).toBeGreaterThan(3 * alone.mean);
  expect(guarded.mean).toBeLessThan(crowded.mean / 2);
  expect(guarded.work[0]).toBeGreaterThan(0.15 * crowded.work[0]);
});

describe("training", () => {
  test("gives the same model for the same seed, and moves its weights", async () => {
    const [first, second] = [await trainAlphaR({ seed: 2, steps: 1 }), await trainAlphaR({ seed: 2, steps: 1 })];
    expect(first).toEqual(second);
    const bias = (model) => model.parameters.named.get("budget.2.bias").data[0];
    expect(bias(parseAlphaR(first))).not.toBe(bias(new AlphaR(2)));
  });

  test("stops when it is told to", async () => {
    await expect(trainAlphaR({ signal: AbortSignal.abort() })).rejects.toThrow();
  });

  test("no model wins against itself", () => {
    expect(compareAlphaR(loadAlphaR(), loadAlphaR(), 3)).toMatchObject({ cases: 3, won: false });
  });
});
