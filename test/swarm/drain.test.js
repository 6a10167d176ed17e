import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { request } from "node:http";
import { join } from "node:path";
import { afterAll, afterEach, beforeAll, expect, test } from "vitest";
import { Fleet } from "../support/fleet.js";
import { CLI, finished, IMAGE, startLab, waitFor } from "../support/lab.js";
import { startProxy } from "../support/proxy.js";
import { IS_SHORT } from "../support/short.js";
import { deploy } from "../support/workloads.js";

let lab;
let fleet;
const docker = (...args) => lab.docker(1, ...args);
const swarmopt = (...args) => fleet.run(1, ...args);
const set = (availability, ...nodes) =>
  Promise.all(nodes.map((n) => docker("node", "update", "--availability", availability, `node${n}`)));
const inspect = (name) => lab.api(1, "GET", `/services/${name}`);
const nodesOf = (tasks) => tasks.flatMap(({ NodeID }) => lab.nodeNumber(NodeID) ?? []).toSorted((a, b) => a - b);
const runsOn = async (name) => nodesOf(await lab.runningTasks(name));
const everOn = async (name) => [...new Set(nodesOf(await lab.tasks(name)))];
const runningIds = async (name) => (await lab.runningTasks(name)).map(({ ID }) => ID).toSorted();
const awaitOn = (name, nodes) =>
  waitFor(`${name} on ${nodes}`, async () => (await runsOn(name)).join() === nodes.join(), { timeoutMs: 30_000 });
const awaitPending = (name) =>
  waitFor(`${name} to wait`, async () =>
    (await lab.tasks(name)).some(
      ({ DesiredState, Status }) => DesiredState === "running" && Status.Err?.includes("no suitable"),
    ),
  );
const VOLUME = (name) => ["--mount", `source=${name},target=/data`];

async function drain(node) {
  const { code, stdout, stderr } = await swarmopt("drain", node, "--yes", "--format", "json");
  expect(code, stderr).toBe(0);
  const result = JSON.parse(stdout);
  return { ...result, fates: Object.fromEntries(result.remaining.map(({ service, fate }) => [service, fate])) };
}

async function expectNothingLeft() {
  const [services, nodes, configs] = await Promise.all(
    ["services", "nodes", "configs"].map((what) => lab.api(1, "GET", `/${what}`)),
  );
  expect(
    JSON.stringify([services.map(({ Spec, PreviousSpec }) => [Spec, PreviousSpec]), nodes.map(({ Spec }) => Spec)]),
  ).not.toMatch(/swarmopt|node\.id/);
  expect(configs.map(({ Spec }) => Spec.Name).filter((name) => name.includes("wait"))).toEqual([]);
}

/** Each start adds a line to both volumes, which are listed out of order. */
function deployShop(release) {
  const db = {
    image: IMAGE,
    command: ["sh", "-c", `echo ${release} >>/z/starts; echo ${release} >>/a/starts; trap exit TERM; sleep 1d & wait`],
    volumes: ["zeta:/z", "alpha:/a"],
    deploy: { update_config: { order: "start-first" } },
  };
  const file = join(fleet.folder, "shop.yml");
  writeFileSync(
    file,
    JSON.stringify({
      version: "3.8",
      services: { db: { ...db, networks: ["host"] } },
      networks: { host: { external: true } },
      volumes: { zeta: {}, alpha: {} },
    }),
  );
  return docker("stack", "deploy", "--resolve-image", "never", "-c", file, "shop");
}

async function postWithCredentials(path, body) {
  const headers = { "content-type": "application/json", "x-registry-auth": btoa('{"username":"a","password":"b"}') };
  const call = request({ socketPath: lab.socket(1), method: "POST", path, headers });
  const [response] = await once(call.end(JSON.stringify(body)), "response");
  expect(response.resume().statusCode).toBe(200);
}

async function startsOn(n) {
  const container = await lab.docker(n, "ps", "-q", "-f", "name=shop_db");
  return (await lab.docker(n, "exec", container, "cat", "/z/starts", "/a/starts")).split("\n");
}

beforeAll(async () => {
  lab = await startLab({ nodes: 3 });
  fleet = new Fleet(lab);
  await fleet.configure({
    agent: { interval: "1s" },
    move: { settle: "0", timeout: "30s" },
    daemon: { schedule: "0 0 1 1 *" },
  });
});

afterEach(async () => {
  const ids = (await lab.api(1, "GET", "/services")).map(({ ID }) => ID);
  if (ids.length > 0) await docker("service", "rm", ...ids);
  await set("active", 1, 2, 3);
});

afterAll(async () => {
  await fleet?.stop();
  await lab?.down();
});

