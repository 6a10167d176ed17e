import { readFileSync, writeFileSync } from "node:fs";
import { afterAll, beforeAll, expect, test } from "vitest";
import { Fleet } from "../support/fleet.js";
import { leftovers, makeBusiest, swarmoptOn, volumeFolder, volumeStates, WriterStack } from "../support/lab-data.js";
import { IMAGE, startLab, waitFor } from "../support/lab.js";
import { importNodeImage } from "../support/node-image.js";
import { IS_SHORT } from "../support/short.js";

const ROLLING_BACK = { update_config: { failure_action: "rollback", monitor: "2s" } };

let lab, fleet, shop, firstSpec;
const swarmopt = (...args) => swarmoptOn(lab, 1, ...args);
const setAvailability = (n, to) =>
  waitFor("the node's update", () => lab.docker(1, "node", "update", `--availability=${to}`, `node${n}`));

beforeAll(async () => {
  lab = await startLab();
  fleet = new Fleet(lab);
  await Promise.all([importNodeImage(lab), fleet.configure({ dashboard: { enable: false } })]);
  shop = await new WriterStack(lab, "shop").deployOn(2);
  await makeBusiest(lab, 2);
  firstSpec = (await shop.inspect()).Spec;
  await lab.docker(3, "volume", "create", "shop_db");
  writeFileSync(`${volumeFolder(lab, 3, "shop_db")}/log`, "1\n");
});
afterAll(async () => {
  await fleet?.stop();
  await lab?.down();
});

test("data and doctor name the service that a deploy could part from its volume", async () => {
  const [{ json, stderr }, doctor] = await Promise.all([swarmopt("data", "--format", "json"), swarmopt("doctor")]);
  expect(json?.data, stderr).toMatchObject([
    {
      source: "shop_db",
      services: ["shop_db"],
      nodes: ["node2"],
      atRisk: true,
      copies: [{ node: "node3", kind: "volume" }],
    },
  ]);
  expect(json.data[0].bytes).toBeGreaterThan(0);
  expect(doctor.stdout).toMatch(/WARN +data +shop_db could start on another node/);
  expect(await leftovers(lab)).toEqual([]);
});

test("keep asks first, restarts nothing, and release puts everything back", async () => {
  const tasks = await shop.taskIds();
  expect((await swarmopt("data", "keep")).stderr).toContain("Add --yes");
  expect(await volumeStates(lab, "shop_db")).toEqual(["absent", "open", "open"]);

  const kept = await swarmopt("data", "keep", "--yes");
  expect(kept.stdout, kept.stderr).toContain("Set aside the older copy of shop_db on node3.");
  expect(await volumeStates(lab, "shop_db")).toEqual(["guard", "open", "guard"]);
  expect(await shop.constraints()).toEqual([`node.id == ${lab.nodeId(2)}`]);

  const released = await swarmopt("data", "release", "shop", "--yes");
  expect(released.code, released.stderr).toBe(0);
  expect(await volumeStates(lab, "shop_db")).toEqual(["absent", "open", "open"]);
  expect(readFileSync(`${volumeFolder(lab, 3, "shop_db")}/log`, "utf8")).toBe("1\n");
  expect(await shop.inspect()).toMatchObject({ Spec: firstSpec, PreviousSpec: firstSpec });
  expect([await shop.constraints(), await shop.taskIds(), await leftovers(lab)]).toEqual([[], tasks, []]);
});

test("network, per-node and templated volumes are left alone, and a start-first service is refused", async () => {
  const remote = (type, device) => `volume-opt=type=${type},volume-opt=device=${device},volume-opt=o=addr=10.77.0.1`;
  const services = {
    nfs: ["--replicas=0", `--mount=source=nfs,target=/data,${remote("nfs", ":/export")}`],
    cifs: ["--replicas=0", `--mount=source=cifs,target=/data,${remote("cifs", "//10.77.0.1/share")}`],
    everywhere: ["--mode=global", "--mount=source=everywhere,target=/data"],
    slotted: ["--mount=source=slot{{.Task.Slot}},target=/data"],
    spread: ["--replicas=2", "--replicas-max-per-node=1", "--mount=source=spread,target=/data"],
    eager: ["--update-order=start-first", "--mount=source=eager,target=/data"],
  };
  for (const [name, flags] of Object.entries(services))
    await lab.docker(
      1,
      "service",
      "create",
      "-d",
      "--no-resolve-image",
      `--name=${name}`,
      "--network=host",
      "--stop-signal=KILL",
      ...flags,
      IMAGE,
      "sleep",
      "1d",
    );
  await waitFor("both replicas", async () => (await lab.runningTasks("spread")).length === 2);
  const { code, stderr } = await swarmopt("data", "keep", ...Object.keys(services), "--yes");
  await lab.docker(1, "service", "rm", ...Object.keys(services));
  expect([code, stderr.match(/is left alone/g)?.length], stderr).toEqual([1, 5]);
  expect(stderr).toContain("eager updates start-first");
});

