import { readdirSync } from "node:fs";
import { afterAll, beforeAll, expect, test } from "vitest";
import { Fleet } from "../support/fleet.js";
import { IMAGE, startLab, waitFor } from "../support/lab.js";
import { containerOf, HOG, VICTIM } from "../support/lab-contention.js";
import { kernelLimits, taskContainer, writeRate } from "../support/lab-limits.js";
import { IS_SHORT } from "../support/short.js";

const RATE = 5 * 1024 ** 2;
const FIXED = [
  "swarmopt.cpuset=1",
  "swarmopt.io.write-bps=5MB/s",
  "swarmopt.cpu-weight=500",
  "swarmopt.memory-soft=1g",
];

let lab;
let fleet;
let daemon;
let agent;
let victim;
let hog;
const originals = {};

function create(name, n, labels, { flags = [], script = "exec sleep 1d" } = {}) {
  const placement = ["--constraint", `node.hostname==node${n}`, "--restart-delay", "0s", "--stop-grace-period", "0s"];
  const labelled = labels.flatMap((label) => ["--label", label]);
  const common = ["service", "create", "--detach", "--no-resolve-image", "--name", name];
  return lab.docker(1, ...common, ...placement, ...labelled, ...flags, IMAGE, "sh", "-c", script);
}

const limitsOf = async (n, service) => kernelLimits(lab, n, await taskContainer(lab, n, service));
const isLimited = async (n, service) => (await limitsOf(n, service)).writeBps === RATE;

const isLifted = () => !hog.isHeld() && victim.limits().weight === 100;

async function limits(...args) {
  const { code, stdout, stderr } = await fleet.run(1, "limits", ...args, "--format", "json");
  expect({ code, stderr }).toEqual({ code: 0, stderr: "" });
  return JSON.parse(stdout);
}

beforeAll(async () => {
  lab = await startLab({ nodes: 2 });
  fleet = new Fleet(lab);
  await Promise.all([
    create("near", 1, FIXED, { flags: ["--limit-memory", "64m"] }),
    create("far", 2, []),
    create("wrong", 2, ["swarmopt.cpuset=4000", "swarmopt.io.read-bps=fast"]),
    create("victim", 2, [], { script: VICTIM }),
    create("hog", 2, [], { script: HOG }),
    fleet.configure({
      agent: { interval: "500ms" },
      services: [{ name: "far", cpuset: 1, "io.write-bps": "5MB" }],
      limits: { interval: "1s", lapseAfter: "3s" },
    }),
  ]);
  [victim, hog] = [await containerOf(lab, 2, "victim"), await containerOf(lab, 2, "hog")];
  await hog.pause();
  // A value that someone set by hand is an original too.
  await lab.docker(1, "update", "--cpu-shares", "777", await taskContainer(lab, 1, "near"));
  originals.near = await limitsOf(1, "near");
  for (const service of ["far", "wrong", "victim", "hog"]) originals[service] = await limitsOf(2, service);
  [daemon, agent] = [fleet.start(1, "daemon"), fleet.start(2, "agent")];
});

afterAll(async () => {
  await fleet?.stop();
  await lab?.down();
});

test("labels and rules are enforced by the daemon and the agent, and read back", async () => {
  await waitFor("the limits", async () => (await isLimited(1, "near")) && isLimited(2, "far"));
  const view = await waitFor("every node's word", async () => {
    const found = await limits();
    return found.limits.every(({ state }) => state === "in force" || state === "failed") && found;
  });

  const near = await limitsOf(1, "near");
  expect(near).toMatchObject({ cpuset: "1", weight: 500, writeBps: RATE });
  // Some kernels accept cgroup v1's soft limit and drop it, and then the report must say so.
  expect(view.limits.find(({ service, limit }) => service === "near" && limit === "memory")).toMatchObject({
    wanted: 64 * 1024 ** 2,
    actual: near.memory,
    state: near.memory > 0 ? "in force" : "failed",
  });
  expect(await limitsOf(2, "far")).toEqual({ ...originals.far, cpuset: "1", writeBps: RATE });
  expect(await limitsOf(2, "wrong")).toEqual(originals.wrong);
  expect(view.limits.filter(({ service }) => service === "far" || service === "wrong")).toMatchObject([
    { node: "node2", limit: "cpuset", wanted: "1", actual: "1", state: "in force" },
    { limit: "writeBps", wanted: RATE, actual: RATE, state: "in force" },
    { limit: "cpuset", wanted: "4000", state: "failed", reason: expect.stringContaining("has only the CPUs") },
  ]);
  expect(view.faults).toEqual([{ service: "wrong", fault: expect.stringContaining("io.read-bps=fast") }]);
  console.info((await fleet.run(1, "limits")).stdout);
});

