import { expect, test, vi } from "vitest";
import { sum } from "../../../src/base/collections.js";
import { DockerSwarm } from "../../../src/docker/swarm.js";
import { DemoEngine } from "../../../src/simulation/demo/engine.js";
import { inventWorld } from "../../../src/simulation/demo/world.js";
import { seriesKey } from "../../../src/store/samples.js";
import { Store } from "../../../src/store/store.js";
import { reportOf } from "../../support/reports.js";

test("a window too large to read whole still shows periodic peaks, its true length, its freshness and its traffic", () => {
  const [store, steps] = [Store.inMemory(), 720];
  const flows = [{ service: "web", peer: "db", bytes: 500 }];
  for (let step = 1; step <= steps; step++) {
    // Each of these is busy for one sample in every minute.
    const spiky = [0, 1, 2, 3, 4, 5].map((phase) => ({ slot: phase + 1, cpu: step % 6 === phase ? 2 : 0 }));
    const newcomer = step > steps - 2 ? [{ service: "new" }] : [];
    const report = reportOf({ at: step * 10_000, tasks: [...spiky, ...newcomer] });
    report.samples[0].flows = flows;
    store.addReport(report, step * 10_000);
  }
  // A node outside the query makes the tables large.
  store.database.exec(`
    INSERT INTO samples SELECT at, 'big', 10, 0, 0, zeroblob(120000) FROM samples;
    INSERT INTO flows SELECT at, 'big', hex(zeroblob(20000)) FROM flows`);

  const window = store.loadWindow({ from: 0, to: steps * 10_000, percentile: 90, nodeIds: new Set(["n1"]) });
  for (let slot = 1; slot <= 6; slot++) {
    const { samples, ...measured } = window.tasks.get(seriesKey("web", slot, ""));
    expect(samples).toBeLessThan(steps / 2);
    expect(measured).toMatchObject({ cpu: 2, lastAt: steps * 10_000, seconds: expect.closeTo(7200, -2) });
  }
  expect(window.tasks.get(seriesKey("new", 1, "")).seconds).toBe(20);
  expect(window.flows).toEqual([{ from: "web", to: "db", bytesPerSecond: expect.closeTo(50, 0) }]);
});

test("a large swarm's tasks are read in parts, also when a service goes meanwhile", async () => {
  const world = inventWorld(300, 1);
  const engine = new DemoEngine(world);
  const gone = world.services[250];
  const find = engine.find.bind(engine);
  const calls = vi.spyOn(engine, "find");
  calls.mockImplementation(async (path, query) =>
    query?.filters?.service?.includes(gone.name) ? undefined : find(path, query),
  );
  const { tasks } = await new DockerSwarm(engine).read();
  expect(new Set(tasks.map(({ id }) => id)).size).toBe(
    sum(world.services.map((each) => each.replicas)) - gone.replicas,
  );
  expect(calls.mock.calls.filter(([path, query]) => path === "/tasks" && !query)).toEqual([]);
});
