import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { judge } from "../../../src/cluster/gate.js";
import { planEvacuation, withNodeLeaving } from "../../../src/planners/explain/evacuation.js";
import { explainService } from "../../../src/planners/explain/service.js";
import { exposures } from "../../../src/planners/explain/survival.js";
import { anyCluster } from "../../support/clusters.js";
import { cluster, settingsWith } from "../../support/snapshots.js";

const mounts = [{ source: "data" }];

describe("emptying a node", () => {
  test("the others take more than their usual share, and what stays is named with the reason", () => {
    const services = {
      web: { on: [1, 2, 3] },
      db: { on: [1], mounts, labels: { "swarmopt.enable": "false" } },
      tied: { on: [1], constraints: ["node.id == n1"] },
      huge: { on: [1], cpu: 3.5 },
      logs: { on: [1, 2, 3], mode: "global" },
    };
    const { moves, remaining } = planEvacuation(cluster({ services }), "n1", settingsWith().plan);
    expect(moves).toMatchObject([{ service: "web", from: "n1" }]);
    expect(remaining.map(({ service, reason }) => `${service}: ${reason}`).sort()).toEqual([
      expect.stringMatching(/^db: opted out/),
      expect.stringMatching(/^huge: will not fit: n2 would be hot/),
      "logs: global service",
      expect.stringMatching(/^tied: will not fit: n2 fails node.id == n1/),
    ]);
  });

  test("every task is moved legally or accounted for", () => {
    fc.assert(
      fc.property(anyCluster, (snapshot) => {
        const { id } = snapshot.nodes[0];
        const { moves, remaining } = planEvacuation(snapshot, id, settingsWith().plan);
        expect(judge(withNodeLeaving(snapshot, id), moves)).toEqual([]);
        const accounted = remaining.reduce((total, { replicas }) => total + replicas, moves.length);
        expect(accounted).toBe(snapshot.tasks.filter((task) => task.node === id).length);
      }),
      { seed: 1 },
    );
  });
});

test("an explanation gives every pin, and tells Swarm's rules from swarmopt's", () => {
  const snapshot = cluster({
    nodes: [{}, { role: "manager" }, { labels: { "swarmopt.enable": "false" } }, {}],
    services: {
      db: { on: [1], image: "mysql", mounts, updateOrder: "stop-first", constraints: ["node.role == worker"] },
    },
  });
  const { pins, nodes } = explainService(snapshot, "db");
  expect(pins.map((pin) => pin.code)).toEqual(["data", "stateful", "lone"]);
  expect(nodes.map(({ canRun, refusals }) => [canRun, ...refusals.map(({ code }) => code)])).toEqual([
    [true],
    [false, "constraint"],
    [true, "closed"],
    [true],
  ]);
});

test("services that would not survive a node or a zone", () => {
  const nodes = ["a", "a", "b"].map((zone) => ({ labels: { zone } }));
  const services = {
    spread: { on: [1, 3] },
    zoned: { on: [1, 2] },
    db: { on: [3], mounts },
    tied: { on: [1], constraints: ["node.labels.zone == a"] },
  };
  expect(
    exposures(cluster({ nodes, services }))
      .map(({ service, place, harm }) => `${service} ${place} ${harm}`)
      .sort(),
  ).toEqual(["db n3 data", "tied n1 gap", "tied zone=a stranded", "zoned zone=a gap"]);
});
