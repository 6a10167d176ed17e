import { readFileSync, writeFileSync } from "node:fs";
import { afterAll, beforeAll, expect, test } from "vitest";
import { expectOneLineFailure } from "../support/cli.js";
import { Fleet } from "../support/fleet.js";
import { startLab, waitFor } from "../support/lab.js";
import { IS_SHORT } from "../support/short.js";
import { deploy, steadyLoad, taskCounts } from "../support/workloads.js";

const SETTINGS = {
  agent: { interval: "1s" },
  load: { window: "20s", minHistory: "3s" },
  move: { settle: "0" },
  daemon: { schedule: "*/3 * * * * *" },
  plan: { planner: "aco", iterations: 5 },
};

let lab;
let fleet;
let daemon;
const swarmopt = (...args) => lab.swarmopt([...args, "--config", fleet.config]);
const json = async (...args) => JSON.parse((await swarmopt(...args, "--format", "json")).stdout);

beforeAll(async () => {
  lab = await startLab({ nodes: 3 });
  fleet = new Fleet(lab);
  await Promise.all([
    fleet.configure(SETTINGS),
    deploy(lab, "web", { replicas: 3, on: [2], workload: steadyLoad(0.1, 10) }),
    deploy(lab, "db", { on: [2], flags: ["--mount", "source=data,target=/data"] }),
    lab.docker(
      1,
      "service",
      "create",
      "-d",
      "--no-resolve-image",
      "--name",
      "lost",
      "--constraint",
      "node.labels.gpu==1",
      "lab/busybox",
    ),
  ]);
  daemon = fleet.start(1, "daemon");
  fleet.start(2, "agent");
});

afterAll(async () => {
  await fleet?.stop();
  await lab?.down();
});

test("top shows a worker's tasks from the manager, with totals", async () => {
  const [web] = await waitFor("samples", async () => {
    const { services } = await json("top", "services");
    return services[0].measured === 3 && services;
  });
  expect(web.name).toBe("web");
  expect(web.usage.cpu).toBeGreaterThan(0.15);
  expect(web.usage.cpu).toBeLessThan(0.45);
  expect((await swarmopt("top", "tasks", "--filter", "NODE2", "--sort", "name", "--limit", "2")).stdout).toMatch(
    /^TASK .*\ndb\.1 +node2 .*\nweb\.1 .*\n\nThis is the latest sample/,
  );
  expect((await swarmopt("top")).stdout).toMatch(/node3 +0 +not measured/);
});

test("explain says why a service is pending or pinned", async () => {
  expect((await swarmopt("explain", "lost")).stdout).toMatch(
    /Pending, 1 task: no suitable node[^]*node1 +0 +no +constraint: node1 fails/,
  );
  expect((await swarmopt("explain", "db")).stdout).toMatch(
    /local volume data +swarmopt set db move=with-data\nnamed like a database.*\none replica/,
  );
});

test("doctor finds the node without an agent, and what would not survive", async () => {
  const { code, stdout } = await fleet.run(1, "doctor");
  expect(code).toBe(1);
  expect(stdout).toMatch(/FAIL +agents +Never reported: node3.*\n +Fix: Run swarmopt install/);
  expect(stdout).toMatch(/ok +permissions/);
  expect(stdout).toMatch(/If node2 were lost, db would restart elsewhere without the data/);
  expect(await fleet.run(3, "doctor")).toMatchObject({
    code: 0,
    stdout: expect.stringMatching(/10\.77\.0\.1 takes this node's token/),
  });
  fleet.start(3, "agent");
});

test("a pause stops every move until it is lifted", async () => {
  await swarmopt("pause", "--reason", "audit");
  expectOneLineFailure(await swarmopt("move", "web", "--from", "node2", "--to", "node3"), /Paused by .*audit/);
  await waitFor("the daemon to notice", () =>
    daemon.logged("holding still").some(({ reason }) => reason.includes("audit")),
  );
  expect((await swarmopt("resume")).stdout).toMatch(/^Resumed/);
});

test("SIGHUP reloads the config, and a broken one leaves the old settings", async () => {
  const good = JSON.parse(readFileSync(fleet.config, "utf8"));
  writeFileSync(fleet.config, "daemon: [");
  await daemon.signal("SIGHUP");
  await waitFor("the refusal", () => daemon.logged("reload failed: keeping the old settings").length === 1);
  writeFileSync(fleet.config, JSON.stringify({ ...good, daemon: { schedule: "*/2 * * * * *" } }));
  await daemon.signal("SIGHUP");
  const schedules = () => daemon.logged("daemon started").map(({ schedule }) => schedule);
  await waitFor("the reload", () => schedules().at(-1) === "*/2 * * * * *");
  expect(new Set(schedules().slice(0, -1))).toEqual(new Set(["*/3 * * * * *"]));
});

test.skipIf(IS_SHORT)("history gives a plan's predicted and measured gain", async () => {
  const plan = await json("plan", "--max-moves", "1");
  expect((await swarmopt("apply", String(plan.id), "--yes")).code).toBe(0);
  await waitFor("the verdict", () => daemon.logged("measured a plan's gain").length > 0);
  const { plans, moves } = await json("history");
  expect(moves).toMatchObject([{ service: "web", ok: true, reason: plan.moves[0].reason }]);
  expect(plans).toMatchObject([{ id: plan.id, predictedGain: plan.gain }]);
  expect(Math.abs(plans[0].measuredGain - plan.gain)).toBeLessThan(0.25);
});

test.skipIf(IS_SHORT)(
  "drain names what cannot move, moves the rest first, and returns when the node is empty",
  async () => {
    const before = await taskCounts(lab);
    const moving = before[1] - 1;
    expect((await swarmopt("drain", "node2", "--dry-run")).stdout).toMatch(
      new RegExp(
        `${moving} replicas can move first[^]*db +local volume data +waits for node2: DOWN until the node returns`,
      ),
    );
    expect(await taskCounts(lab)).toEqual(before);
    expect(await json("drain", "node2", "--yes")).toMatchObject({
      results: Array.from({ length: moving }, () => ({ ok: true })),
      short: ["db"],
    });
    const counts = await taskCounts(lab);
    expect([counts[1], counts[0] + counts[2]]).toEqual([0, 3]);
    expect((await lab.api(1, "GET", `/nodes/${lab.nodeId(2)}`)).Spec).toMatchObject({
      Availability: "drain",
      Labels: {},
    });
  },
);
