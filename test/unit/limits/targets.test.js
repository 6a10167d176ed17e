import { describe, expect, test } from "vitest";
import { groupApplications } from "../../../src/allocation/live/grouping.js";
import { Guard } from "../../../src/allocation/live/guard.js";
import { EVEN_TARGET } from "../../../src/allocation/loop/types.js";
import { ALPHAR_MODEL, AlphaR } from "../../../src/allocation/model.js";
import { renderLimits } from "../../../src/cli/render/limits.js";
import { servicesOf } from "../../../src/cluster/application.js";
import { settingsSchema } from "../../../src/config/settings.js";
import { HoldEvents } from "../../../src/control/limits/hold-events.js";
import { holdRows, targetRows } from "../../../src/control/limits/protection.js";
import { requestsOf } from "../../../src/control/limits/requests.js";
import { TargetSetter } from "../../../src/control/limits/target-setter.js";
import { modelText, toModelFile } from "../../../src/learning/model-file.js";
import { batchIn, ZIPKIN } from "../../../src/server/span-body.js";
import { Store } from "../../../src/store/store.js";
import { TraceStore } from "../../../src/store/traces.js";
import { Aggregator } from "../../../src/traces/aggregator.js";
import { scratch, swarmopt } from "../../support/cli.js";
import { keptLog, scratchFolder, writeFiles } from "../../support/fake-host.js";
import { liveNode, liveService } from "../../support/limits.js";
import { release } from "../../support/releases.js";

const AUTO = { limits: "auto" };
const LOAD = { web: { cpu: 0.5, waiting: 0.4 }, db: { cpu: 0.2 }, hog: { cpu: 3, waiting: 1 } };
const NO_RESETS = { services: {}, revision: 0 };

/** Twenty requests to web, each of which calls db. */
function spansAt(now, milliseconds) {
  return Array.from({ length: 20 }, (_, index) => (now + index).toString(16).padStart(16, "0")).flatMap((id) => {
    const span = { traceId: id, kind: "SERVER", name: "get", timestamp: (now - 500) * 1000 };
    return [
      { ...span, id, duration: milliseconds * 1000, localEndpoint: { serviceName: "web" } },
      { ...span, id: `f${id.slice(1)}`, parentId: id, duration: 1000, localEndpoint: { serviceName: "db" } },
    ];
  });
}

/** A daemon's half, fed with one node's reports and with spans, a second at a time. */
function swarm({ limits, labels = { web: AUTO }, modelDir, store = Store.inMemory() } = {}) {
  const settings = settingsSchema.parse({ agent: { interval: "1s" }, limits: { interval: "4s", ...limits } });
  settings.plan.modelDir = modelDir;
  const [log, aggregator] = [keptLog(), new Aggregator(settings.spans)];
  const setter = new TargetSetter(store, settings, "n1", log);
  let now = 1e12;

  function run(seconds, { responseTime, paused = false, labels: current = labels } = {}) {
    const services = Object.keys(LOAD).map((name) => liveService(name, current[name]));
    const roster = { services, nodes: [liveNode("n1")] };
    for (const end = now + seconds * 1000; now < end;) {
      now += 1000;
      const tasks = Object.entries(LOAD).map(([service, use]) => ({ service, diskRead: 0, diskWrite: 0, ...use }));
      setter.note({ nodeId: "n1", host: { cpu: 4 }, sentAt: now, samples: [{ at: now, seconds: 1, tasks }] }, now);
      if (responseTime) {
        aggregator.add(batchIn(ZIPKIN, {}, Buffer.from(JSON.stringify(spansAt(now, responseTime)))).spans, now);
        new TraceStore(store.database).addSeconds(aggregator.drain(now));
      }
      setter.step(requestsOf(roster, NO_RESETS, settings), roster, paused, now);
    }
    return Object.fromEntries(setter.enforced);
  }
  return { run, store, log, notes: () => store.limits.decision().notes.join("\n") };
}

/** A model that gives every application about this priority. */
function modelGiving(priority) {
  const { parameters } = new AlphaR(1);
  parameters.named.get("budget.2.bias").data[0] = priority;
  return { "alphar.json": modelText(toModelFile(ALPHAR_MODEL, parameters, {})) };
}

