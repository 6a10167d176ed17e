import { readdirSync, readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { applyBreak, BREAKS } from "../../../bench/lab-chaos/breaks.js";
import { LIMITS } from "../../../bench/lab-chaos/check/capacity.js";
import { CHECKS, eventsIn, findingsIn, tally } from "../../../bench/lab-chaos/check/index.js";
import { DockerSwarm } from "../../../src/docker/swarm.js";

const intent = (name, replicas, more) => ({
  name,
  replicas,
  release: 1,
  note: 1,
  delayMs: 1,
  parallelism: 2,
  constraint: "x!=1",
  ...more,
});
const sample = (at, items) => ({ at, end: at + 10, items });
const write = (at, actor, kind, body) => ({ at, end: at + 10, actor, kind, status: 200, body });
const register = (at, actor, Name, state) =>
  write(at, actor, "configs", { Name, Labels: { "swarmopt.state": JSON.stringify(state) } });
const lease = (at, actor, state) => register(at, actor, "swarmopt-lease", state);
const task = (id, service, slot, node, more) => ({
  id,
  service,
  slot,
  node,
  state: "running",
  desired: "running",
  env: ["RELEASE=1"],
  ...more,
});
const nodes = (leader) =>
  ["a", "b"].map((id) => ({ id, state: "ready", leader: id === leader, spec: { Availability: "active", Labels: {} } }));

function spec(Name, Replicas, Labels) {
  return {
    Name,
    Labels: { note: "1", ...Labels },
    Mode: { Replicated: { Replicas } },
    TaskTemplate: { ContainerSpec: { Env: ["RELEASE=1"] }, Placement: { Constraints: ["x!=1"] } },
    UpdateConfig: { Delay: 1e6, Parallelism: 2 },
  };
}

const JOURNAL = { id: "m1", service: "web", serviceId: "web", from: "a", to: "b", method: "overlap" };
const steered = (move) => spec("web", 2, { "swarmopt.moving": JSON.stringify({ move }) });

/** A daemon moves web.1 from a to b in seconds 10 to 14, beside the pinned db. */
function cleanRecord() {
  const services = () => [
    { id: "web", spec: spec("web", 2) },
    { id: "db", spec: spec("db", 1) },
  ];
  const others = () => [task("two", "web", 2, "a"), task("data", "db", 1, "a")];
  const [old, moved] = [
    task("old", "web", 1, "a"),
    task("new", "web", 1, "b", { constraints: ["node.id != swarmopt-m1"] }),
  ];
  const holder = {};
  return {
    nodeIds: { 1: "a", 2: "b" },
    began: 1000,
    ended: 99_000,
    services: [sample(500, services()), sample(15_000, services())],
    nodes: [sample(500, nodes("a"))],
    configs: [sample(500, [])],
    tasks: [
      sample(500, [old, ...others()]),
      sample(11_000, [old, moved, ...others()]),
      sample(12_000, [{ ...moved }, ...others()]),
    ],
    changes: [
      {
        at: 0,
        end: 100,
        kind: "deploy",
        refusals: [],
        services: [intent("web", 2), intent("db", 1, { pinned: true })],
      },
    ],
    writes: [
      lease(9000, "daemon-1", { holder, journal: JOURNAL }),
      write(10_000, "daemon-1", "services", steered("m1")),
      write(13_000, "daemon-1", "services", spec("web", 2)),
      lease(14_000, "daemon-1", {}),
    ],
    faults: [],
    actors: [],
  };
}

function doctored(...edits) {
  const record = cleanRecord();
  for (const edit of edits) edit(record, record.services.at(-1).items[0]);
  for (const list of [record.writes, record.tasks, record.services]) list.sort((a, b) => a.at - b.at);
  return record;
}

const rulesBroken = (record) => [...new Set(findingsIn(record).map(({ rule }) => rule))];
const userChange = (at, more) => (record) =>
  record.changes.push({ at, end: at + 100, kind: "label", refusals: [], services: [intent("web", 2, more)] });

/** The tasks are missing from `at` until `back`. */
const gap =
  (ids, at, back = at + 200) =>
  ({ tasks }) => {
    const { items } = tasks.findLast((each) => each.at < at);
    tasks.push(
      sample(
        at,
        items.filter(({ id }) => !ids.includes(id)),
      ),
    );
    if (back < Infinity) tasks.push(sample(back, items));
  };

const all =
  (...edits) =>
  (record) =>
    edits.forEach((edit) => edit(record));
const fault = (kind, at, end, more) => (record) => record.faults.push({ kind, at, end, ...more });
const lasting = (ended) => (record) => (record.ended = ended);
const election = (at) => (record) => record.nodes.push(sample(at, nodes("b")));
const daemon = (more) => (record) => record.actors.push({ id: "daemon-1", node: 1, args: ["daemon"], ...more });
const logged = (at, msg, reason) =>
  daemon({ stderr: `${JSON.stringify({ level: "error", time: new Date(at).toISOString(), reason, msg })}\n` });
const NO_LEADER = "The swarm has no leader.";

/** Changes a task in the samples from `at` on. */
const altered =
  (id, more, at = 0) =>
  ({ tasks }) => {
    for (const each of tasks.filter((one) => one.at >= at))
      each.items = each.items.map((item) => (item.id === id ? { ...item, ...more } : item));
  };

/** web.2 is lost with its node at second 20, and is back at `back`. */
const outage = (back) => all(gap(["two"], 20_000, back), fault("kill worker", 19_000, 25_000, { node: "a" }));

/** Swarm sees node a as down in seconds 10 to 20. */
function nodeDown(record) {
  const [first, second] = nodes("a");
  record.nodes.push(sample(10_200, [{ ...first, state: "down" }, second]), sample(20_000, [first, second]));
}

/** From second 20, the owner rolls release 2 out stop-first. web.2 stops at once, and `successor` is in its slot. */
const rollout = (successor) => (record) => {
  const released = (each) => ({ ...each, env: each.service === "web" ? ["RELEASE=2"] : each.env });
  const { items } = record.tasks.at(-1);
  userChange(20_000, { release: 2, order: "stop-first" })(record);
  record.services.push(sample(20_200, structuredClone(record.services.at(-1).items)));
  record.services.at(-1).items[0].spec.TaskTemplate.ContainerSpec.Env = ["RELEASE=2"];
  record.tasks.push(sample(20_500, [...items.filter(({ id }) => id !== "two"), ...successor]));
  record.tasks.push(sample(22_000, items.map(released)));
};

test("a clean move is counted, and nothing is found", () => {
  expect(findingsIn(cleanRecord())).toEqual([]);
  expect(tally(eventsIn(cleanRecord()))).toEqual({ "moves begun": 1, "moves begun by a daemon": 1, "moves landed": 1 });
});

test("a move whose replacement is on another node has not landed", () => {
  const record = doctored(({ tasks }) => (tasks.at(-1).items[0].node = "c"));
  expect([...eventsIn(record)]).not.toContain("moves landed");
});

const CASES = {
  "lost user change": {
    "a label that is set back": userChange(10_500, { note: 2 }),
    "a constraint that is dropped": userChange(10_500, { constraint: "x!=2" }),
    "a change that is lost and later made again": (record) => {
      userChange(10_500, { delayMs: 7 })(record);
      userChange(20_000)(record);
    },
    "a field that the owner never touched": (_, web) => (web.spec.UpdateConfig.Parallelism = 1),
    "a release that reaches no task": (record, web) => {
      userChange(10_500, { release: 2 })(record);
      web.spec.TaskTemplate.ContainerSpec.Env = ["RELEASE=2"];
    },
    "a node's label": ({ changes }) => changes.push({ at: 10_500, end: 10_600, node: "a", rack: 3, services: [] }),
  },
  "stray constraint, label or pause": {
    "a mark": (_, web) => (web.spec = steered("m1")),
    "a constraint in the previous spec": (_, web) => (web.previous = { Constraints: ["node.id != a"] }),
    "a paused update": (_, web) => (web.update = "paused"),
    "a paused node": (record) => (record.nodes[0].items[0].spec.Availability = "pause"),
    "a node label": (record) => (record.nodes[0].items[1].spec.Labels["swarmopt.move-target"] = "m1"),
    "an open journal": ({ configs }) => configs[0].items.push({ labels: { state: '{"journal":{}}' } }),
  },
  "pinned task moved": {
    "a write to a pinned service": ({ writes }) => writes.push(write(12_000, "daemon-1", "services", spec("db", 1))),
    "a pinned task replaced without a gap": ({ tasks }) =>
      Object.assign(tasks.at(-1).items[2], { id: "copy", node: "b" }),
  },
  "moves by rival actors": {
    "a write during another's lease": ({ writes }) => writes.push(write(12_000, "move-2", "nodes", {})),
    "a write after the lease was given back": ({ writes }) => writes.push(write(16_000, "daemon-1", "nodes", {})),
    "a lease taken from the living": ({ writes }) =>
      writes.push(lease(13_500, "move-2", { holder: {} }), lease(13_600, "move-2", {})),
    "a move begun while another's spec is in place": ({ writes }) =>
      writes.push(
        lease(11_000, "daemon-1", { holder: {}, journal: { ...JOURNAL, id: "m2" } }),
        write(12_000, "daemon-1", "services", steered("m2")),
      ),
    "a move without a journal": ({ writes }) => writes.push(write(12_000, "daemon-1", "services", steered("m2"))),
  },
  "unexplained loss of capacity": {
    "a gap during a move": gap(["old"], 10_500),
    "a gap while another node is off": (record) => {
      gap(["two"], 20_000)(record);
      record.faults.push({ kind: "kill worker", node: "b", at: 19_000, end: 25_000 });
    },
    "a gap long after a user's change": (record) =>
      [userChange(10_100), gap(["two"], 30_000)].forEach((edit) => edit(record)),
    "two replicas for one limit": (record) =>
      [userChange(10_100), gap(["old", "two"], 10_500)].forEach((edit) => edit(record)),
    "a replica that stays down long after its node's outage": (record) => {
      gap(["two"], 20_000, 90_000)(record);
      record.faults.push({ kind: "kill worker", node: "a", at: 19_000, end: 25_000 });
    },
    "a replica that is missing for 189 s, while daemons are killed every 25 s": all(
      lasting(240_000),
      outage(209_000),
      ...[1, 2, 3, 4, 5, 6, 7].map((turn) => fault("kill -9 daemon", 20_000 + 25_000 * turn, 21_000 + 25_000 * turn)),
    ),
    "a replica that is missing while a node without its service is off": all(
      outage(80_000),
      fault("kill worker", 30_000, 75_000, { node: "c" }),
    ),
    "a replica that is missing between its own node's outages": all(
      outage(90_000),
      fault("kill worker", 45_000, 50_000, { node: "b" }),
      fault("kill worker", 70_000, 75_000, { node: "b" }),
    ),
    "an empty slot beside one with two tasks": all(outage(Infinity), ({ tasks }) =>
      tasks.at(-1).items.push(task("twin", "web", 1, "b")),
    ),
    "a replica on a third node that stops after a user's change": all(
      altered("two", { node: "c" }),
      userChange(10_100),
      gap(["two"], 10_500),
    ),
    "a replica on a third node that stops after an election": all(
      altered("two", { node: "c" }),
      election(10_200),
      gap(["two"], 10_500),
    ),
    "a gap in the same move as a user's change, but seconds later": all(userChange(10_100), gap(["two"], 16_000)),
    "a replica that is evicted after a user's change": all(userChange(10_100), gap([], 10_500), ({ tasks }) =>
      altered("old", { state: "rejected" })({ tasks: [tasks.at(-2)] }),
    ),
    "a gap during a cut that Swarm never noticed": all(
      gap(["old"], 10_500),
      fault("cut worker", 10_100, 13_100, { node: "a" }),
    ),
    "a task that started after its node was back": all(
      fault("kill worker", 2000, 8000, { node: "b" }),
      gap(["new"], 16_000),
    ),
    "a second replica for one restart move": all(
      ({ writes }) => (writes[0] = lease(9000, "daemon-1", { holder: {}, journal: { ...JOURNAL, method: "restart" } })),
      gap(["old"], 10_500),
      gap(["two"], 13_000),
    ),
    "a replica that a stop-first rollout has not reached": rollout([]),
    "a replica that never returns": (record) => {
      gap(["two"], 20_000, Infinity)(record);
      record.faults.push({ kind: "kill worker", node: "a", at: 19_000, end: 25_000 });
    },
  },
  "move begun during a pause": {
    "a journal opened after it": ({ writes }) => writes.push(register(8000, "pause-2", "swarmopt-pause", {})),
  },
  "move left open on SIGTERM": {
    "a lease that is kept": ({ writes, faults }) => {
      writes.pop();
      faults.push({ kind: "SIGTERM daemon", actor: "daemon-1", at: 10_500, end: 14_000 });
    },
  },
  "unforeseen error": {
    "a stack trace": ({ actors }) =>
      actors.push({ id: "daemon-1", args: [], stderr: "Error: no\n    at run (x.js:1)" }),
    "a round that throws": logged(20_000, "round failed", "Cannot read properties of undefined (reading 'id')"),
    "a round that throws during an election": all(
      election(19_000),
      logged(20_000, "round failed", "x is not iterable"),
    ),
    "a round that finds no leader long after an election": all(
      election(19_000),
      logged(80_000, "round failed", NO_LEADER),
    ),
    "a round that cannot reach Docker while another node is off": all(
      fault("kill worker", 19_000, 25_000, { node: "b" }),
      logged(20_000, "round failed", "Cannot reach Docker"),
    ),
    "a daemon that ends unbidden": daemon({ end: 50_000 }),
  },
  "run not finished": { "a wait that timed out": (record) => (record.failure = "Timed out") },
};

test.each(Object.entries(CASES).flatMap(([rule, cases]) => Object.entries(cases).map((each) => [rule, ...each])))(
  "%s: finds %s",
  (rule, _, edit) => expect(rulesBroken(doctored(edit))).toEqual([rule]),
);

const dip = gap(["old"], 10_500);

test.each([
  ["replicas down: its node failed", all(dip, fault("kill worker", 10_100, 20_000, { node: "a" }))],
  ["replicas down: its node failed", all(dip, nodeDown, fault("cut worker", 10_100, 20_000, { node: "a" }))],
  ["replicas down: Swarm took its node for down", all(dip, nodeDown)],
  [
    "replicas down: the owner's stop-first rollout",
    rollout([task("next", "web", 2, "a", { state: "new", env: ["RELEASE=2"] })]),
  ],
  [`replicas down, excused: ${LIMITS.update}`, all(dip, userChange(10_100))],
  [`replicas down, excused: ${LIMITS.leader}`, all(dip, election(10_200))],
  ["shortfalls over 30 s, excused: a node with one of its tasks was out", outage(53_000)],
  ["errors logged, excused: the swarm had no leader", all(election(19_000), logged(20_000, "round failed", NO_LEADER))],
  [
    "errors logged, excused: its own manager was off or cut off",
    all(fault("cut leader", 19_000, 25_000, { node: "a" }), logged(20_000, "round failed", NO_LEADER)),
  ],
  ["errors logged, excused: a move failed, and said why", logged(20_000, "move failed", "node1 CPU 94%")],
])("it lets pass, and counts, %s", (event, edit) => {
  const record = doctored(edit);
  expect(findingsIn(record)).toEqual([]);
  expect(tally(eventsIn(record))[event]).toBe(1);
});

test("every check has a broken mover that must make it fire", () => {
  expect(new Set(Object.values(BREAKS).flatMap(({ fires }) => fires))).toEqual(new Set(CHECKS));
});

test.each(Object.keys(BREAKS))("the break '%s' applies to the Swarm client, and is refused by another", (name) => {
  expect(() => applyBreak(name, class extends DockerSwarm {})).not.toThrow();
  expect(() => applyBreak(name, Map)).toThrow(/no longer applies/);
});

test("the checker excuses only limits that the manual names, and imports nothing from outside its folder", () => {
  const read = (path) => readFileSync(new URL(`../../../${path}`, import.meta.url), "utf8");
  for (const limit of Object.values(LIMITS)) expect(read("docs/guides/safe-moves.md")).toContain(`| ${limit} `);
  for (const file of readdirSync(new URL("../../../bench/lab-chaos/check", import.meta.url)))
    expect(read(`bench/lab-chaos/check/${file}`)).not.toMatch(/from "(?!node:|\.\/)/);
});
