import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { expectNoTrace, idsOf } from "../support/lab-services.js";
import { CLI, finished, startLab, waitFor } from "../support/lab.js";
import { keysIn, release } from "../support/releases.js";
import { IS_SHORT } from "../support/short.js";

const { json } = release("0.1.0");
const saved = json("swarm.json");

let lab, before, deployed, from, to, third;
const inspect = () => lab.api(1, "GET", "/services/shop_api");
const on = (node, tasks) => tasks.filter(({ NodeID }) => NodeID === node);
const countsOf = (tasks) => [from, to, third].map((node) => on(node, tasks).length);

function swarmopt(...args) {
  const env = { SWARMOPT_DATA_DIR: lab.dataDir, SWARMOPT_MOVE_SETTLE: "0s" };
  return finished(lab.spawnOn(1, process.execPath, [CLI, ...args], { env }));
}

async function succeed(...args) {
  const { code, stdout, stderr } = await swarmopt(...args, "--format", "json");
  expect(code, stderr).toBe(0);
  return JSON.parse(stdout);
}

async function write(kind, id, spec) {
  const { Version } = await lab.api(1, "GET", `/${kind}/${id}`);
  await lab.api(1, "POST", `/${kind}/${id}/update?version=${Version.Index}`, spec);
}

/** Writes what the killed move had written, word for word but for this swarm's ids. */
async function reopenMove(serviceId) {
  const leaseIn = ({ configs }) => configs.find(({ Name }) => Name === "swarmopt-lease").Labels;
  const { journal } = JSON.parse(leaseIn(saved)["swarmopt.state"]);
  const changes = [
    ...saved.nodes.map(({ ID }) => [ID, { [journal.from]: from, [journal.to]: to }[ID] ?? third]),
    [saved.service.ID, serviceId],
  ];
  const here = JSON.parse(changes.reduce((text, [was, is]) => text.replaceAll(was, is), JSON.stringify(saved)));
  const lease = JSON.parse(leaseIn(here)["swarmopt.state"]);
  lease.journal.leader = lab.nodeId(1);
  lease.journal.leaving = on(from, before).map(({ ID, Slot }) => ({ id: ID, slot: Slot }));
  leaseIn(here)["swarmopt.state"] = JSON.stringify(lease);

  for (const config of here.configs) await lab.api(1, "POST", "/configs/create", config);
  for (const { ID, Spec } of here.nodes)
    await write("nodes", ID, { ...Spec, Role: ID === lab.nodeId(1) ? "manager" : "worker" });
  await write("services", serviceId, here.service.Spec);
}

beforeAll(async () => {
  lab = await startLab({ nodes: 3 });
  const { ID } = await lab.api(1, "POST", "/services/create", saved.service.PreviousSpec);
  await waitFor("the replicas", async () => (before = await lab.runningTasks(ID)).length === 4);
  [from, to, third] = Object.values(lab.ids).toSorted((a, b) => on(b, before).length - on(a, before).length);
  deployed = (await inspect()).Spec;
  await reopenMove(ID);
});
afterAll(() => lab?.down());

test("the open move is finished, and leaves nothing behind", async () => {
  expect(countsOf(before)).toEqual([2, 1, 1]);
  expect(JSON.stringify(await succeed("recover"))).toMatch(
    `from node${lab.nodeNumber(from)} to node${lab.nodeNumber(to)}.`,
  );

  const after = await lab.runningTasks("shop_api");
  expect(countsOf(after)).toEqual([1, 2, 1]);
  expect(idsOf(after).filter((id) => !idsOf(before).includes(id))).toHaveLength(1);
  expect((await inspect()).Spec).toEqual(deployed);
  await expectNoTrace(lab);
});

test("the pause holds until it is lifted", async () => {
  const { code, stderr } = await swarmopt("move", "shop_api", "--from", to, "--to", from);
  expect([code, stderr]).toEqual([1, expect.stringContaining("database upgrade")]);
  const { stdout } = await swarmopt(..."rebalance --dry-run --planner aco --iterations 1 --format json".split(" "));
  expect(JSON.parse(stdout)).toMatchObject({
    plan: { swarmId: expect.any(String), window: { percentile: 90 } },
    held: expect.stringContaining("database upgrade"),
  });
  const planned = await swarmopt(..."plan --planner aco --iterations 1 --format json".split(" "));
  expect(JSON.parse(planned.stdout).alerts).toContainEqual(expect.stringContaining("database upgrade"));
  await succeed("resume");
});

test("a plan with only the keys that apply needs is carried out, and the result has its keys", async () => {
  const [{ ID }] = on(to, await lab.runningTasks("shop_api"));
  const moves = [{ task: ID, service: "shop_api", from: to, to: from }];
  const swarmId = (await lab.api(1, "GET", "/swarm")).ID;
  const file = join(lab.dataDir, "plan.json");
  writeFileSync(file, JSON.stringify({ version: 1, swarmId, createdAt: new Date().toISOString(), moves }));

  const result = await succeed("apply", file, "--yes");
  const [{ slot: _slot, method: _method, ...shown }] = json("apply.json").results;
  expect(result.results).toMatchObject([{ ...moves[0], ok: true }]);
  expect(keysIn(result.results[0])).toEqual(expect.arrayContaining(keysIn(shown)));
  expect(countsOf(await lab.runningTasks("shop_api"))).toEqual([2, 1, 1]);
});

test.skipIf(IS_SHORT)("the kept spec is the one that rollback returns to", async () => {
  await succeed("rollback", "shop_api");
  expect((await inspect()).Spec.TaskTemplate.ContainerSpec.Env).toEqual(["BUILD=1"]);
});