describe("the daemon's targets", () => {
  test.each(["even", "alphar"])(
    "with %s, the label alone gives a target at once, and taking it off ends that",
    (targets) => {
      const { run } = swarm({ limits: { targets } });
      expect(run(1)).toEqual({ web: EVEN_TARGET });
      expect(run(1, { labels: {} })).toEqual({});
    },
  );

  test("a pause lifts them at once, until it ends", () => {
    const { run, notes } = swarm();
    run(1);
    expect(run(1, { paused: true })).toEqual({});
    expect(notes()).toContain("paused");
    expect(run(1)).toEqual({ web: EVEN_TARGET });
  });

  test("recommend shows them and sends none", () => {
    const { run, store, notes } = swarm({ limits: { mode: "recommend" }, labels: { web: { ...AUTO, slo: "10ms" } } });
    expect(run(10, { responseTime: 20 })).toEqual({});
    expect(store.limits.decision()).toMatchObject({
      enforced: false,
      targets: [{ service: "web" }, { service: "db" }],
    });
    expect(notes()).toContain("misses its SLO of 10 ms");
  });

  test("what a protected service calls is protected too, but not who calls it, nor one that opted out", () => {
    const protectedWith = (labels) => Object.keys(swarm({ labels }).run(10, { responseTime: 20 }));
    expect(protectedWith({ web: AUTO })).toEqual(["web", "db"]);
    expect(protectedWith({ db: AUTO })).toEqual(["db"]);
    expect(protectedWith({ web: AUTO, db: { enable: "false" } })).toEqual(["web"]);
  });

  test("imported traces give the graph where no live ones do", () => {
    const { folder, write } = scratch();
    write("spans.json", JSON.stringify(spansAt(1.7e12, 20)));
    swarmopt(["traces", "import", `${folder}/spans.json`, "--data-dir", folder]);
    const store = Store.open(folder, "write");
    const { run, notes } = swarm({ store, limits: { targets: "alphar" } });
    expect(Object.keys(run(6))).toEqual(["web", "db"]);
    expect(notes()).toContain("imported traces");
    store.close();
  });

  test("AlphaR needs no traces, and follows the model file as it changes", () => {
    const modelDir = writeFiles(scratchFolder(), modelGiving(2));
    const { run, store } = swarm({ limits: { targets: "alphar" }, modelDir });
    expect(run(6).web).toBeLessThan(EVEN_TARGET / 2);
    expect(store.events.latest(9)).toMatchObject([{ kind: "changed", message: expect.stringContaining("web 10% →") }]);
    writeFiles(modelDir, modelGiving(-2));
    expect(run(4).web).toBeGreaterThan(2 * EVEN_TARGET);
  });

  test("a loosened target is taken back when response time rises", () => {
    const modelDir = writeFiles(scratchFolder(), modelGiving(-2));
    const { run, store } = swarm({ limits: { targets: "alphar" }, modelDir });
    expect(run(9, { responseTime: 20 }).web).toBeGreaterThan(EVEN_TARGET);
    expect(run(8, { responseTime: 60 }).web).toBe(EVEN_TARGET);
    expect(store.events.latest(9).find(({ kind }) => kind === "undone").message).toMatch(/p95 of web rose from 20/);
  });

  test("a broken model means even targets, and one warning", () => {
    const modelDir = writeFiles(scratchFolder(), { "alphar.json": "{" });
    const { run, log, notes } = swarm({ limits: { targets: "alphar" }, modelDir });
    expect(run(20)).toEqual({ web: EVEN_TARGET });
    expect(log.lines).toMatchObject([{ level: "warn" }]);
    expect(notes()).toContain("cannot decide");
  });

  test("a model from 0.1.0 decides, and is said to be out of date", () => {
    const { run, store, notes } = swarm({ limits: { targets: "alphar" }, modelDir: release("0.1.0").path("models") });
    run(6);
    expect(store.limits.decision().targets).toMatchObject([{ source: "alphar" }]);
    expect(notes()).toContain("trained by an earlier release");
  });
});

