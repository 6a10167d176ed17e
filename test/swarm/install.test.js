import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { startLab, waitFor } from "../support/lab.js";
import { blockPort, Site, wholeFootprint } from "../support/lab-install.js";
import { kernelLimits, taskContainer } from "../support/lab-limits.js";
import { importNodeImage } from "../support/node-image.js";
import { IS_SHORT } from "../support/short.js";
import { deploy } from "../support/workloads.js";

let lab;
let site;
let before;
let daemon;

const weight = async () => kernelLimits(lab, 2, await taskContainer(lab, 2, "batch")).weight;

beforeAll(async () => {
  lab = await startLab({ nodes: 2 });
  site = new Site(lab, 1, { settings: { agent: { interval: "500ms" } } });
  await Promise.all([
    importNodeImage(lab, [2]),
    deploy(lab, "batch", { on: [2], flags: ["--label", "swarmopt.cpu-weight=500"] }),
  ]);
  before = await wholeFootprint(lab);
});

afterAll(async () => {
  await site?.close();
  await lab?.down();
});

test("a dry run, or a run that cannot ask, changes nothing", async () => {
  const [dry, unasked] = await Promise.all([site.json("install", "--dry-run"), site.run("install")]);

  expect(dry.steps.map(({ kind }) => kind)).toEqual(["secrets", "agents", "wait"]);
  expect(unasked).toMatchObject({ code: 1, stderr: expect.stringContaining("--yes") });
  expect(readdirSync(site.folder, { recursive: true })).toEqual(["etc", "etc/config.yaml"]);
  expect(await wholeFootprint(lab)).toEqual(before);
});

test("one command has every node measured and limited, and its agent is no service of the user's", async () => {
  const result = await site.json("install", "--yes");
  expect(result).toMatchObject({ code: 0, nodes: [{ code: "no-daemon" }, { node: "node2", status: "reporting" }] });
  daemon = await site.startDaemon(result.daemon.command);
  await waitFor("the limit", async () => (await weight()) === 500);

  const [measured, snapshot] = await Promise.all([site.measured(), site.json("snapshot")]);
  expect(measured).toEqual(["node1", "node2"]);
  expect(snapshot.services.map(({ name }) => name)).toEqual(["batch"]);
  expect(site.query("SELECT service FROM series")).toEqual([{ service: "batch" }]);
});

test.skipIf(IS_SHORT)("with the port blocked on a node, it names that node and the port", async () => {
  const unblock = await blockPort(lab, 2, "REJECT");
  const { code, stdout } = await site.run("install", "--yes", "--wait", "3s").finally(unblock);

  expect(code).toBe(1);
  expect(stdout).toMatch(/^node2: Its agent.* TCP port 7947 on node1/m);
});

test("uninstall stops the daemon, leaves all as it was, and keeps the history", async () => {
  const { code, stderr } = await site.run("uninstall", "--yes");

  expect({ code, stderr }).toEqual({ code: 0, stderr: "" });
  expect((await daemon.ended).code).toBe(0);
  expect(await wholeFootprint(lab)).toEqual(before);
  expect(existsSync(join(site.dataDir, "swarmopt.db"))).toBe(true);
});
