import { describe, expect, test } from "vitest";
import { correct, newLoopState } from "../../../src/allocation/loop/rule.js";
import { TICK } from "../../../src/allocation/loop/types.js";
import { MIB } from "../../support/limits.js";

const AT_REST = { running: 0, cpuWaiting: 0, diskWaiting: 0, readBps: 0, writeBps: 0, readIops: 0, writeIops: 0 };

/** `world` gives each service's one task from the holds in force. Returns the holds at each tick, by service. */
function node() {
  const state = newLoopState();
  let holds = {};
  return (seconds, world) =>
    Array.from({ length: seconds / TICK }, () => {
      const readings = Object.entries(world(holds)).map(([id, more]) => ({ id, service: id, ...AT_REST, ...more }));
      return (holds = Object.fromEntries(correct(state, readings, { cpus: 2, seconds: TICK }).holds));
    });
}

const ever = (history, service) => history.some((holds) => holds[service]);

describe("CPUs", () => {
  const web = { target: 0.1, running: 0.2 };
  const beside = (hog) => (holds) => ({
    web: { ...web, cpuWaiting: holds.hog ? 0.01 : 0.2 },
    hog: { running: 1.8, cpuWaiting: 2, ...hog },
    bystander: { running: 0.02, cpuWaiting: 0.02 },
  });

  test("a hog is held within a second, a bystander never, and all ends with the hog", () => {
    const play = node();
    expect(play(5, () => ({ web, hog: {} })).at(-1)).toEqual({});
    const history = play(30, beside());
    expect(history.slice(3).map(({ hog }) => hog)).toEqual(history.slice(3).map(() => ({ idle: true, victim: "web" })));
    expect(ever(history, "bystander")).toBe(false);
    expect(play(8, () => ({ web, hog: {} })).at(-1)).toEqual({});
  });

  test.each([
    ["that hurts nobody", () => ({ web, hog: { running: 1.8, cpuWaiting: 2 } })],
    ["that is exempt", beside({ exempt: true })],
    ["within its reservation", beside({ reserved: 2 })],
  ])("a hog %s is left alone", (_, world) => {
    expect(ever(node()(20, world), "hog")).toBe(false);
  });

  test("a hog that the idle class would starve keeps its floor", () => {
    const running = (holds) => (holds.hog ? 0.001 : 0.5);
    const history = node()(60, (holds) => ({
      web: { target: 0.1, running: 1.5, cpuWaiting: 1 },
      hog: { running: running(holds), cpuWaiting: 1 },
    }));
    expect(ever(history, "hog")).toBe(true);
    expect(history.reduce((total, holds) => total + running(holds), 0) / history.length).toBeGreaterThan(0.1);
  });

  test("a protected service that floods is never held, and nobody gets a weight that could starve it", () => {
    const play = node();
    play(5, () => ({ web, api: web }));
    const flood = { ...web, running: 1.8, cpuWaiting: 1 };
    const history = play(5, () => ({ web: { ...web, cpuWaiting: 0.2 }, api: flood }));
    expect(history.some(({ api }) => api?.idle)).toBe(false);
    expect(history.at(-1)).toMatchObject({ web: { cpuWeight: 300 }, api: { cpuWeight: 300 } });
  });
});

describe("disks", () => {
  const db = { target: 0.1, running: 0.05, diskWaiting: 0.02, writeIops: 30, writeBps: MIB / 4 };
  /** The database suffers while the backup writes more than `harmless`. */
  const beside = (harmless, more) => (holds) => {
    const writeBps = Math.min(100 * MIB, holds.backup?.writeBps ?? Infinity);
    return {
      db: { ...db, diskWaiting: writeBps > harmless ? 0.8 : 0.02, disks: ["8:0"] },
      backup: { running: 0.05, writeBps, writeIops: writeBps / MIB, ...more },
    };
  };
  const afterQuiet = () => {
    const play = node();
    play(10, () => ({ db, backup: {} }));
    return play;
  };

  test("a backup is capped within a second, keeps most of what is harmless, and is let go when it ends", () => {
    const play = afterQuiet();
    const rates = play(60, beside(90 * MIB)).map(({ backup }) => backup?.writeBps ?? Infinity);
    expect(rates[3]).toBeLessThan(90 * MIB);
    expect(rates.filter((rate) => rate > 90 * MIB).length / rates.length).toBeLessThan(0.05);
    expect(rates.slice(4).reduce((total, rate) => total + rate, 0) / (rates.length - 4)).toBeGreaterThan(70 * MIB);
    expect(play(5, () => ({ db, backup: {} })).at(-1)).toEqual({});
  });

  test("a cap never goes below the floor, and ends if it does not help", () => {
    const history = afterQuiet()(20, beside(0));
    expect(Math.min(...history.map(({ backup }) => backup?.writeBps ?? Infinity))).toBe(20 * MIB);
    expect(history.at(-1)).toEqual({});
  });

  test("a writer on another disk is left alone", () => {
    expect(ever(afterQuiet()(10, beside(0, { disks: ["8:16"] })), "backup")).toBe(false);
  });
});
