import { describe, expect, test } from "vitest";
import { ownerSpec } from "../../../src/cluster/specs.js";
import { held, tied } from "../../../src/cluster/tie.js";
import { findingBlockers } from "../../../src/control/actions/move-with-data/findings.js";
import { ruleBlockers } from "../../../src/control/actions/move-with-data/rules.js";
import { newGroups } from "../../../src/control/data/automatic.js";
import { inventoryOf } from "../../../src/control/data/holdings.js";
import { NOTHING_KEPT, withKept, withoutKept, withPassedOver } from "../../../src/control/data/record.js";
import { worstRisks } from "../../../src/control/data/risks.js";
import { Surveys } from "../../../src/control/data/survey.js";
import { tieWork } from "../../../src/control/data/ties.js";
import { cluster, GIB, settingsWith } from "../../support/snapshots.js";

const volume = (source, more) => ({ type: "volume", source, ...more });

function inventory(services, { record = NOTHING_KEPT, nodes } = {}) {
  const snapshot = cluster({
    nodes,
    services: Object.fromEntries(
      Object.entries(services).map(([name, each]) => [name, { updateOrder: "stop-first", ...each }]),
    ),
  });
  const state = {
    nodes: snapshot.nodes,
    services: snapshot.services.map((each) => ({ ...each, id: each.name, replicas: services[each.name].on.length })),
    tasks: snapshot.tasks.map(({ id, service, node }) => ({
      id,
      serviceId: service,
      nodeId: node,
      state: "running",
      desiredState: "running",
    })),
  };
  return inventoryOf(state, record, settingsWith());
}

const guardedOn = (record, ...ids) => ({
  ...record,
  nodes: ids.map((id) => ({ id, revision: record.revision, unguarded: [], at: 0 })),
});
const KEPT = withKept(NOTHING_KEPT, [{ source: "db", node: "n1" }]);
const DB = { on: [1], mounts: [volume("db")] };

test("services that share data, even through a third or by a folder inside another, are one group", () => {
  const { groups } = inventory({
    a: { on: [1], mounts: [volume("x")] },
    b: { on: [1], mounts: [volume("y"), { type: "bind", source: "/srv" }], labels: { "swarmopt.move-binds": "/srv" } },
    c: { on: [], mounts: [volume("x"), volume("y")] },
    d: { on: [1], mounts: [{ type: "bind", source: "/srv/www", readOnly: true }] },
    e: { on: [2], mounts: [volume("z")] },
  });
  expect(
    groups
      .map(
        ({ services, home }) =>
          `${services
            .map(({ name }) => name)
            .sort()
            .join("")} ${home}`,
      )
      .sort(),
  ).toEqual(["abcd n1", "e n2"]);
});

describe("a service is at risk", () => {
  const reasons = (service, options) =>
    worstRisks(inventory({ db: { ...DB, ...service } }, options)).map(({ reason }) => reason);

  test.each([
    ["when nothing holds it", {}, NOTHING_KEPT, /on an empty db/],
    ["when a node has no guard", {}, guardedOn(KEPT, "n2"), /deployed to n3/],
    ["when it runs away from its data", { on: [2] }, guardedOn(KEPT, "n2", "n3"), /runs on n2/],
    ["when it is redeployed start-first", { updateOrder: "start-first" }, guardedOn(KEPT, "n2", "n3"), /two writers/],
    ["when its constraints rule its data out", { on: [], constraints: ["node.id != n1"] }, KEPT, /rule out n1/],
  ])("%s", (_, service, record, reason) => {
    expect(reasons(service, { record })).toEqual([expect.stringMatching(reason)]);
  });

  test.each([
    ["when every other node is guarded", {}, guardedOn(KEPT, "n2", "n3")],
    ["when its own constraints hold it", { constraints: ["node.hostname == n1"] }, NOTHING_KEPT],
    ["on shared storage", { mounts: [volume("db", { shared: true })] }, NOTHING_KEPT],
    ["with a volume on each of its nodes", { on: [1, 2] }, NOTHING_KEPT],
  ])("not %s", (_, service, record) => {
    expect(reasons(service, { record })).toEqual([]);
  });
});

