import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { DAY, HOUR, MINUTE } from "../../../src/base/units.js";
import { Intake } from "../../../src/control/intake.js";
import { trafficOf } from "../../../src/control/observing/traffic.js";
import { readLoadHistory } from "../../../src/store/load-history.js";
import { unpack } from "../../../src/store/packing.js";
import { readReplicaMeans } from "../../../src/store/replica-means.js";
import { seriesKey } from "../../../src/store/samples.js";
import { Store } from "../../../src/store/store.js";
import { readUptime } from "../../../src/store/uptime.js";
import { scratch } from "../../support/cli.js";
import { reportOf } from "../../support/reports.js";

const START = Date.UTC(2027, 0, 1);
const WEB = seriesKey("web", 1, "");
const windowOf = (store, to = START + HOUR) =>
  store.loadWindow({ from: START - 1, to, percentile: 90, nodeIds: new Set(["n1", "n2"]) });
const count = (store, table) => store.database.prepare(`SELECT count(*) FROM ${table}`).pluck().get();

function add(store, step, fields) {
  const at = START + step * 10_000;
  store.addReport(reportOf({ at, ...fields }), at);
}

test("load is a percentile, so one spike does not decide", () => {
  const store = Store.inMemory();
  for (let step = 1; step <= 20; step++) {
    const cpu = step === 20 ? 3 : 0.5;
    add(store, step, { node: { cpu: cpu + 0.25, memory: 1000 }, tasks: [{ cpu, memory: 400 }] });
  }
  const { tasks, outside } = windowOf(store);
  expect(tasks.get(WEB)).toMatchObject({ cpu: 0.5, memory: 400, samples: 20, seconds: 200 });
  expect(outside.get("n1")).toMatchObject({ cpu: 0.25, memory: 600 });
});

test("history follows the slot to its next task and node, and a global task's stays with its node", () => {
  const store = Store.inMemory();
  add(store, 1, {
    tasks: [
      { taskId: "old", cpu: 2 },
      { service: "g", slot: 0, cpu: 1 },
    ],
  });
  add(store, 2, { nodeId: "n2", tasks: [{ taskId: "new" }, { service: "g", slot: 0, cpu: 3 }] });
  const { tasks } = windowOf(store);
  expect(tasks.get(WEB)).toMatchObject({ cpu: 2, samples: 2 });
  expect(["n1", "n2"].map((node) => tasks.get(seriesKey("g", undefined, node)).cpu)).toEqual([1, 3]);
});

test("a wrong agent clock does not matter, and a resent sample counts once", () => {
  const store = Store.inMemory();
  const report = reportOf({ at: 5000, sentAt: 7000, tasks: [{}] });
  store.addReport(report, START + MINUTE);
  store.addReport({ ...report, sentAt: 9000 }, START + MINUTE + 2345);
  expect(windowOf(store).tasks.get(WEB)).toMatchObject({ samples: 1, lastAt: START + MINUTE - 2000 });
});

test("a name that looks like SQL stays text", () => {
  const store = Store.inMemory();
  const service = "x'); DROP TABLE samples; --";
  add(store, 1, { tasks: [{ service, cpu: 1 }] });
  expect(windowOf(store).tasks.get(seriesKey(service, 1, "")).cpu).toBe(1);
});

test("samples roll up into five-minute means, and each expires in its turn", () => {
  const store = Store.inMemory();
  const retention = { samples: HOUR, rollups: DAY, history: DAY };
  for (let step = 1; step <= 40; step++) add(store, step, { tasks: [{ cpu: step % 2 }] });
  store.tidy(retention, START + 7 * MINUTE);
  const [rollup, ...later] = store.database.prepare("SELECT * FROM rollups").all();
  expect([rollup.at, rollup.seconds, later]).toEqual([START + 5 * MINUTE, 300, []]);
  expect([...unpack(rollup.tasks).values()][0].cpu).toBeCloseTo(0.5);

  store.tidy(retention, START + 2 * HOUR);
  expect(["samples", "rollups", "series"].map((table) => count(store, table))).toEqual([0, 2, 1]);
  store.tidy(retention, START + 2 * DAY);
  expect(["rollups", "series", "nodes"].map((table) => count(store, table))).toEqual([0, 0, 0]);
});

test("a reader sees committed data while a writer is in the middle of more", () => {
  const { folder } = scratch();
  const writer = Store.open(folder, "write");
  add(writer, 1, { tasks: [{}] });
  writer.database.exec("BEGIN IMMEDIATE");
  add(writer, 2, { tasks: [{}] });
  const reader = Store.open(folder, "read");
  expect(windowOf(reader).tasks.get(WEB).samples).toBe(1);
  writer.database.exec("COMMIT");
  expect(windowOf(reader).tasks.get(WEB).samples).toBe(2);
  for (const store of [reader, writer]) store.close();
});

