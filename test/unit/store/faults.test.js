import { closeSync, openSync, writeSync } from "node:fs";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { usageBetween } from "../../../src/agent/counters.js";
import { DAY, HOUR, MINUTE, SECOND } from "../../../src/base/units.js";
import { runDaemon } from "../../../src/control/daemon.js";
import { Observer } from "../../../src/control/observing/observer.js";
import { decide } from "../../../src/control/round.js";
import { DockerSwarm } from "../../../src/docker/swarm.js";
import { DemoAgents } from "../../../src/simulation/demo/agents.js";
import { DemoEngine } from "../../../src/simulation/demo/engine.js";
import { inventWorld } from "../../../src/simulation/demo/world.js";
import { Store } from "../../../src/store/store.js";
import { keptLog, scratchFolder } from "../../support/fake-host.js";
import { waitFor } from "../../support/lab.js";
import { settingsWith } from "../../support/snapshots.js";

const STEP = MINUTE;
/** SQLite takes this to mean the pages that it has, and then fails as on a full disk. */
const NO_MORE_ROOM = "max_page_count = 1";
const plan = { planner: "aco", iterations: 3, maxMoves: 1 };
const settings = settingsWith({
  daemon: { mode: "apply", schedule: "* * * * * *" },
  plan,
});

/** A swarm with an empty node, which a round fills unless something stops it. */
function stage() {
  const [folder, world] = [scratchFolder(), inventWorld(6, 1)];
  const engine = new DemoEngine(world);
  const [swarm, agents, store] = [new DockerSwarm(engine), new DemoAgents(world, engine), Store.open(folder, "write")];
  store.database.pragma("synchronous = OFF");
  onTestFinished(() => store.close());
  const controller = { swarm, store, observer: new Observer(swarm, store), settings, actor: "daemon" };
  const start = Date.now();
  return {
    ...controller,
    folder,
    agents,
    start,
    /** Reports as they arrived in a range of times from the start, by the manager's clock. */
    record: (from, to, step = STEP) => {
      for (let at = start + from + step; at <= start + to; at += step)
        for (const report of agents.reports(at, step / SECOND)) store.addReport(report, at);
    },
    objection: async () => (await decide(controller)).objection?.reason,
    count: (table) => store.database.prepare(`SELECT count(*) FROM ${table}`).pluck().get(),
    /** Runs the daemon for one round, and gives how that ended and whether any service was written to. */
    round: async () => {
      const [log, stop, updates] = [keptLog(), new AbortController(), vi.spyOn(swarm, "updateService")];
      const running = runDaemon({ ...controller, signal: stop.signal }, log);
      const isEnd = ({ message }) => /^(moved|holding still|round failed)$/.test(message);
      const { message, reason } = await waitFor("a round", () => log.lines.find(isEnd));
      stop.abort();
      await running;
      return { message, reason, wrote: updates.mock.calls.length > 0 };
    },
  };
}

function measuredStage() {
  const swarm = stage();
  swarm.record(-10 * MINUTE, 0);
  return swarm;
}

const failure = (reason) => ({ message: "round failed", reason: expect.stringMatching(reason), wrote: false });

describe("a fault of the database", () => {
  test("a full disk stops reports and rounds, and with room again the same daemon moves", async () => {
    const { store, agents, round, start } = measuredStage();
    store.database.pragma(NO_MORE_ROOM);
    const fill = store.database.prepare("INSERT INTO events (at, kind, message) VALUES (0, 'reset', ?)");
    expect(() => Array.from({ length: 1000 }, () => fill.run("x".repeat(1000)))).toThrow(/full/);
    const [report] = agents.reports(start + 1, 1);
    const long = { ...report, containers: Array.from({ length: 100 }, () => report.containers[0]) };
    expect(() => store.addReport(long, start + 1)).toThrow(/full/);
    // The plan's own row may still find room, or may not.
    expect(await round()).toMatchObject({ reason: expect.stringMatching(/full/), wrote: false });
    store.database.pragma("max_page_count = 1000000");
    store.addReport(long, start + 1);
    expect(await round()).toMatchObject({ message: "moved", wrote: true });
  });

  test("on a full disk, upkeep still deletes what is past its retention", () => {
    const { store, record, count, start } = stage();
    record(-HOUR, 0);
    store.database.pragma(NO_MORE_ROOM);
    const before = count("samples");
    store.tidy({ ...settings.retention, samples: 25 * MINUTE }, start);
    expect(count("samples")).toBe(before / 2);
    expect(count("pending_rollups")).toBeGreaterThan(1);
  });

  test("a lock fails the round, and only the first report waits for it", async () => {
    const { store, folder, record, round } = measuredStage();
    const patience = () => store.database.pragma("busy_timeout", { simple: true });
    const usual = patience();
    store.database.pragma("busy_timeout = 10");
    await Store.using(folder, "write", async (other) => {
      other.database.exec("BEGIN IMMEDIATE");
      expect(() => record(0, STEP)).toThrow(/locked/);
      expect(patience()).toBe(0);
      expect(await round()).toEqual(failure(/locked/));
    });
    record(0, STEP);
    expect(patience()).toBe(usual);
  });

  test("damage under a running daemon fails the round", async () => {
    const { store, round } = measuredStage();
    const { database } = store;
    const page = database.prepare("SELECT rootpage FROM sqlite_schema WHERE name = 'samples'").pluck().get();
    const size = database.pragma("page_size", { simple: true });
    database.pragma("wal_checkpoint(TRUNCATE)");
    const file = openSync(database.name, "r+");
    writeSync(file, Buffer.alloc(size, 0xff), 0, size, (page - 1) * size);
    closeSync(file);
    database.pragma("shrink_memory");
    expect(await round()).toEqual(failure(/malformed/));
  });

  test("damage inside values, which SQLite cannot see, leaves their tasks unmeasured and in place", async () => {
    const swarm = measuredStage();
    swarm.store.database.prepare("UPDATE samples SET tasks = ?").run(Buffer.alloc(70, 0xff));
    expect((await decide(swarm)).plan.moves).toEqual([]);
  });
});

