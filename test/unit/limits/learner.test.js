import { describe, expect, test } from "vitest";
import { groupApplications } from "../../../src/allocation/live/grouping.js";
import { Guard } from "../../../src/allocation/live/guard.js";
import { servicesOf } from "../../../src/cluster/application.js";
import { settingsSchema } from "../../../src/config/settings.js";
import { Learner } from "../../../src/control/limits/learner.js";
import { requestsOf } from "../../../src/control/limits/requests.js";
import { Store } from "../../../src/store/store.js";
import { TraceStore } from "../../../src/store/traces.js";
import { Aggregator } from "../../../src/traces/aggregator.js";
import { batchIn, ZIPKIN } from "../../../src/server/span-body.js";
import { keptLog, scratchFolder, writeFiles } from "../../support/fake-host.js";
import { liveNode, liveService, MIB } from "../../support/limits.js";

const AUTO = { limits: "auto" };
const QUIET = { cpu: 0.01, memory: 100 * MIB, throttled: 0, diskRead: 0, diskWrite: 0, waiting: 0 };
const CROWDED = {
  web: { cpu: 1.5, diskWrite: MIB, waiting: 0.4 },
  hog: { cpu: 6, waiting: 1 },
  writer: { diskWrite: 400 * MIB },
  bystander: { cpu: 0.4 },
};

/** A daemon's learner, fed with one eight-core node's reports and with web's spans, a second at a time. */
function swarm({ mode = "enforce", labels = {}, modelDir } = {}) {
  const settings = settingsSchema.parse({ agent: { interval: "1s" }, limits: { mode, interval: "4s" } });
  settings.plan.modelDir = modelDir;
  const services = Object.keys(CROWDED).map((name) =>
    liveService(name, name === "bystander" ? {} : { ...AUTO, ...labels[name] }),
  );
  const roster = { services, nodes: [liveNode("n1")] };
  const requests = requestsOf(roster, { services: {}, revision: 0 }, settings);
  const [store, log, aggregator] = [Store.inMemory(), keptLog(), new Aggregator(settings.spans)];
  const learner = new Learner(store, settings, "n1", log);
  let now = 1e12;

  function sendSpans(milliseconds) {
    const spans = Array.from({ length: 20 }, (_, index) => {
      const id = (now + index).toString(16).padStart(16, "0");
      const times = { timestamp: (now - 500) * 1000, duration: milliseconds * 1000 };
      return { traceId: id, id, kind: "SERVER", name: "get", ...times, localEndpoint: { serviceName: "web" } };
    });
    aggregator.add(batchIn(ZIPKIN, {}, Buffer.from(JSON.stringify(spans))).spans, now);
    new TraceStore(store.database).addSeconds(aggregator.drain(now));
  }

  function run(seconds, load, responseTime) {
    for (const end = now + seconds * 1000; now < end;) {
      now += 1000;
      const tasks = Object.entries(load).map(([service, use]) => ({ service, ...QUIET, ...use }));
      const report = { nodeId: "n1", host: { cpu: 8, memory: 2 ** 34 }, limits: { manager: "n1", cpus: "0-7" } };
      learner.note({ ...report, sentAt: now, samples: [{ at: now, seconds: 1, tasks }] }, now);
      if (responseTime) sendSpans(responseTime);
      learner.step(requests, roster, now);
    }
    return Object.fromEntries(learner.enforced.map(({ service, limits }) => [service, limits]));
  }

  /** Requests from before the daemon's first look, so that its first window is a full one. */
  function serveBefore(seconds, responseTime) {
    for (let second = 0; second < seconds; second++) {
      now += 1000;
      sendSpans(responseTime);
    }
  }
  return { run, serveBefore, store, log };
}