test("a daemon keeps a new single replica, but nothing that was released, opted out or start-first", () => {
  const count = (service, record) => newGroups(inventory({ db: { ...DB, ...service } }, { record })).length;
  const released = withPassedOver(withoutKept(KEPT, ["db"]), [{ source: "db" }]);
  expect(count({})).toBe(1);
  expect([
    count({}, KEPT),
    count({}, released),
    count({ on: [1, 1] }),
    count({ updateOrder: "start-first" }),
    count({ labels: { "swarmopt.enable": "false" } }),
  ]).toEqual([0, 0, 0, 0, 0]);
});

describe("a tie", () => {
  const spec = (release) => ({
    Name: "db",
    Labels: { release },
    Mode: { Replicated: { Replicas: 1 } },
    UpdateConfig: { FailureAction: "rollback", Order: "stop-first" },
    TaskTemplate: { Placement: {}, ContainerSpec: { Mounts: [{ Type: "volume", Source: "db" }] } },
  });
  const tie = { nodes: ["n1"], constraint: "node.id == n1", perNode: 1, kept: true };

  test("a hold and a stop all come out of a spec whole", () => {
    const stopped = tied(held(spec("1")), { ...tie, stopped: 1 });
    expect([stopped.Mode.Replicated.Replicas, held(spec("1")).UpdateConfig.FailureAction]).toEqual([0, "continue"]);
    expect([stopped, held(spec("1"))].map(ownerSpec)).toEqual([spec("1"), spec("1")]);
  });

  test.each([
    ["goes in at once where no rollback is lost", { spec: spec("1"), previousSpec: spec("1") }, "tie"],
    ["waits while the owner may want to roll back", { spec: spec("2"), previousSpec: spec("1") }, undefined],
    ["goes in an hour after the deploy", { spec: spec("2"), previousSpec: spec("1"), updatedAt: 1 }, "tie"],
    ["stays as it is", { spec: tied(spec("1"), tie) }, undefined],
    ["starts a service that was left stopped", { spec: tied(spec("1"), { ...tie, stopped: 1 }) }, "tie"],
  ])("%s", (_, stored, work) => {
    const { nodes, tasks } = inventory({ db: DB }).state;
    expect(tieWork({ stored: { updatedAt: Date.now(), ...stored }, tasks, nodes, record: KEPT }, false)).toBe(work);
  });
});

describe("a move with data is refused", () => {
  test("to another CPU architecture", () => {
    const nodes = ["x86_64", "aarch64"].map((architecture) => ({ platform: { os: "linux", architecture } }));
    const found = inventory({ db: DB }, { nodes });
    const facts = {
      observation: { state: found.state },
      inventory: found,
      group: found.groups[0],
      from: "n1",
      to: "n2",
    };
    expect(ruleBlockers(facts)).toMatchObject([
      { code: "platform", reason: expect.stringContaining("another CPU architecture") },
    ]);
  });

  function blockers({ here, there, task }) {
    const { state, groups } = inventory({ db: DB });
    const survey = (sighting, tasks = []) => ({
      sightings: [{ source: "db", users: [], ...sighting }],
      tasks,
      images: {},
    });
    const answers = new Map([
      [
        "n1",
        survey(
          { presence: "data", size: { bytes: 10 * GIB, files: 1000 }, ...here },
          task ? [{ serviceId: "db", ...task }] : [],
        ),
      ],
      ["n2", survey({ presence: "guard", room: { freeBytes: 20 * GIB, totalBytes: 100 * GIB }, ...there })],
    ]);
    const [source, target] = state.nodes;
    return findingBlockers(
      { group: groups[0], surveys: new Surveys(answers, state.nodes), source, target },
      new Map(),
    ).map(({ reason }) => reason);
  }

  test.each([
    [
      { there: { room: { freeBytes: 15 * GIB, totalBytes: 100 * GIB } } },
      /15 GiB is free, and 10 GiB of data needs 16 GiB/,
    ],
    [{ there: { room: { freeBytes: 90 * GIB, totalBytes: 100 * GIB, freeFiles: 900 } } }, /900 inodes/],
    [{ there: { presence: "empty" } }, /already has a volume named db/],
    [{ here: { size: undefined } }, /could not be measured/],
    [{ here: { users: [{ container: "backup" }] } }, /the container backup/],
    [{ task: { anonymous: ["/var/cache"] } }, /anonymous volume at \/var\/cache/],
  ])("for %j", (change, reason) => {
    expect([blockers({}), blockers(change)]).toEqual([[], [expect.stringMatching(reason)]]);
  });
});