describe("a step of the manager's clock", () => {
  test("back: old samples do not pass for fresh ones, and rounds wait for new history", async () => {
    const { record, objection, count, store, start } = stage();
    record(-HOUR, HOUR, 3 * MINUTE);
    store.tidy(settings.retention, start + HOUR);
    const rollups = count("rollups");
    expect(await objection()).toMatch(/only estimated/);
    record(-6 * MINUTE, -2 * MINUTE);
    expect(await objection()).toMatch(/too briefly/);
    record(-2 * MINUTE, 0);
    expect(await objection()).toBeUndefined();
    expect(count("rollups")).toBe(rollups);
  });

  test("back, while no agent reports: upkeep drops the samples before the clock can reach them", () => {
    const { record, count, store, start } = stage();
    record(0, 10 * MINUTE);
    store.tidy(settings.retention, start);
    expect([count("samples"), count("flows")]).toEqual([0, 0]);
  });

  test.each([
    [10 * MINUTE, /stale/],
    [DAY, /only estimated/],
  ])("forward by %i ms: rounds wait for new reports", async (leap, reason) => {
    const { record, objection } = stage();
    record(-leap - 10 * MINUTE, -leap);
    expect(await objection()).toMatch(reason);
  });

  test("forward by a year: history is kept for an hour, in case the clock is put right", () => {
    const { record, store, start } = stage();
    const old = store.database.prepare("SELECT count(*) FROM rollups WHERE at < ?").pluck();
    const keptAfter = (from, to) => {
      record(from, to, 5 * MINUTE);
      store.tidy(settings.retention, start + to);
      return old.get(start + DAY);
    };
    const year = 365 * DAY;
    keptAfter(-2 * HOUR, 0);
    expect(keptAfter(year, year + 45 * MINUTE)).toBeGreaterThanOrEqual(6 * 24);
    expect(keptAfter(year + 45 * MINUTE, year + 70 * MINUTE)).toBe(0);
  });
});

describe("an agent's", () => {
  test("backlog counts at its true age, so rounds wait until its newest part has come", async () => {
    const { agents, store, objection, start } = stage();
    const deliver = (from, to) => {
      const times = Array.from({ length: (to - from) / STEP }, (_, index) => start + from + (index + 1) * STEP);
      const rounds = times.map((at) => agents.reports(at, STEP / SECOND));
      rounds[0].forEach((report, node) => {
        const samples = rounds.flatMap((reports) => reports[node].samples);
        store.addReport({ ...report, samples, sentAt: start }, start);
      });
    };
    deliver(-20 * MINUTE, -10 * MINUTE);
    expect(await objection()).toMatch(/stale/);
    deliver(-15 * MINUTE, 0);
    expect(await objection()).toBeUndefined();
    expect(store.database.prepare("SELECT sum(seconds) FROM samples").pluck().get()).toBe(6 * 20 * 60);
  });

  test("counter reset costs one sample, and makes no node look hot", async () => {
    const swarm = stage();
    const idle = { periods: 0, throttledPeriods: 0, diskRead: 0, diskWrite: 0, networkIn: 0, networkOut: 0 };
    const reading = (step) => ({
      ...idle,
      at: step * STEP,
      memory: 1e8,
      cpuSeconds: 6 * (step < 10 ? 1e6 + step : step),
    });
    for (let step = 1; step <= 20; step++) {
      const [at, usage] = [swarm.start - (20 - step) * STEP, usageBetween(reading(step - 1), reading(step))];
      for (const { samples, ...report } of swarm.agents.reports(at, STEP / SECOND)) {
        const tasks = usage ? samples[0].tasks.map((task) => ({ ...task, ...usage })) : [];
        const node = { cpu: 0.1 * tasks.length, memory: 1e8 * tasks.length };
        swarm.store.addReport({ ...report, samples: [{ at, seconds: STEP / SECOND, node, tasks }] }, at);
      }
    }
    const withoutEmptyNode = settingsWith({ plan, nodes: [{ name: "node6", enable: false }] });
    const { snapshot } = await swarm.observer.observe(withoutEmptyNode);
    for (const task of snapshot.tasks) expect(task).toMatchObject({ cpu: expect.closeTo(0.1), data: "measured" });
    expect((await decide({ ...swarm, settings: withoutEmptyNode })).objection).toMatchObject({ code: "not-worth-it" });
  });
});
