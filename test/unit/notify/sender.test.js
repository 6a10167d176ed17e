import { setTimeout as sleep } from "node:timers/promises";
import { afterEach, beforeEach, describe, expect, test, vi } from "vitest";
import { loadWebhook } from "../../../src/config/webhooks.js";
import { Sender } from "../../../src/control/notify/sender.js";
import { Standstill } from "../../../src/control/notify/standstill.js";
import { Store } from "../../../src/store/store.js";
import { waitFor } from "../../support/lab.js";
import { addOomKill, StagedSwarm } from "../../support/staged-swarm.js";
import { startWebhook } from "../../support/webhook.js";

const timing = { renewMs: 20, expiryMs: 150 };
let swarm;
let hook;
let managers;
let logged;

function addManager({ store = Store.inMemory(), name = `node${managers.length + 1}`, events } = {}) {
  const keep = (fields, message) => logged.push({ ...fields, message });
  const log = { debug: keep, info: keep, warn: keep, error: keep };
  const webhook = loadWebhook({ url: hook.url }, 0);
  const sender = new Sender({ webhook, events, store, swarm: swarm.swarm, manager: name, log, timing });
  const manager = { store, faults: [], step: () => sender.step({ faults: manager.faults, mayEndFaults: true }) };
  managers.push(manager);
  return manager;
}

/** Every manager looks and sends, all at once, every `step` seconds. */
async function run(seconds, { step = 5, each = () => {} } = {}) {
  for (let passed = 0; passed < seconds; passed += step) {
    swarm.pass(step);
    each();
    if (!swarm.fault) await swarm.record(...managers.map(({ store }) => store));
    await Promise.all(managers.map((manager) => manager.step()));
  }
}

const titles = () => hook.taken.map(({ json }) => json.title);
const addEverywhere = (event) => managers.forEach(({ store }) => store.events.add(event));
const failedDrain = { topic: "drain", kind: "failed", subject: "node3", message: "It timed out." };

function oomKill(service) {
  const taskId = swarm.end(service, "task: non-zero exit (137)");
  // Each manager reckons the time by its own clock.
  managers.forEach(({ store }, index) => addOomKill(store, service, taskId, { at: Date.now() + 300 * index }));
}

beforeEach(async () => {
  vi.useFakeTimers({ toFake: ["Date"], now: Date.parse("2027-01-04T03:00:00Z") });
  [swarm, hook, managers, logged] = [new StagedSwarm(), await startWebhook(), [], []];
  swarm.create("web");
  addManager();
  await run(5);
});
afterEach(() => {
  hook.close();
  vi.useRealTimers();
});

describe("a flood that two managers see", () => {
  beforeEach(async () => {
    addManager();
    await run(5);
  });

  test("a hundred crashes are a beginning and an end", async () => {
    await run(500, { each: () => swarm.end("web") });
    await run(120, { step: 20 });
    expect(titles()).toEqual(["web is in a crash loop", "The crash loop of web has ended"]);
    expect(hook.taken[1].json.text).toMatch(/after 100 failures.*\nRun: swarmopt history --service web\n/);
  });

  test("a hundred OOM kills are three messages", async () => {
    await run(500, { each: () => oomKill("web") });
    await run(3600, { step: 100 });
    expect(titles()).toEqual(["OOM kill in web", "web is in a crash loop", "The crash loop of web has ended"]);
  });

  test("a hundred crashes of twenty services that begin one after another are three messages", async () => {
    const names = Array.from({ length: 20 }, (_, index) => `app${index}`);
    names.forEach((name) => swarm.create(name));
    let tick = 0;
    const crash = (name, index) => tick >= index / 2 && tick < index / 2 + 5 && swarm.end(name);
    await run(200, { each: () => (names.forEach(crash), tick++) });
    await run(600, { step: 60 });
    expect(titles().length).toBeLessThanOrEqual(3);
    const ended = hook.taken.flatMap(({ json }) => json.alerts).filter(({ state }) => state === "ended");
    expect(new Set(ended.map(({ subject }) => subject))).toEqual(new Set(names));
  });

  test("dozens of services at risk are one message, which a restart does not repeat", async () => {
    const announce = () => {
      for (let index = 0; index < 60; index++)
        addEverywhere({ topic: "data", kind: "at-risk", subject: `db${index}`, message: "Nothing ties it." });
    };
    announce();
    await run(20);
    swarm.pass(7200);
    announce();
    await run(20);
    addEverywhere({ topic: "data", kind: "safe", subject: "db1", message: "It is tied." });
    addEverywhere({ topic: "data", kind: "safe", subject: "never-at-risk", message: "It is tied." });
    await run(20);
    expect(titles()).toEqual(["The data of 60 services is at risk", "The data of db1 is no longer at risk"]);
  });
});

