import { expect, onTestFinished, test } from "vitest";
import { DAY, HOUR, MINUTE } from "../../../src/base/units.js";
import { noteNodeStates } from "../../../src/store/node-states.js";
import { Store } from "../../../src/store/store.js";
import { TraceStore } from "../../../src/store/traces.js";
import { Tally } from "../../../src/traces/tally.js";
import { EXAMPLE } from "../../support/cli.js";
import { scratchFolder } from "../../support/fake-host.js";
import { reportOf } from "../../support/reports.js";
import { stageDaemon } from "../../support/staged-daemon.js";

const RETENTION = { samples: HOUR, rollups: DAY, history: DAY };
const TABLES = "samples flows rollups series nodes plans moves outcomes events node_states span_tallies";

function open(dataDir) {
  const store = Store.open(dataDir, "write");
  onTestFinished(() => store.close());
  return store;
}

/** A row in each table, of a node and a service that are long gone. It gives the tables that still have theirs. */
function fillWithOldRows({ database, ...store }, addReport) {
  const at = Date.now() - 200 * DAY;
  const report = reportOf({ nodeId: "gone", at, tasks: [{ service: "gone" }] });
  report.samples[0].flows = [{ service: "gone", peer: "gone", bytes: 1 }];
  addReport(report, at);
  database.exec(`INSERT INTO rollups SELECT * FROM samples; INSERT INTO plans VALUES (1, ${at}, 'plan', 'applied', '{}');
    INSERT INTO outcomes VALUES (1, ${at}, 0, 1)`);
  store.plans.recordMove({
    planId: 1,
    at,
    service: "gone",
    from: "a",
    to: "b",
    ok: true,
    message: "",
    milliseconds: 1,
  });
  store.events.add({ at, topic: "limits", kind: "reset", message: "" });
  noteNodeStates(database, [{ id: "gone", state: "ready" }], at);
  new TraceStore(database).addSeconds(new Map([[at, new Tally()]]));
  const firstRow = (table) => JSON.stringify(database.prepare(`SELECT * FROM ${table} WHERE rowid = 1`).get());
  const rows = TABLES.split(" ").map((table) => [table, firstRow(table)]);
  return () => rows.flatMap(([table, row]) => (firstRow(table) === row ? table : []));
}

function oldRowsIn(dataDir) {
  const store = open(dataDir);
  return fillWithOldRows(store, store.addReport.bind(store));
}

test.each([[["plan", "--snapshot", EXAMPLE]], [["plan"]], [["rebalance"]], [["limits", "reset", "--yes"]]])(
  "without a daemon, %j prunes every table",
  async (command) => {
    const stage = await stageDaemon({ agent: { interval: "200ms" } });
    const left = oldRowsIn(stage.dataDir);
    expect(left().join(" ")).toBe(TABLES);
    await stage.run(...command);
    expect(left()).toEqual([]);
  },
);

test("a dry run prunes nothing, and nor does a command beside a daemon, whose settings may keep more", async () => {
  const stage = await stageDaemon({
    retention: { rollups: "300d", history: "300d" },
    daemon: { schedule: "0 0 1 1 *" },
  });
  const left = oldRowsIn(stage.dataDir);
  await stage.run("plan", "--snapshot", EXAMPLE, "--dry-run");
  expect(left().join(" ")).toBe(TABLES);
  await stage.start();
  stage.configure({});
  expect((await stage.run("plan", "--snapshot", EXAMPLE)).code).toBe(0);
  expect(left()).toEqual(expect.arrayContaining(["rollups", "plans", "moves"]));
});

test("history goes on expiring after the agents have stopped for good", () => {
  const store = open(scratchFolder());
  const start = Date.now() - 100 * DAY;
  for (let at = start; at < start + 2 * HOUR; at += 5 * MINUTE) store.addReport(reportOf({ at }), at);
  for (let day = 1; day <= 10; day++) {
    store.plans.save({ createdAt: new Date(start + day * DAY).toISOString() }, "plan");
    store.tidy(RETENTION, start + day * DAY);
  }
  const count = (table) => store.database.prepare(`SELECT count(*) FROM ${table}`).pluck().get();
  expect([count("rollups"), count("plans")]).toEqual([0, 1]);
});

test("a writer does not use a series that another process has pruned", () => {
  const folder = scratchFolder();
  const [writer, other, now] = [open(folder), open(folder), Date.now()];
  const add = (at) => writer.addReport(reportOf({ at, tasks: [{}] }), at);
  add(now - 10 * DAY);
  other.tidy(RETENTION, now);
  const series = other.database.prepare("SELECT count(*) FROM series").pluck();
  expect(series.get()).toBe(0);
  add(now);
  expect(series.get()).toBe(1);
});
