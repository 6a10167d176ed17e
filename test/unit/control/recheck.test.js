import { expect, test } from "vitest";
import { withMoves } from "../../../src/cluster/placement.js";
import { recheck, withCpuOf } from "../../../src/control/recheck.js";
import { cluster, moveOf } from "../../support/snapshots.js";

const renamed = (snapshot) => ({
  ...snapshot,
  tasks: snapshot.tasks.map((task) => ({ ...task, id: `new-${task.id}` })),
});

test("a swap off a hot node stays legal halfway, though tasks have new ids", () => {
  const start = cluster({
    services: { stay: { on: [1], cpu: 3 }, big: { on: [1], cpu: 0.9 }, small: { on: [2], cpu: 0.6 } },
  });
  const [first, second] = [moveOf(start, "big.1", 2), moveOf(start, "small.1", 1)];
  const halfway = renamed(withMoves(start, [first]));
  expect(recheck(halfway, [first], [second])).toMatchObject({ method: "overlap" });
  expect(recheck(halfway, [], [second]).fault).toMatch(/n1 would be hot/);
});

test("a fault in a later move stops the next one", () => {
  const snapshot = cluster({ nodes: [{}, {}, { availability: "drain" }], services: { web: { on: [1, 1, 1, 1] } } });
  const moves = [moveOf(snapshot, "web.1", 2), moveOf(snapshot, "web.2", 3)];
  expect(recheck(snapshot, [], moves).fault).toBe("web cannot move from n1 to n3: n3 is drained");
});

test("a replica that has gone, or would now be down, is not moved", () => {
  const snapshot = cluster({ services: { web: { on: [1], labels: { "swarmopt.move": "restart" } } } });
  const move = moveOf(snapshot, "web.1", 2);
  expect(recheck(snapshot, [], [{ ...move, from: "n3" }]).fault).toMatch(/no replica there/);
  expect(recheck(snapshot, [], [{ ...move, method: "overlap" }]).fault).toMatch(/would now move by restart/);
});

test("the CPU that a move burns does not refuse the next, though new memory does", () => {
  const start = cluster({ services: { web: { on: [1, 1, 1, 1, 1], cpu: 0.7 } } });
  const [first, second] = [moveOf(start, "web.1", 2), moveOf(start, "web.2", 2)];
  const halfway = renamed(withMoves(start, [first]));
  const burdened = (outside) => ({
    ...halfway,
    nodes: halfway.nodes.map((node) => (node.id === "n2" ? { ...node, outside } : node)),
    tasks: halfway.tasks.map((task) => (task.node === "n2" ? { ...task, cpu: 3 } : task)),
  });
  const faultOf = (snapshot) => recheck(snapshot, [first], [second]).fault;
  expect(faultOf(burdened({ cpu: 3, memory: 0 }))).toMatch(/n2 would .* CPU/);
  expect(withCpuOf(start, burdened({ cpu: 3, memory: 0 }))).toEqual(halfway);
  expect(faultOf(withCpuOf(start, burdened({ cpu: 0, memory: start.nodes[1].memory })))).toMatch(/n2 would .* memory/);
});