test("reading leaves the folder as it was", async () => {
  const { folder } = scratch();
  const contents = () => readdirSync(folder).map((name) => [name, readFileSync(join(folder, name), "base64")]);
  await Store.using(folder, "read", windowOf);
  expect(contents()).toEqual([]);
  await Store.using(folder, "write", (store) => add(store, 1, { tasks: [{}] }));
  const before = contents();
  expect((await Store.using(folder, "read", windowOf)).tasks.size).toBe(1);
  expect(contents()).toEqual(before);
});

test.each(["read", "write"])("a damaged or newer database is refused, to %s", async (access) => {
  const damaged = scratch();
  damaged.write("swarmopt.db", "not a database, though long enough to be taken for one");
  await expect(Store.using(damaged.folder, access, windowOf)).rejects.toThrow(/is damaged/);
  const { folder } = scratch();
  await Store.using(folder, "write", (store) => store.database.pragma("user_version = 999"));
  await expect(Store.using(folder, access, windowOf)).rejects.toThrow(/newer swarmopt/);
});

test("rollups give a load trace, and each node's uptime", () => {
  const store = Store.inMemory();
  for (const period of [0, 1, 2, 3]) {
    const busy = { node: { cpu: 3, memory: 0 }, tasks: [{ cpu: period }] };
    add(store, 30 * period + 1, { nodeId: "n1", ...(period < 3 && busy) });
    if (period !== 1) add(store, 30 * period + 1, { nodeId: "n2", ...(period === 3 && busy) });
  }
  store.tidy({ samples: DAY, rollups: DAY, history: DAY }, START + HOUR);
  const { nodes, replicas } = readLoadHistory(store.database);
  expect(replicas.map(({ service, cpu, nodes: hosts }) => [service, [...cpu], [...hosts]])).toEqual([
    ["web", [0, 1, 2, 3], [0, 0, 0, 1]],
  ]);
  expect([...nodes[0].outside.cpu]).toEqual([3, 2, 1, 0]);
  expect(Object.fromEntries(readUptime(store.database, 0))).toEqual({ n1: 1, n2: 0.75 });
});

test("a replica's means add up its shares on two nodes, and a damaged row costs no other", () => {
  const store = Store.inMemory();
  add(store, 1, {
    tasks: [
      { cpu: 1, memory: 100 },
      { service: "unasked", cpu: 9 },
    ],
  });
  add(store, 61, { nodeId: "n0", tasks: [{ service: "damaged" }] });
  add(store, 61, { tasks: [{ cpu: 2, memory: 200 }] });
  add(store, 62, { tasks: [] });
  add(store, 62, { nodeId: "n2", tasks: [{ cpu: 4, memory: 400 }] });
  add(store, 91, { tasks: [] });
  store.tidy({ samples: HOUR, rollups: DAY, history: DAY }, START + 20 * MINUTE);
  store.database.exec("UPDATE rollups SET tasks = substr(tasks, 2) WHERE node_id = 'n0'");
  const meansAfter = (from) =>
    [...readReplicaMeans(store.database, new Set([WEB]), { from, to: START + HOUR })].map(([key, { cpu, memory }]) => [
      key,
      [...cpu],
      [...memory],
    ]);
  expect(meansAfter(START)).toEqual([[WEB, [1, 5, 0], [100, 500, 0]]]);
  expect(meansAfter(START + 5 * MINUTE)).toEqual([[WEB, [5, 0], [500, 0]]]);
  expect(meansAfter(START + HOUR)).toEqual([[WEB, [], []]]);
});

test("a flow's peer is named as it arrives, or else by the swarm's addresses", () => {
  const store = Store.inMemory();
  const intake = new Intake(store, () => []);
  const at = Date.now();
  intake.take(
    reportOf({ nodeId: "n2", at, containers: [{ taskId: "t", service: "db", mounts: [], addresses: ["net/task"] }] }),
  );
  const report = reportOf({ at });
  report.samples[0].flows = ["net/task", "net/vip", "net/stranger"].map((peer) => ({
    service: "web",
    peer,
    bytes: 500,
  }));
  intake.take(report);
  const { flows } = store.loadWindow({ from: 0, to: Infinity, percentile: 90, nodeIds: new Set(["n1"]) });
  const services = [{ name: "web" }, { name: "db", addresses: ["net/vip"] }];
  expect(trafficOf(flows, { services }, [])).toEqual([{ from: "web", to: "db", bytesPerSecond: 100 }]);
});
