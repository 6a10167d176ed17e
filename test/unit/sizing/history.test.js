import { expect, test } from "vitest";
import { DAY, HOUR, MINUTE, SECOND } from "../../../src/base/units.js";
import { sizableServices } from "../../../src/control/sizing.js";
import { readServiceUse } from "../../../src/store/service-use.js";
import { Store } from "../../../src/store/store.js";
import { readStartPeaks } from "../../../src/store/task-starts.js";
import { reportOf } from "../../support/reports.js";

const START = 1000 * DAY;
const RETENTION = { samples: MINUTE, rollups: 14 * DAY, history: 90 * DAY };

/** Twenty minutes of samples. `taskAt(index)` gives the task's figures. */
function storeOf(taskAt) {
  const store = Store.inMemory();
  for (let index = 1; index <= 120; index++) {
    const at = START + index * 10 * SECOND;
    store.addReport(reportOf({ at, tasks: [taskAt(index)] }), at);
  }
  return store;
}

const summaryOf = (store, to) =>
  readServiceUse(store.database, new Set(["web"]), { from: 0, to })
    .get("web")
    ?.summary(DAY);

test("one sample's peak outlives the samples, and goes with the rollups", () => {
  const store = storeOf((index) => ({
    cpu: index === 50 ? 2 : 0.5,
    memory: 900,
    held: 100,
    peak: index === 7 ? 400 : undefined,
  }));
  const expected = { measured: 20 * MINUTE, meansOnly: 0, memory: { peak: 400, cache: 800 }, cpu: { peak: 2 } };
  expect(summaryOf(store, START + 20 * MINUTE)).toMatchObject({
    ...expected,
    memory: { ...expected.memory, p95: 100 },
  });
  store.tidy(RETENTION, START + HOUR);
  expect(store.database.prepare("SELECT count(*) FROM sample_peaks").pluck().get()).toBe(0);
  expect(summaryOf(store, START + HOUR)).toMatchObject(expected);

  const late = START + 20 * SECOND;
  store.addReport(reportOf({ at: late, sentAt: START + HOUR, tasks: [{ held: 100 }], nodeId: "n1" }), START + HOUR);
  store.tidy(RETENTION, START + HOUR);
  expect(summaryOf(store, START + HOUR).memory.peak).toBe(400);

  store.tidy(RETENTION, START + 15 * DAY);
  expect(store.database.prepare("SELECT count(*) FROM rollup_peaks").pluck().get()).toBe(0);
});

test("in a short history, a start-up peak is the peak but not the usual use", () => {
  const store = storeOf((index) => ({ held: 40, peak: index === 1 ? 300 : undefined, age: 10 * index + 5 }));
  expect(summaryOf(store, START + MINUTE).memory).toMatchObject({ peak: 300, p95: 40 });
});

test("an older agent's working set stands in, and is marked as a mean", () => {
  const store = storeOf((index) => (index > 60 ? { memory: 900, held: 100 } : { memory: 300 }));
  store.tidy(RETENTION, START + HOUR);
  expect(summaryOf(store, START + HOUR)).toMatchObject({
    measured: 20 * MINUTE,
    meansOnly: 10 * MINUTE,
    memory: { peak: 300 },
  });
});

test("a start-up peak is kept while its task runs, and a restarted agent does not spoil it", () => {
  const store = Store.inMemory();
  const tell = (at, start) => {
    const report = reportOf({ at });
    report.samples[0].starts = [{ taskId: "t", service: "web", ...start }];
    store.addReport(report, at);
    store.tidy(RETENTION, at);
  };
  tell(START, { peak: 500, watched: true });
  for (const day of [10, 20]) tell(START + day * DAY, { peak: 9000, watched: false });
  expect(readStartPeaks(store.database, START + 21 * DAY, ["t"]).get("web")).toEqual({ watched: 500 });
  expect(readStartPeaks(store.database, START + 21 * DAY, []).size).toBe(0);
});

test("swarmopt's own jobs are not sized", () => {
  const services = [
    { name: "copy", labels: { "swarmopt.job": "" } },
    { name: "web", labels: {} },
  ];
  expect(sizableServices({ services }).map(({ name }) => name)).toEqual(["web"]);
});