test("a stack service waits for its node, keeps its way back, and returns on its data with no swarmopt running", async () => {
  await set("pause", 1, 3);
  await deployShop("one");
  await awaitOn("shop_db", [2]);
  const first = await inspect("shop_db");
  await lab.api(1, "POST", `/services/shop_db/update?version=${first.Version.Index}`, {
    ...first.Spec,
    Labels: { ...first.Spec.Labels, release: "2" },
  });
  await set("active", 1, 3);
  const { Spec } = await inspect("shop_db");

  const { fates, short } = await drain("node2");
  expect(fates.shop_db).toMatch(/DOWN until the node returns, and comes back on its data/);
  expect(short).toEqual(["shop_db"]);
  await awaitPending("shop_db");
  expect((await swarmopt("explain", "shop_db")).stdout).toMatch(/tied it to node2/);
  expect((await swarmopt("doctor")).stdout).toMatch(/shop_db waits for node2/);
  expect((await swarmopt("uninstall", "--dry-run")).stdout).not.toMatch(/swarmopt-wait/);
  expect((await swarmopt("rollback", "shop_db")).code).toBe(0);
  expect((await inspect("shop_db")).Spec.Labels.release).toBeUndefined();
  expect((await swarmopt("uninstall", "--yes")).stdout).toMatch(/shop_db stays tied to node2/);

  await set("active", 2);
  await awaitOn("shop_db", [2]);
  expect(await everOn("shop_db")).toEqual([2]);
  expect(await startsOn(2)).toEqual(["one", "one", "one", "one"]);

  const tasks = await runningIds("shop_db");
  await waitFor("the tie to go", async () => /Took out the tie/.test((await swarmopt("recover")).stdout));
  await expectNothingLeft();
  expect((await inspect("shop_db")).Spec).toEqual({ ...Spec, Labels: first.Spec.Labels });
  expect(await runningIds("shop_db")).toEqual(tasks);
});

test.skipIf(IS_SHORT)(
  "replicas with data on several nodes neither start empty nor join another's volume, over two drains",
  async () => {
    await deploy(lab, "store", { replicas: 2, on: [2, 3], flags: VOLUME("store") });
    const stays = (await lab.runningTasks("store")).find(({ NodeID }) => NodeID === lab.nodeId(3)).ID;
    await drain("node2");
    await awaitPending("store");
    expect(await runningIds("store")).toEqual([stays]);
    expect((await swarmopt("explain", "store")).stdout).toMatch(/node1 +0 +no +constraint: a drain tied it/);

    await drain("node3");
    await docker("service", "update", "-d", "--no-resolve-image", "--label-add", "edited=meanwhile", "store");
    expect((await swarmopt("recover")).stdout).toMatch(/Renewed the waiting task of store/);
    await set("active", 2);
    await awaitOn("store", [2]);
    expect((await swarmopt("recover")).stdout).toMatch(/store stays tied to node/);
    await set("active", 3);
    await awaitOn("store", [2, 3]);
    const tasks = await runningIds("store");
    // The tie stays for as long as Swarm watches the last update.
    await waitFor("the tie to go", async () => (await swarmopt("recover")).stdout.includes("Took out the tie"));
    await expectNothingLeft();
    expect([await everOn("store"), await runningIds("store")]).toEqual([[2, 3], tasks]);
  },
);

test("a drain that would lose data or restart other replicas is refused, and leaves all as it was", async () => {
  await deploy(lab, "cache", { on: [2], flags: ["--mount", "type=volume,target=/scratch"] });
  await deploy(lab, "store", { replicas: 2, on: [2, 3], flags: VOLUME("store") });
  const state = () => Promise.all([runningIds("cache"), runningIds("store"), docker("node", "ls")]);
  const before = await state();
  expect(await swarmopt("drain", "node2", "--yes")).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/anonymous volume at \/scratch.*swarmopt set cache ignore-mounts=\/scratch/),
  });

  // New credentials restart nothing by themselves, but make the next change of placement restart every task.
  expect((await swarmopt("set", "cache", "ignore-mounts=/scratch")).code).toBe(0);
  const { Version, Spec } = await inspect("store");
  const { Constraints } = (await lab.runningTasks("store"))[0].Spec.Placement;
  const spec = {
    ...Spec,
    TaskTemplate: { ...Spec.TaskTemplate, Placement: { ...Spec.TaskTemplate.Placement, Constraints } },
  };
  await postWithCredentials(`/services/store/update?version=${Version.Index}`, spec);
  expect(await swarmopt("drain", "node2", "--yes")).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/would restart its replicas on other nodes/),
  });
  await expectNothingLeft();
  expect(await state()).toEqual(before);
});

