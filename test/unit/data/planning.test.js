import { expect, test } from "vitest";
import { judge } from "../../../src/cluster/gate.js";
import { moveMethod, pinsOf } from "../../../src/cluster/pins.js";
import { Draft } from "../../../src/planners/model/draft.js";
import { Problem } from "../../../src/planners/model/problem.js";
import { proposeNow } from "../../../src/planners/propose-now.js";
import { dataWindowBlocker } from "../../../src/policy/safety.js";
import { cluster, GIB, moveOf, settingsWith } from "../../support/snapshots.js";

const OPTIONS = settingsWith({ plan: { minGain: 0.005, iterations: 5 } }).plan;

const database = (name, more) => ({
  on: [1],
  cpu: 1.7,
  updateOrder: "stop-first",
  mounts: [{ source: name }],
  labels: { "swarmopt.move": "with-data" },
  keptOn: "n1",
  constraints: ["node.id == n1"],
  ...more,
});
const reasonsOf = (more) => {
  const { services, tasks } = cluster({ services: { db: database("db", more) } });
  return pinsOf(services[0], tasks.length).map(({ reason }) => reason);
};

test("a kept service that consents passes the gate, and one that does not stays tied", () => {
  const snapshot = cluster({ services: { db: database("db"), other: database("other", { labels: {} }) } });
  expect(judge(snapshot, [moveOf(snapshot, "db.1", 2)])).toEqual([]);
  expect(moveMethod(snapshot.services[0], 1)).toBe("with-data");
  expect(judge(snapshot, [moveOf(snapshot, "other.1", 2)])).toMatchObject([
    { remedy: "swarmopt set other move=with-data" },
  ]);
});

test.each([
  [{ updateOrder: "start-first" }, /start-first/],
  [{ on: [1, 2] }, /single replica/],
  [{ mounts: [{ source: "db" }, { target: "/tmp" }] }, /anonymous/],
  [{ mounts: [{ source: "db" }, { type: "bind", source: "/srv" }] }, /writable bind/],
  [{ mounts: [{ source: "db{{.Task.Slot}}" }] }, /local volume/],
  [{ mounts: [], image: "postgres" }, /postgres/],
])("consent does not free %j", (more, reason) => {
  expect(reasonsOf(more)).toEqual([expect.stringMatching(reason)]);
});

test("a declared bind mount moves, however its path is spelled", () => {
  const labels = { "swarmopt.move": "With-Data", "swarmopt.move-binds": "/srv//db/" };
  expect(reasonsOf({ labels, mounts: [{ type: "bind", source: "/srv/db" }] })).toEqual([]);
});

test("data goes to no other CPU architecture, though the image would run there", () => {
  const platforms = ["x86_64", "aarch64"].map((architecture) => ({ os: "linux", architecture }));
  const snapshot = cluster({
    nodes: platforms.map((platform) => ({ platform })),
    services: { db: database("db", { platforms }) },
  });
  expect(judge(snapshot, [moveOf(snapshot, "db.1", 2)])).toMatchObject([{ code: "platform" }]);
  expect(new Problem(snapshot).movable).toHaveLength(0);
});

test("a move costs more the more data it takes, and data of unknown size is not free", () => {
  const costOf = (dataBytes) => {
    const snapshot = cluster({ services: { db: database("db", { dataBytes }), web: { on: [1], cpu: 1.7 } } });
    const draft = new Draft(new Problem(snapshot), OPTIONS);
    const foreseen = draft.change(0, 1);
    draft.attempt(0, 1);
    expect(draft.total - draft.startCost).toBeCloseTo(foreseen, 9);
    expect(draft.objective.cost.measure()).toBeCloseTo(draft.cost, 9);
    return foreseen;
  };
  const costs = [0, GIB, undefined, 100 * GIB].map(costOf);
  expect(costs).toEqual([...new Set(costs)].sort((a, b) => a - b));
});

test.each([
  [{ small: GIB, large: 50 * GIB }, ["small"]],
  [{ small: 5000 * GIB, large: 9000 * GIB }, []],
])("of two equal loads with the data %j, a plan moves %j", (sizes, moved) => {
  const services = Object.fromEntries(
    Object.entries(sizes).map(([name, dataBytes]) => [name, database(name, { dataBytes })]),
  );
  const snapshot = cluster({ nodes: [{}, {}], services });
  const { moves } = proposeNow(snapshot, OPTIONS);
  expect(moves.map(({ task }) => task.split(".")[0])).toEqual(moved);
});

test.each([
  [{}, "set data.windows"],
  [{ safety: { windows: "02:00-05:00" } }, undefined],
  [{ data: { windows: "02:00-05:00" } }, undefined],
  [{ safety: { windows: "02:00-05:00" }, data: { windows: "Sun" } }, "wait for Sun"],
])("unattended at three on a Monday with %j, the remedy is %s", (settings, remedy) => {
  expect(dataWindowBlocker(settingsWith(settings), new Date(2027, 0, 4, 3).getTime())?.remedy).toBe(remedy);
});
