import { describe, expect, test } from "vitest";
import { findNode } from "../../../src/cli/lookup.js";
import { judge } from "../../../src/cluster/gate.js";
import { pinsOf } from "../../../src/cluster/pins.js";
import { makePlan } from "../../../src/planners/make-plan.js";
import { withPolicyBlockers } from "../../../src/policy/policy.js";
import { cluster, moveOf, settingsWith } from "../../support/snapshots.js";

/** The rules that refuse moving web.1 from n1 to n2. */
function refusals(web, { source = {}, target = {}, others = {} } = {}) {
  const snapshot = cluster({ nodes: [source, target], services: { web: { on: [1, 1], ...web }, ...others } });
  return judge(snapshot, [moveOf(snapshot, "web.1", 2)]).map((fault) => fault.code);
}

const gpus = (amount) => ({ genericResources: [{ kind: "gpu", amount }] });
const cards = (...names) => ({ genericResources: names.map((name) => ({ kind: "gpu", amount: 1, name })) });
const on = (os, architecture) => ({ platform: { os, architecture } });
const socket = (source) => ({ mounts: [{ type: "bind", source, target: "/socket", readOnly: true }] });
const image = (verdict) => ({ image: "app:1", imageCheck: { usual: "same", nodes: { n2: verdict } } });
const [manager, worker] = [{ role: "manager" }, { role: "worker" }];

describe("a target", () => {
  test.each([
    ["without the generic resource", gpus(1), {}, "reservation"],
    ["with too little of it", gpus(2), { target: cards("a") }, "reservation"],
    ["where others hold it", gpus(1), { target: gpus(2), others: { ml: { on: [2], ...gpus(2) } } }, "reservation"],
    ["with another system", {}, { source: on("linux", "x86_64"), target: on("windows", "x86_64") }, "platform"],
    ["with another architecture", {}, { source: on("linux", "x86_64"), target: on("linux", "aarch64") }, "platform"],
    ["with a worker's socket", socket("/var/run/docker.sock"), { source: manager, target: worker }, "socket"],
    ["with a manager's socket", socket("/run/user/1000/docker.sock"), { source: worker, target: manager }, "socket"],
    ["with a worker's socket in a folder", socket("/var/run/"), { source: manager, target: worker }, "socket"],
    ["with another image of that tag", image("other"), {}, "image"],
    ["that cannot get the image", image("missing"), {}, "image"],
  ])("%s is refused", (_, web, nodes, code) => expect(refusals(web, nodes)).toEqual([code]));

  test.each([
    ["with a card to spare", gpus(1), { target: cards("a", "b"), others: { ml: { on: [2], ...gpus(1) } } }],
    ["whose architecture is spelled otherwise", {}, { source: on("linux", "x86_64"), target: on("linux", "amd64") }],
    [
      "of a platform that the image lists",
      { platforms: [on("linux", "arm64").platform] },
      { source: on("linux", "x86_64"), target: on("linux", "aarch64") },
    ],
    ["with the same kind of socket", socket("/var/run/docker.sock"), { source: manager, target: manager }],
    ["whose image is unknown, for a person", image("unknown"), {}],
  ])("%s is allowed", (_, web, nodes) => expect(refusals(web, nodes)).toEqual([]));
});

test("a plan fills the free generic resources, and no more", async () => {
  const snapshot = cluster({
    nodes: [gpus(6), gpus(1), {}],
    services: { ml: { on: [1, 1, 1, 1, 1, 1], cpu: 0.6, ...gpus(1) } },
  });
  const plan = await makePlan(snapshot, settingsWith({ plan: { timeLimit: 1 } }).plan);
  expect(plan.moves.map(({ to }) => to)).toEqual(["n2"]);
});

test("the last node needs no steering, but one of two does", () => {
  const rules = (third) => {
    const snapshot = cluster({ nodes: [{ cpu: 1 }, { cpu: 32 }, third], services: { web: { on: [1, 2, 2, 3] } } });
    return judge(snapshot, [moveOf(snapshot, "web.1", 2)]).map(({ code }) => code);
  };
  expect(rules({})).toEqual(["steering"]);
  expect(rules({ availability: "pause" })).toEqual([]);
});

describe("pins", () => {
  const pins = (web) => pinsOf(cluster({ services: { web: { on: [1, 2], ...web } } }).services[0], 2);
  const restart = { labels: { "swarmopt.move": "restart" } };

  test.each([
    [{ restartCondition: "none", healthCheck: true }, ["one-shot"]],
    [{ restartCondition: "on-failure", healthCheck: false }, ["one-shot"]],
    [{ restartCondition: "on-failure", healthCheck: true }, []],
    [{ restartCondition: "on-failure", publishesPorts: true }, []],
    [{ restartCondition: "none", ...restart }, []],
    [{ stopGraceSeconds: 60, ...restart }, ["slow-stop"]],
    [{ stopGraceSeconds: 55, ...restart }, []],
  ])("%j has %j", (web, kinds) => expect(pins(web).map(({ code }) => code)).toEqual(kinds));

  test("a cluster volume is called one", () => {
    expect(pins({ mounts: [{ type: "cluster", source: "pg" }] })[0].reason).toBe("cluster volume pg");
  });
});

test.each([
  [{ healthCheck: false }, /no health check/],
  [{ healthCheck: false, labels: { "swarmopt.move": "overlap" } }, /^$/],
  [image("unknown"), /app:1 has no digest/],
  [image("same"), /^$/],
])("an unattended run's holds on %j", (web, reason) => {
  const snapshot = cluster({ services: { web: { on: [1, 1, 3], ...web } } });
  const held = withPolicyBlockers(snapshot, { moves: [], deployedAt: new Map() }, settingsWith().policy, 0);
  expect(held.services[0].holds.map((hold) => hold.reason).join()).toMatch(reason);
});

describe("nodes that share a hostname", () => {
  const nodes = [{ hostname: "ubuntu" }, { hostname: "Ubuntu" }, { hostname: "db" }, { hostname: "db", state: "down" }];
  const snapshot = () =>
    cluster({ nodes, services: { web: { on: [1, 1], constraints: ["node.hostname == ubuntu"] } } });

  test("are told apart, and found by either name", () => {
    const { nodes: named } = snapshot();
    expect(named.map(({ hostname }) => hostname)).toEqual(["ubuntu@n1", "Ubuntu@n2", "db", "db@n4"]);
    expect(["ubuntu@n2", "db"].map((name) => findNode(named, name).id)).toEqual(["n2", "n3"]);
    expect(() => findNode(named, "ubuntu")).toThrow(/Several nodes are named ubuntu/);
  });

  test("still meet a constraint on it", () => {
    expect(judge(snapshot(), [moveOf(snapshot(), "web.1", 2)])).toEqual([]);
  });
});
