import { copyFileSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { gunzipSync } from "node:zlib";
import Sqlite from "better-sqlite3";
import { describe, expect, onTestFinished, test } from "vitest";
import { StateFile } from "../../../src/agent/limits/state.js";
import { ALPHAR_MODEL, loadAlphaR } from "../../../src/allocation/model.js";
import { readPlanFile } from "../../../src/cluster/plan-file.js";
import { readSnapshot } from "../../../src/cluster/snapshot-file.js";
import { markOf, ownerSpec } from "../../../src/cluster/specs.js";
import { loadSettings } from "../../../src/config/load.js";
import { readLedger } from "../../../src/control/actions/ledger.js";
import { previousDeploy } from "../../../src/control/actions/previous-spec.js";
import { readTimeline } from "../../../src/control/timeline.js";
import { readApplications } from "../../../src/control/traces/applications.js";
import { toModelFile } from "../../../src/learning/model-file.js";
import { readRlModel, RL_MODEL } from "../../../src/planners/rl/model.js";
import { reportSchema } from "../../../src/protocol/report.js";
import { readLoadHistory } from "../../../src/store/load-history.js";
import { seriesKey } from "../../../src/store/samples.js";
import { Store } from "../../../src/store/store.js";
import { scratch, swarmopt } from "../../support/cli.js";
import { release } from "../../support/releases.js";

const { path, json } = release("0.1.0");
const snapshot = json("snapshot.json");
const settings = () =>
  loadSettings({ configPath: path("config.yaml"), configRequired: true, environment: {}, overrides: [] });

function dataDir() {
  const { folder, write } = scratch();
  write("swarmopt.db", gunzipSync(readFileSync(path("swarmopt.db.gz"))));
  return folder;
}

function rowsIn(database) {
  const tables = database.prepare("SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT LIKE 'sqlite%'");
  const rowsOf = (table) => database.prepare(`SELECT * FROM ${table}`).all();
  return Object.fromEntries(
    tables
      .pluck()
      .all()
      .map((table) => [table, rowsOf(table)]),
  );
}

describe.each(["read", "write"])("its database, opened to %s", (access) => {
  function open() {
    const store = Store.open(dataDir(), access);
    onTestFinished(() => store.close());
    return store;
  }

  test("keeps every row of every table", () => {
    const original = new Sqlite(join(dataDir(), "swarmopt.db"));
    const rows = rowsIn(original);
    original.close();
    expect(Object.values(rows).filter((table) => table.length > 0)).toHaveLength(14);
    const { limit_events: events, ...others } = rows;
    expect(rowsIn(open().database)).toMatchObject({ ...others, events });
  });

  test("gives the load and the traffic that were measured", () => {
    const store = open();
    const nodeIds = new Set(snapshot.nodes.map(({ id }) => id));
    const { tasks, flows } = store.loadWindow({ from: 0, to: Number.MAX_SAFE_INTEGER, percentile: 50, nodeIds });
    // Each worker spun against a limit of a tenth of a core.
    expect([1, 2, 3].map((slot) => tasks.get(seriesKey("shop_worker", slot, "")).cpu)).toEqual(
      Array(3).fill(expect.closeTo(0.1, 1)),
    );
    expect(new Set(flows.map(({ from, to }) => `${from} ${to}`))).toContain("shop_web shop_cart");
    expect(new Set(readLoadHistory(store.database).replicas.map(({ service }) => service))).toEqual(
      new Set(snapshot.services.map(({ name }) => name)),
    );
    expect(new Set(store.nodeFacts().keys())).toEqual(nodeIds);
  });

  test("gives the history that it printed", () => {
    expect(readTimeline(open(), { from: 0, proposed: true })).toMatchObject(json("history.json"));
  });

  test("gives the stored plan, the learned limits and the received spans", () => {
    const store = open();
    const [plan, { from, to, applications }] = [json("plan.json"), json("traces.json")];
    expect(store.plans.find(plan.id)).toMatchObject({ plan, author: "plan", status: "applied" });
    expect(store.limits.decision()).toMatchObject({ enforced: true, limits: [{ service: "shop_cart" }] });
    const source = { store, settings: settings(), services: snapshot.services };
    expect(readApplications(source, { from, to })).toMatchObject({ applications });
    expect(applications[0].response).toEqual({ count: 10, mean: 100, p95: 100 });
  });
});

test("its imported traces are shown as it showed them", () => {
  const flags = ["--snapshot", path("snapshot.json"), "--data-dir", dataDir(), "--format", "json"];
  expect(JSON.parse(swarmopt(["traces", "--imported", ...flags]).stdout)).toMatchObject(json("traces-imported.json"));
});

test("its config", () => {
  expect(settings()).toMatchObject({
    dataDir: path("data"),
    daemon: { mode: "recommend", schedule: "*/5 * * * * *" },
    plan: { planner: "aco", iterations: 3, minGain: 0, maxMoves: 1 },
    move: { settle: 0 },
    load: { minHistory: 3000 },
    agent: { interval: 1000 },
    limits: { mode: "enforce", interval: 2000 },
    spans: { wait: 1000, names: { cart: "shop_cart" } },
    services: [{ name: "shop_db", cpuWeight: "500" }],
    nodes: [{ name: "node3", price: 4 }],
  });
});

test("its snapshot", () => expect(readSnapshot(path("snapshot.json"))).toMatchObject(snapshot));

test("its plan", () => {
  const { swarmId, createdAt, moves, allowRestart } = json("plan.json");
  expect(moves).toMatchObject([{ service: "shop_worker", method: "overlap" }]);
  expect(readPlanFile(path("plan.json"))).toMatchObject({ swarmId, createdAt, moves, allowRestart });
});

test("its planner's model, weight for weight", () => {
  const rl = readRlModel(path("models/rl.json"));
  expect(toModelFile(RL_MODEL, rl.parameters, rl.training)).toEqual(json("models/rl.json"));
});

test("its AlphaR model keeps every weight whose input and output remain", () => {
  const { parameters, isMigrated } = loadAlphaR(path("models"));
  const [stored, opened] = [json("models/alphar.json").tensors, toModelFile(ALPHAR_MODEL, parameters, {}).tensors];
  const changed = Object.keys(ALPHAR_MODEL.migrations[1]);
  const others = (tensors) => Object.entries(tensors).filter(([name]) => !changed.includes(name));
  expect([isMigrated, others(opened)]).toEqual([true, others(stored)]);
  const at = ({ cols, values }, row, col) => Buffer.from(values, "base64").readFloatLE(4 * (row * cols + col));
  // The waiting time was a vertex's fourth input and is its third, and CPU was the first of three outputs.
  expect(at(opened["vertex.weights"], 2, 7)).toBe(at(stored["vertex.weights"], 3, 7));
  expect(at(opened["vertex.weights"], 20, 7)).toBe(0);
  expect(at(opened["service.2.weights"], 5, 0)).toBe(at(stored["service.2.weights"], 5, 0));
});

test("its agent's limits file", () => {
  const { folder } = scratch();
  copyFileSync(path("limits.json"), join(folder, "limits-node2.json"));
  const state = new StateFile(folder, "node2").read();
  expect(state).toMatchObject(json("limits.json"));
  expect(state.saved.orders.services).toMatchObject([{ service: "shop_db", fixed: { cpuset: "0", cpuWeight: 500 } }]);
});

test("its agent's report", () => {
  const sent = json("report.json");
  const report = reportSchema.parse(sent);
  expect(report).toMatchObject(sent);
  const store = Store.inMemory();
  store.addReport(report, sent.sentAt);
  expect(store.nodeFacts().get(sent.nodeId)).toMatchObject({ host: sent.host, containers: sent.containers });
});

describe("its records in Swarm's store", () => {
  const { configs, service } = json("swarm.json");
  const stateOf = (name) => JSON.parse(configs.find(({ Name }) => Name === name).Labels["swarmopt.state"]);
  const records = configs.map(({ Name, Labels, Data }) => ({ name: Name, labels: Labels, data: atob(Data) }));
  const swarm = { records: async (prefix) => records.filter(({ name }) => name.startsWith(prefix)) };

  test("give the open move, its holder, the past move and the pause", async () => {
    const ledger = await readLedger(swarm);
    const { moves, services } = stateOf("swarmopt-history");
    expect(ledger).toMatchObject({ ...stateOf("swarmopt-lease"), ...stateOf("swarmopt-pause"), moves });
    expect([...ledger.notes.values()]).toMatchObject(services);
    expect(ledger).toMatchObject({
      journal: { service: "shop_api", method: "overlap" },
      moves: [{ service: "shop_worker", ok: true }],
      pause: { reason: "database upgrade" },
    });
  });

  test("give the owner's spec, and the deploy before it", async () => {
    expect(markOf(service.Spec).move).toBe(stateOf("swarmopt-lease").journal.id);
    expect(ownerSpec(service.Spec)).toEqual(service.PreviousSpec);
    const previous = await previousDeploy(swarm, { id: service.ID, spec: service.Spec });
    expect(previous.TaskTemplate.ContainerSpec.Env).toEqual(["BUILD=1"]);
  });
});