test("one crash and a kill by hand send nothing, and write nothing to the swarm", async () => {
  swarm.end("web", "task: non-zero exit (137)");
  await run(60);
  expect([hook.requests, swarm.configs]).toEqual([[], []]);
});

test("kills that do not end the task are counted, and told once more", async () => {
  let count = 0;
  await run(600, {
    step: 20,
    each: () => addOomKill(managers[0].store, "web", "t", { key: `k${++count}`, ended: false }),
  });
  await run(600, { step: 60 });
  expect(hook.taken.map(({ json }) => json.alerts[0].count)).toEqual([2, 28]);
});

test("a node that flaps for an hour is told ever more rarely, and its last state is", async () => {
  let state = "ready";
  await run(3600, { step: 30, each: () => swarm.setNode(2, (state = state === "ready" ? "down" : "ready")) });
  await run(1200, { step: 60 });
  expect(titles().length).toBeLessThan(30);
  expect(titles().at(-1)).toBe("node2 is back");
});

test("a failed action is told, and of the others those that nobody watched", async () => {
  const { store } = managers[0];
  store.events.add({ topic: "drain", kind: "done", subject: "node2", message: "By hand." });
  store.events.add(failedDrain);
  store.events.unattended = true;
  store.events.add({ topic: "tie", kind: "done", subject: "db", message: "Tied db." });
  store.events.add({ topic: "keep", kind: "done", subject: "db", message: "Kept db." });
  await run(10);
  expect(hook.taken.map(({ json }) => json.alerts.map(({ message }) => message))).toEqual([
    ["It timed out.", "Kept db."],
  ]);
});

test("an unattended run is one message, once it is over", async () => {
  const { plans } = managers[0].store;
  const { id } = plans.save({ createdAt: new Date().toISOString() }, "daemon");
  plans.setStatus(id, "started");
  const move = { planId: id, service: "web", from: "a", to: "b", ok: true, message: "Moved web.", milliseconds: 0 };
  await run(90, { step: 30, each: () => plans.recordMove({ ...move, at: Date.now() }) });
  expect(titles()).toEqual([]);
  plans.setStatus(id, "applied");
  await run(10);
  expect(titles()).toEqual(["swarmopt moved 3 replicas"]);
});

test("a halt is told at once, and thin data only when it lasts", async () => {
  const standstill = new Standstill(managers[0].store);
  await run(1500, { step: 300, each: () => standstill.note({ code: "unfit-data", reason: "Thin." }, Date.now()) });
  expect(titles()).toEqual([]);
  await run(30, { each: () => standstill.note({ code: "halted", reason: "Three failed." }, Date.now()) });
  await run(10, { each: () => standstill.note(undefined, Date.now()) });
  expect(titles()).toEqual(["swarmopt has stopped moving replicas", "swarmopt may move replicas again"]);
});

test("a new webhook hears of what still holds, and only of the kinds that it asks for", async () => {
  const { store } = managers.pop();
  store.events.add(failedDrain);
  swarm.setNode(2, "down");
  swarm.setNode(3, "down");
  await swarm.record(store);
  swarm.pass(60);
  swarm.setNode(3, "ready");
  await swarm.record(store);
  swarm.pass(3600);
  addOomKill(store, "web", "t");
  hook.url += "-new";
  addManager({ store, events: ["node-down", "failed"] });
  await run(20);
  expect(titles()).toEqual(["node2 is down"]);
});