test("a write limit holds a direct writer, and follows the task to its replacement", async () => {
  const first = await taskContainer(lab, 2, "far");
  await lab.docker(2, "kill", first);
  await waitFor(
    "a limited replacement",
    async () => (await taskContainer(lab, 2, "far")) !== first && isLimited(2, "far"),
  );
  const replacement = await taskContainer(lab, 2, "far");

  expect(await lab.docker(2, "exec", replacement, "cat", "/proc/self/status")).toMatch(/Cpus_allowed_list:\t1\n/);
  expect(Math.abs((await writeRate(lab, 2, replacement, 20)) / RATE - 1)).toBeLessThan(0.1);
});

test("a label on the victim alone has a hog held back, and nothing before the hog runs", async () => {
  expect((await fleet.run(1, "set", "victim", "limits=auto")).code).toBe(0);
  await waitFor("the target", async () => (await limits()).targets[0]?.state === "in force");
  expect(hog.limits()).toEqual(originals.hog);

  await hog.unpause();
  await waitFor("the hold", hog.isHeld);
  const view = await waitFor("its report", async () => (await limits()).holds.find(({ service }) => service === "hog"));
  expect(view).toMatchObject({ node: "node2", victim: "victim" });
  console.info((await fleet.run(1, "limits")).stdout);
});

test("a pause lifts holds, and leaves fixed limits", async () => {
  await waitFor("a hold", hog.isHeld);
  await fleet.run(1, "pause");
  await waitFor("its lifting", isLifted);

  expect(await isLimited(2, "far")).toBe(true);
  expect((await fleet.run(1, "resume")).code).toBe(0);
});

test("holds end with an agent that is killed, though no other starts", async () => {
  await waitFor("a hold", hog.isHeld);
  await agent.stop("SIGKILL");
  await waitFor("its lifting", isLifted);

  expect([hog.limits(), victim.limits()]).toEqual([originals.hog, originals.victim]);
  agent = fleet.start(2, "agent");
});

test("holds lapse when the daemon is killed, and fixed limits stay", async () => {
  await waitFor("a hold", hog.isHeld);
  await daemon.stop("SIGKILL");
  await waitFor("the lapse", () => isLifted() && !readdirSync(lab.dataDir).some((name) => name.startsWith("held-")));

  expect([hog.limits(), victim.limits()]).toEqual([originals.hog, originals.victim]);
  expect(await isLimited(2, "far")).toBe(true);
  await hog.pause();
});

test("reset restores the originals, after a restart of the agent and with no daemon", async () => {
  await agent.stop("SIGKILL");
  agent = fleet.start(2, "agent");
  await limits("reset");

  expect(await limitsOf(1, "near")).toEqual(originals.near);
  expect(await limitsOf(2, "far")).toEqual(originals.far);
});

test.skipIf(IS_SHORT)(
  "a daemon honours the reset until apply ends it, and a reset wins over a daemon and an agent on one node",
  async () => {
    daemon = fleet.start(1, "daemon");
    fleet.start(1, "agent");
    await waitFor("its warning of the bad label", () => daemon.logged("a limit cannot be read").length > 0);
    expect((await limits()).limits.map(({ state }) => state)).toEqual(Array(7).fill("off"));
    expect(await limitsOf(1, "near")).toEqual(originals.near);

    await limits("apply", "far");
    expect([await isLimited(1, "near"), await isLimited(2, "far")]).toEqual([false, true]);
    await fleet.run(1, "limits", "apply", "near");
    expect(await isLimited(1, "near")).toBe(true);
    await limits("reset");
    expect(await limitsOf(1, "near")).toEqual(originals.near);
    expect(await limitsOf(2, "far")).toEqual(originals.far);
  },
);
