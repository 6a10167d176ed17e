import { readdirSync, readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { LIMITS } from "../../../bench/lab-chaos/check/capacity.js";
import { eventsIn, findingsIn, tally } from "../../../bench/lab-chaos/check/index.js";

const intent = (name, replicas, more) => ({
  name,
  replicas,
  release: 1,
  note: 1,
  delayMs: 1,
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
  },
  "run not finished": { "a wait that timed out": (record) => (record.failure = "Timed out") },
};

test.each(Object.entries(CASES).flatMap(([rule, cases]) => Object.entries(cases).map((each) => [rule, ...each])))(
  "%s: finds %s",
  (rule, _, edit) => expect(rulesBroken(doctored(edit))).toEqual([rule]),
);

test.each([
  [
    "replicas down: its node failed",
    ({ faults }) => faults.push({ kind: "cut worker", node: "a", at: 10_100, end: 20_000 }),
  ],
  [`replicas down, excused: ${LIMITS.update}`, userChange(10_100)],
  [`replicas down, excused: ${LIMITS.leader}`, (record) => record.nodes.push(sample(10_200, nodes("b")))],
])("a gap is let pass and counted as %s", (event, cause) => {
  const record = doctored(gap(["old"], 10_500), cause);
  expect(findingsIn(record)).toEqual([]);
  expect(tally(eventsIn(record))[event]).toBe(1);
});

test("the checker excuses only limits that the manual names, and imports nothing from outside its folder", () => {
  const read = (path) => readFileSync(new URL(`../../../${path}`, import.meta.url), "utf8");
  for (const limit of Object.values(LIMITS)) expect(read("docs/moving.md")).toContain(`| ${limit} `);
  for (const file of readdirSync(new URL("../../../bench/lab-chaos/check", import.meta.url)))
    expect(read(`bench/lab-chaos/check/${file}`)).not.toMatch(/from "(?!node:|\.\/)/);
});