describe("a webhook that takes nothing", () => {
  test("is left alone for as long as it asks, by every manager", async () => {
    addManager();
    hook.answer = async () => [429, { "retry-after": "300" }];
    oomKill("web");
    await run(10);
    hook.answer = async () => [200];
    await run(290, { step: 29 });
    expect(hook.requests).toHaveLength(1);
    await run(20);
    expect(titles()).toEqual(["OOM kill in web"]);
  });

  test("loses nothing over a restart, and hears of what came and went meanwhile", async () => {
    hook.answer = async () => [503];
    managers[0].store.events.add(failedDrain);
    swarm.setNode(2, "down");
    await run(600, { step: 60 });
    swarm.setNode(2, "ready");
    await run(5);
    addManager({ store: managers.pop().store });
    hook.answer = async () => [204];
    await run(120, { step: 30 });
    expect(titles()).toEqual(["The drain of node3 failed, and 1 more"]);
    expect(hook.taken[0].json.text).toMatch(/03:01 UTC: node2 is down\. It ran web\. node2 is back after 9 min/);
  });

  test("with 404 for ever is tried once an hour and logged once, without its address", async () => {
    hook.answer = async () => [404];
    oomKill("web");
    await run(24 * 3600, { step: 600 });
    expect(hook.requests.length).toBeLessThan(36);
    expect(logged).toMatchObject([{ webhook: "notify[0] (json)", reason: expect.stringContaining("404 Not Found") }]);
    const kept = JSON.stringify([logged, swarm.configs]) + managers[0].store.database.serialize();
    expect(kept).not.toMatch(/s3cr3t|127\.0\.0\.1/);
  });
});

describe("several managers", () => {
  beforeEach(async () => {
    addManager();
    await run(5);
    oomKill("web");
    await run(1, { step: 1 });
    swarm.pass(5);
  });

  test("wait for a sender whose webhook is slow", async () => {
    hook.answer = () => sleep(3 * timing.expiryMs, [200]);
    const sending = managers[0].step();
    await waitFor("the request", () => hook.requests.length > 0, { intervalMs: 5 });
    await waitFor("its end", async () => (await managers[1].step()) !== "busy", { intervalMs: 10 });
    await sending;
    expect(hook.requests).toHaveLength(1);
  });

  test("take over from a sender that died", async () => {
    const name = await (async () => {
      hook.answer = async () => [503];
      await managers[0].step();
      return swarm.configs[0].ID;
    })();
    await swarm.post(
      "",
      { version: swarm.configs[0].Version.Index },
      { Name: name, Labels: { "swarmopt.state": '{"sender":"dead"}' } },
    );
    hook.answer = async () => [200];
    expect(await managers[1].step()).toBe("busy");
    await sleep(timing.expiryMs + 10);
    expect(await managers[1].step()).toBe("sent");
    await run(60);
    expect(titles()).toEqual(["OOM kill in web"]);
  });

  test("without quorum tell of that, and send the rest once when it is back", async () => {
    swarm.fault = "unavailable";
    managers[0].faults = ["swarm", "rounds"].map((part) => ({ part, message: `No leader (${part}).` }));
    await run(120);
    expect(hook.taken.map(({ json }) => json.alerts.map(({ message }) => message))).toEqual([["No leader (swarm)."]]);
    [swarm.fault, managers[0].faults] = [undefined, []];
    await run(30);
    const told = hook.taken.slice(1).flatMap(({ json }) => json.alerts.map(({ title }) => title));
    expect(told.sort((a, b) => a.localeCompare(b))).toEqual(["OOM kill in web", "swarmopt on node1 works again"]);
  });

  test("do not repeat what one of them sent during a long loss of quorum", async () => {
    const second = managers.pop();
    swarm.fault = "unavailable";
    await run(720, { step: 60 });
    expect(titles()).toEqual(["OOM kill in web"]);
    swarm.fault = undefined;
    await run(5);
    await second.step();
    expect(titles()).toHaveLength(1);
  });
});

test("a fault that passes quickly is not told, and one of the database is, though nothing can be saved", async () => {
  const [manager] = managers;
  manager.faults = [{ part: "swarm", message: "Docker restarts." }];
  await run(10);
  manager.faults = [];
  await run(60);
  manager.store.close();
  manager.faults = [{ part: "database", message: "The disk is full." }];
  for (let tick = 0; tick < 10; tick++, swarm.pass(5)) await manager.step();
  expect(hook.taken.map(({ json }) => json.alerts[0].message)).toEqual(["The disk is full."]);
});

test("behind a proxy that forbids configs it sends at once", async () => {
  oomKill("web");
  await run(1, { step: 1 });
  swarm.fault = "forbidden";
  await run(20);
  expect(titles()).toEqual(["OOM kill in web"]);
});
