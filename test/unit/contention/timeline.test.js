import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { alertOf } from "../../../src/control/notify/alerts.js";
import { eventsOf, readTimeline } from "../../../src/control/timeline.js";
import { ContentionRecorder } from "../../../src/control/watch/contention.js";
import { pruneWithoutDaemon } from "../../../src/control/retention.js";
import { Store } from "../../../src/store/store.js";
import { settingsWith } from "../../support/snapshots.js";
import { addSample, CPU_HOG, swarmOf } from "../../support/waits.js";

const CALM = { tasks: { web: { cpu: 0.2 } }, busy: { cpu: 0.2 } };
const settings = settingsWith();
let store, observe;

beforeEach(() => {
  vi.useFakeTimers({ toFake: ["Date"], now: Date.parse("2027-01-04T03:00:00Z") });
  store = Store.inMemory();
  observe = vi.fn(async () => ({ snapshot: swarmOf(Object.keys(CPU_HOG.tasks)) }));
});
afterEach(() => void vi.useRealTimers());

/** Each call is a new daemon, which must go on where the last one stopped. */
async function pass(seconds, sample) {
  const recorder = new ContentionRecorder({ store, settings, observer: { observe } });
  for (let left = seconds; left > 0; left -= 10) {
    vi.setSystemTime(Date.now() + 10_000);
    addSample(store, sample);
    await recorder.look();
  }
}

const alerts = () => store.events.after(0, 100).map(alertOf);
const rowsOfWaits = () => store.database.prepare("SELECT count(*) FROM waits").pluck().get();

test("a slowdown is told once with its cure, and so is its end", async () => {
  await pass(60, CPU_HOG);
  await pass(600, CPU_HOG);
  await pass(180, CALM);
  expect(alerts()).toMatchObject([
    { key: "neighbour:web", state: "began", command: "swarmopt set web limits=auto" },
    { key: "neighbour:web", state: "ended" },
  ]);
  const timeline = readTimeline(store, { from: 0 });
  expect(timeline.swarm[0]).toMatchObject({ subject: "web", services: ["batch"] });
  expect(eventsOf(timeline)[0].detail).toMatch(/^web on n1 is slowed by batch: .* Run: swarmopt set web limits=auto$/);
});

test("a service at its own limit has a topic of its own", async () => {
  await pass(60, { tasks: { web: { cpu: 0.2, throttled: 1, limitsMet: [{ kind: "cpu", value: 0.2 }] } } });
  expect(alerts()).toMatchObject([{ kind: "own-limit", command: "docker service update --limit-cpu 0.4 web" }]);
});

test("a short burst is not told", async () => {
  await pass(20, CPU_HOG);
  await pass(180, CALM);
  expect(alerts()).toEqual([]);
});

test("a hog that comes every five minutes soon counts as one long slowdown", async () => {
  for (let turn = 0; turn < 12; turn++) {
    await pass(60, CPU_HOG);
    await pass(240, CALM);
  }
  expect(alerts().map(({ state }) => state)).toEqual(["began", "ended", "began"]);
});

test("a calm swarm is not observed and stores nothing, and old waits are deleted", async () => {
  await pass(60, CALM);
  expect([observe.mock.calls.length, rowsOfWaits()]).toEqual([0, 0]);
  await pass(300, CPU_HOG);
  await pruneWithoutDaemon(store, settings);
  expect(rowsOfWaits()).toBe(8);
});