describe("the live loop", () => {
  test("holds hogs back for a traced service, leaves them over half of the rest, and then holds still", () => {
    const { run, store } = swarm();
    const limits = run(30, CROWDED, 20);
    expect(Object.keys(limits).sort()).toEqual(["hog", "web", "writer"]);
    expect(limits.hog.cpuset).toBe("4-7");
    expect(limits.web).toEqual({
      cpuWeight: expect.toSatisfy((weight) => weight > limits.hog.cpuWeight),
      memory: 200 * MIB,
    });
    expect(limits.writer.writeBps / (400 * MIB)).toSatisfy((share) => share > 0.5 && share < 1);

    const changes = store.events.latest(99).length;
    const held = { ...CROWDED, hog: { cpu: 3.9, waiting: 1 }, writer: { diskWrite: limits.writer.writeBps } };
    expect(run(40, held, 10)).toMatchObject({ hog: { cpuset: "4-7" }, writer: { writeBps: limits.writer.writeBps } });
    expect(store.events.latest(99).length).toBeLessThanOrEqual(changes + 1);
  });

  test("lets a hog go when it calms down, and confines none on a node with room", () => {
    const { run } = swarm();
    run(30, CROWDED, 20);
    const calm = run(30, { ...CROWDED, hog: { cpu: 1 }, writer: {} }, 20);
    expect([calm.hog.cpuset, calm.writer.writeBps]).toEqual([undefined, undefined]);
    expect(run(30, { ...CROWDED, hog: { cpu: 4.5 } }, 20).hog.cpuset).toBeUndefined();
    expect(run(14, { ...CROWDED, hog: { cpu: 4.5, waiting: 1 } }, 20).hog.cpuset).toBe("4-7");
  });

  test("gives a disk hog its part of the disk's best speed, not of what a crowded node lets it reach", () => {
    const { run } = swarm();
    run(2, { writer: { diskWrite: 800 * MIB } });
    expect(run(30, CROWDED, 20).writer.writeBps).toBeGreaterThan(400 * MIB);
  });

  test("keeps no CPU idle for a traced service that is nearly idle itself", () => {
    const { run } = swarm();
    const busy = { ...CROWDED, hog: { cpu: 7, waiting: 1 } };
    expect(run(6, busy, 20).hog.cpuset).toBeDefined();
    expect(run(14, { ...busy, web: {} }, 20).hog.cpuset).toBeUndefined();
  });

  test("undoes and records a change after which response time rose", () => {
    const { run, serveBefore, store } = swarm();
    serveBefore(5, 20);
    expect(run(5, CROWDED, 20).hog).toBeDefined();
    expect(run(8, CROWDED, 60)).toEqual({});
    expect(store.events.latest(1)).toMatchObject([
      { kind: "undone", message: expect.stringMatching(/p95 of web rose from 20/) },
    ]);
  });

  test("without traces it sets weights but confines nothing, and says so", () => {
    const { run, store } = swarm();
    const limits = run(30, CROWDED);
    expect(limits.web.cpuWeight).toBeGreaterThanOrEqual(100);
    expect(Object.values(limits).flatMap(Object.keys)).not.toEqual(expect.arrayContaining(["cpuset"]));
    expect(store.limits.decision().notes).toEqual([expect.stringContaining("No traces")]);
  });

  test("only recommends by default, yields to fixed limits, and reports on the SLO", () => {
    const { run, store } = swarm({ mode: "recommend", labels: { hog: { cpuset: "0" }, web: { slo: "10ms" } } });
    expect(run(10, CROWDED, 20)).toEqual({});
    const { enforced, limits, notes } = store.limits.decision();
    expect(enforced).toBe(false);
    expect(Object.keys(limits.find(({ service }) => service === "hog").limits)).toEqual(["cpuWeight", "memory"]);
    expect(notes[0]).toContain("misses its SLO of 10 ms");
  });

  test("a broken model means no limits, and one warning", () => {
    const { run, log, store } = swarm({ modelDir: writeFiles(scratchFolder(), { "alphar.json": "{" }) });
    expect(run(20, CROWDED, 20)).toEqual({});
    expect(log.lines).toMatchObject([{ level: "warn" }]);
    expect(store.limits.decision().notes[0]).toContain("cannot decide");
  });
});

test("the guard undoes only on the nodes of what suffered, and pauses longer each time", () => {
  const guard = new Guard({ tolerance: 0.25, interval: 10, cooldown: 30 });
  const wanted = ["n1", "n2"].map((node) => ({ service: "hog", node, limits: { cpuWeight: 50 } }));
  const health = (waiting) => [{ name: "db", nodes: ["n1"], waiting }];
  const pauses = [0, 100, 200].map((now) => {
    guard.propose(wanted, health(0.1), now);
    expect(guard.judge(health(0.5), now - 1, now)).toBeUndefined();
    expect([...guard.judge(health(0.5), now, now).nodes]).toEqual(["n1"]);
    expect(guard.propose(wanted, health(0.1), now + 1).size).toBe(0);
    return [10, 20, 30, 40].find((later) => guard.pausedNodes(now + later).size === 0);
  });
  expect(guard.limits).toEqual([wanted[1]]);
  expect(pauses).toEqual([20, 30, 30]);
});

test("the guard waits for a backlog to drain, but not for ever", () => {
  const health = (count, p95) => [{ name: "shop", nodes: ["n1"], response: { count, mean: p95 / 2, p95 } }];
  const verdicts = (...looks) => {
    const guard = new Guard({ tolerance: 0.25, interval: 10, cooldown: 30 });
    guard.propose([{ service: "hog", node: "n1", limits: { cpuWeight: 50 } }], health(100, 1000), 0);
    return looks.map((look) => (guard.judge(look, 0, 0) ? "undone" : guard.isTrying ? "open" : "kept"));
  };
  expect(verdicts(health(200, 4000), health(140, 50))).toEqual(["open", "kept"]);
  expect(verdicts(...Array(5).fill(health(200, 4000)))).toEqual(["open", "open", "open", "open", "undone"]);
});

test("services are grouped by trace, then by flow and stack", () => {
  const traced = { name: "shop", apis: [{ service: "web" }], functions: [], edges: [], calls: [] };
  const names = ["web", "db", "blog_a", "blog_b", "proxy", "cache", "lone"];
  const governed = names.map((name) => ({ name, stack: /^(\w+)_/.exec(name)?.[1] }));
  const flows = [
    { from: "web", to: "db", bytesPerSecond: 9000 },
    { from: "proxy", to: "cache", bytesPerSecond: 9000 },
  ];
  const applications = groupApplications(governed, [traced], flows);
  expect(applications.map(servicesOf)).toEqual([["web", "db"], ["blog_a", "blog_b"], ["proxy", "cache"], ["lone"]]);
  expect(applications[2]).toMatchObject({ source: "flows", edges: [{ api: "proxy", function: "cache" }] });
});