test.skipIf(IS_SHORT)("a drain that loses its manager halfway is undone by recover, and restarts nothing", async () => {
  await deploy(lab, "store", { replicas: 2, on: [2, 3], flags: VOLUME("store") });
  const [tasks, { Spec }] = [await runningIds("store"), await inspect("store")];
  // The first write to the service is the trial, and after the third only the node is left to drain.
  for (const writes of [1, 3]) {
    let left = writes;
    const allows = (method, path) => left > 0 && (method !== "POST" || !path.includes("/services/") || left-- > 0);
    const proxy = await startProxy(lab.socket(1), join(fleet.folder, `proxy${writes}.sock`), allows);
    const command = [process.execPath, CLI, "drain", "node2", "--yes", "--config", fleet.config];
    const { code } = await finished(lab.spawnOn(1, "env", [`DOCKER_HOST=${proxy.env.DOCKER_HOST}`, ...command]));
    proxy.close();
    const availability = async () => (await lab.api(1, "GET", "/nodes/node2")).Spec.Availability;
    expect([code, await availability()]).toEqual([1, "pause"]);
    expect((await inspect("store")).Spec.Labels).toHaveProperty(["swarmopt.tied"]);

    expect((await swarmopt("recover")).code).toBe(0);
    await expectNothingLeft();
    expect([await availability(), await runningIds("store")]).toEqual(["active", tasks]);
    expect((await inspect("store")).Spec).toEqual(Spec);
  }
});

test.skipIf(IS_SHORT)(
  "jobs and services that Swarm does not restart meet the fate that the drain foretold",
  async () => {
    await set("pause", 1, 3);
    const create = (name, ...rest) =>
      docker("service", "create", "-d", "--no-resolve-image", "--stop-grace-period=1s", "--name", name, ...rest);
    const failsOnce = "[ -e /data/failed ] && exec sleep 1d; touch /data/failed; exit 1";
    await create("once", "--restart-condition=none", IMAGE, "sleep", "1d");
    await create(
      "spent",
      "--restart-max-attempts=1",
      "--restart-delay=0s",
      ...VOLUME("spent"),
      IMAGE,
      "sh",
      "-c",
      failsOnce,
    );
    await create("job", "--mode=replicated-job", IMAGE, "sleep", "1d");
    await create("everywhere", "--mode=global-job", IMAGE, "sleep", "1d");
    await create(
      "done",
      "--mode=global",
      "--restart-condition=on-failure",
      "--constraint=node.hostname==node2",
      IMAGE,
      "true",
    );
    const names = ["once", "spent", "job", "everywhere"];
    const live = async (name) => (await lab.tasks(name)).filter(({ Status }) => Status.State === "running");
    await waitFor("a second attempt", async () => (await lab.tasks("spent")).length === 2);
    await waitFor("all to run", async () => (await Promise.all(names.map(live))).every(({ length }) => length === 1));
    await waitFor("done to end", async () => (await lab.tasks("done"))[0]?.Status.State === "complete");
    await set("active", 1, 3);

    expect((await drain("node2")).fates).toEqual({
      once: expect.stringMatching(/FOR GOOD: its restart condition is none/),
      spent: expect.stringMatching(/^stops FOR GOOD: it has used up/),
      job: expect.stringMatching(/^runs on here/),
      everywhere: expect.stringMatching(/^runs on here/),
    });
    const counts = async (name) => [(await lab.tasks(name)).length, (await live(name)).length];
    const expected = [
      [1, 0],
      [2, 0],
      [1, 1],
      [1, 1],
      [1, 0],
    ];
    expect(await Promise.all([...names, "done"].map(counts))).toEqual(expected);

    // Once a new service runs there, Swarm has dealt with the node's return.
    await set("active", 2);
    await create("witness", "--mode=global", IMAGE, "sleep", "1d");
    await awaitOn("witness", [1, 2, 3]);
    await swarmopt("recover");
    expect(await Promise.all([...names, "done"].map(counts))).toEqual(expected);
  },
);

test.skipIf(IS_SHORT)(
  "a daemon puts back the tie that a deploy drops, and takes it out once the service is back",
  async () => {
    await set("pause", 1, 2);
    await deployShop("one");
    await awaitOn("shop_db", [3]);
    await set("active", 1, 2);
    await drain("node3");
    const daemon = fleet.start(1, "daemon");
    await waitFor("the daemon", () => daemon.logged("daemon started").length > 0);

    await deployShop("two");
    await waitFor("the tie", () =>
      daemon.logged().some(({ action }) => action?.startsWith("Tied shop_db to node3 again")),
    );
    await awaitPending("shop_db");
    await awaitOn("shop_db", []);
    await set("active", 3);
    await awaitOn("shop_db", [3]);
    expect(await startsOn(3)).toEqual(["one", "two", "one", "two"]);
    await waitFor("the tie to go", () => daemon.logged().some(({ action }) => action?.startsWith("Took out the tie")));
    await expectNothingLeft();
    await daemon.stop();
  },
);