test("scaling a kept service adds no writer", async () => {
  expect((await swarmopt("data", "keep", "shop_db", "--yes")).code).toBe(0);
  await lab.docker(1, "service", "scale", "-d", "shop_db=2");
  await waitFor("a waiting replica", async () =>
    (await lab.tasks("shop_db")).some(({ Status }) => /max replicas/.test(Status.Err)),
  );
  await lab.docker(1, "service", "scale", "-d", "shop_db=1");
  expect(shop.mishaps()).toEqual([]);
});

test.skipIf(IS_SHORT)("a kept service waits for its drained node", async () => {
  await setAvailability(2, "drain");
  await waitFor("the task to end", () => shop.story().at(-1).what === "end");
  expect((await swarmopt("doctor")).stdout).toMatch(/WARN +data +shop_db waits for node2/);
  await setAvailability(2, "active");
  await shop.writes("db", { node: 2 });
  expect(shop.mishaps()).toEqual([]);
});

test("with no daemon, guards keep a deploy on its data", async () => {
  await waitFor("the ballast", async () => (await lab.runningTasks("ballast2")).length === 3);
  await shop.deploy();
  await shop.writes("db", { node: 2 });
  expect(JSON.stringify(await lab.tasks("shop_db"))).toContain("the-data-is-on-another-node");
  expect(shop.mishaps()).toEqual([]);
});

test("a daemon lands a good deploy on its data, and leaves Swarm to roll a broken one back", async () => {
  shop.services.db = { deploy: ROLLING_BACK, linger: 1 };
  const daemon = fleet.start(1, "daemon", "--mode", "apply");
  await waitFor("the daemon", () => daemon.logged("daemon started").length > 0);
  await swarmopt("doctor");
  for (let round = 0; round < 2; round++) {
    await shop.deploy();
    await shop.writes("db", { node: 2, timeoutMs: 20_000 });
    await waitFor("the update to end", async () => (await shop.inspect()).UpdateStatus?.State !== "updating");
  }
  const good = shop.release;
  const { UpdateConfig, TaskTemplate } = (await shop.inspect()).Spec;
  // With a limit on replicas, every second rollback would wait for a minute.
  expect([UpdateConfig.FailureAction, TaskTemplate.Placement?.MaxReplicas]).toEqual(["rollback", undefined]);
  await shop.deploy({ environment: { BROKEN: "1" } });
  await waitFor("the rollback", async () => (await shop.inspect()).UpdateStatus?.State.startsWith("rollback"));
  await shop.writes("db", { node: 2, release: good, timeoutMs: 20_000 });
  expect(await shop.constraints()).toHaveLength(1);
  expect(shop.mishaps()).toEqual([]);
});

test("a node that was cut off starts no second writer when it returns", async () => {
  const availability = async () => (await lab.api(1, "GET", `/nodes/${lab.nodeId(2)}`)).Spec.Availability;
  const starts = () => shop.story().filter(({ what }) => what === "start").length;
  const before = starts();
  await lab.cut(2);
  await waitFor("the node to be paused", async () => (await availability()) === "pause").finally(() => lab.heal(2));
  await waitFor("the new task", () => starts() > before);
  expect([shop.mishaps(), await availability()]).toEqual([[], "active"]);
});

test.skipIf(IS_SHORT)("both kinds of rollback by hand return a kept service to its previous deploy", async () => {
  const previous = shop.story().at(-1).release;
  for (const rollBack of [
    () => lab.docker(1, "service", "rollback", "-d", "shop_db"),
    () => swarmopt("rollback", "shop_db"),
  ]) {
    await shop.deploy();
    await shop.writes("db", { node: 2 });
    await waitFor("the update to end", async () => (await shop.inspect()).UpdateStatus?.State !== "updating");
    await rollBack();
    await shop.writes("db", { node: 2, release: previous, timeoutMs: 20_000 });
    await waitFor(
      "the rollback to end",
      async () => !/^updating|started/.test((await shop.inspect()).UpdateStatus?.State),
    );
  }
  expect(shop.mishaps()).toEqual([]);
});

test("a daemon in apply mode keeps a new service, and guards a node that joins", async () => {
  const blog = new WriterStack(lab, "blog");
  await lab.docker(3, "swarm", "leave");
  await lab.docker(1, "node", "rm", "--force", "node3");
  await blog.deploy();
  await waitFor("the new service to be tied", async () => (await blog.constraints()).length === 1);
  expect(new Set(await volumeStates(lab, "blog_db"))).toEqual(new Set(["absent", "guard", "open"]));
  const token = await lab.docker(1, "swarm", "join-token", "-q", "worker");
  await lab.docker(3, "swarm", "join", "--advertise-addr", lab.address(3), "--token", token, `${lab.address(1)}:2377`);
  await waitFor("its guard", async () => (await volumeStates(lab, "blog_db"))[2] === "guard", { timeoutMs: 15_000 });
});

test("uninstall leaves every volume usable", async () => {
  await fleet.stop();
  const tasks = await shop.taskIds();
  const { code, stderr } = await swarmopt("uninstall", "--yes");
  expect(code, stderr).toBe(0);
  expect([...(await volumeStates(lab, "shop_db")), ...(await volumeStates(lab, "blog_db"))]).not.toContain("guard");
  expect([await shop.constraints(), await shop.taskIds()]).toEqual([[], tasks]);
  expect(await lab.api(1, "GET", "/configs")).toEqual([]);
});