test("the guard lets a rise pass that stays within the SLO, and ends its cap after the cooldown", () => {
  const guard = new Guard({ tolerance: 0.25, cooldown: 100 });
  const shop = (p95) => [
    { name: "shop", slo: 50, apis: [{ service: "web" }], functions: [], response: { count: 99, mean: p95, p95 } },
  ];
  const loose = new Map([["web", 0.5]]);
  guard.judge(shop(10), new Map([["web", EVEN_TARGET]]), 0);
  expect([40, 60].map((p95) => guard.judge(shop(p95), loose, 0).length)).toEqual([0, 1]);
  expect([100, 101].map((now) => guard.allow(loose, now).get("web"))).toEqual([EVEN_TARGET, 0.5]);
});

test("services are grouped by trace, then by flow and stack", () => {
  const traced = { name: "shop", apis: [{ service: "web" }], functions: [], edges: [], calls: [] };
  const names = ["web", "db", "blog_a", "blog_b", "cache", "lone"];
  const guarded = names.map((name) => ({ name, stack: /^(\w+)_/.exec(name)?.[1] }));
  const flows = [
    { from: "web", to: "db", bytesPerSecond: 9000 },
    { from: "proxy", to: "cache", bytesPerSecond: 9000 },
  ];
  const applications = groupApplications(guarded, [traced], flows);
  expect(applications.map(servicesOf)).toEqual([["web", "db"], ["blog_a", "blog_b"], ["proxy", "cache"], ["lone"]]);
  expect(applications[0].edges).toMatchObject([{ api: "web", function: "db" }]);
  expect(applications[2]).toMatchObject({ source: "flows", edges: [{ api: "proxy", function: "cache" }] });
});

describe("what is shown", () => {
  const hold = { taskId: "t2", service: "backup", victim: "db", age: 4000, idle: true, writeBps: 2 ** 23 };
  function viewOf({ word, decision }) {
    const services = [liveService("db", AUTO), liveService("backup")];
    const running = { nodeId: "n1", slot: 1, state: "running", desiredState: "running" };
    const tasks = services.map(({ id }, at) => ({ ...running, id: `t${at + 1}`, serviceId: id }));
    const state = { localNodeId: "n1", nodes: [liveNode("n1")], services, tasks };
    const evidence = {
      state,
      requests: requestsOf(state, NO_RESETS, settingsSchema.parse({})),
      nodes: new Map([["n1", { reportedAt: 100, limits: { loop: { holds: [hold] } }, ...word }]]),
      decision: { enforced: true, targets: [{ service: "db", target: 0.1, source: "even" }], ...decision },
      staleAfter: 50,
      now: 100,
    };
    return { limits: [], targets: targetRows(evidence), holds: holdRows(evidence), faults: [], notes: [], events: [] };
  }

  test("says first who is held back for whom", () => {
    const lines = renderLimits(viewOf({}), 100);
    expect(lines[0]).toBe("Held back now: backup for db on n1.");
    expect(lines.join("\n")).toMatch(
      /db +10% +even +in force[^]*backup\.1 +n1 +db +4 ?s +only idle CPU, disk 8(\.0)? MiB\/s/,
    );
  });

  test.each([
    ["pending", { word: { limits: {} } }],
    ["failed", { word: { limits: { loop: { holds: [], fault: "the cgroups are read-only" } } } }],
    ["unknown", { word: { reportedAt: 0 } }],
    ["unknown", { word: { limits: {}, unattended: true }, decision: { targets: undefined } }],
    ["pending", { word: { limits: {} }, decision: { targets: undefined } }],
    ["recommended", { word: { limits: {} }, decision: { enforced: false } }],
    ["off", { word: { limits: {} }, decision: { paused: true } }],
  ])("a target is %s, and nothing is claimed of holds", (state, facts) => {
    const view = viewOf(facts);
    expect(view).toMatchObject({ targets: [{ service: "db", state }], holds: [] });
    expect(renderLimits(view, 100)[0]).toBe(`1 target: 1 ${state}.`);
  });

  test("the timeline has a hold once, however often it comes and goes", () => {
    const store = Store.inMemory();
    const events = new HoldEvents(store);
    const favoured = { ...hold, service: "db" };
    for (const [minute, holds] of [[hold, favoured], [], [hold]].entries())
      events.note({ nodeId: "n1", limits: { loop: { holds } } }, "node1", minute * 60_000);
    expect(store.events.latest(9)).toMatchObject([{ message: "backup is held back for db on node1" }]);
  });
});
