import { readFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { Fleet } from "../support/fleet.js";
import { finished, startLab, waitFor } from "../support/lab.js";
import { footprint } from "../support/lab-footprint.js";
import { kernelLimits, taskContainer } from "../support/lab-limits.js";
import { deploy } from "../support/workloads.js";

let lab;
let fleet;
let before;

const weight = async () => kernelLimits(lab, 2, await taskContainer(lab, 2, "batch")).weight;
const configs = async () => (await lab.api(1, "GET", "/configs")).map(({ Spec }) => Spec.Name).sort();
const uninstall = (...flags) => fleet.run(1, "uninstall", ...flags);

async function crashInMove(service) {
  const { ID } = await lab.api(1, "GET", `/services/${service}`);
  const request = { serviceId: ID, from: lab.nodeId(1), to: lab.nodeId(2), method: "overlap", timeoutMs: 60_000 };
  const mover = [
    join(import.meta.dirname, "../support/lab-action.js"),
    JSON.stringify({ ...request, killAfter: "steer" }),
  ];
  await finished(lab.spawnOn(1, process.execPath, mover));
  expect((await lab.api(1, "GET", `/nodes/${lab.nodeId(1)}`)).Spec.Availability).toBe("pause");
}

beforeAll(async () => {
  lab = await startLab({ nodes: 2 });
  fleet = new Fleet(lab);
  await Promise.all([
    deploy(lab, "web", { replicas: 2, on: [1] }),
    deploy(lab, "api", { on: [1] }),
    deploy(lab, "batch", { on: [2], flags: ["--label", "swarmopt.cpu-weight=500"] }),
    fleet.configure({ agent: { interval: "500ms" } }),
    lab.docker(1, "node", "update", "--label-add", "swarmopt.price=3", "node2"),
    lab.api(1, "POST", "/configs/create", { Name: "swarmopt-config", Data: btoa("a user's own") }),
  ]);
  before = await footprint(lab);
});

afterAll(async () => {
  await fleet?.stop();
  await lab?.down();
});

test("while a daemon runs, it resets limits and removes nothing", async () => {
  const daemon = fleet.start(1, "daemon");
  fleet.start(2, "agent");
  await waitFor("the limit", async () => (await weight()) === 500);

  const refusal = await uninstall("--yes");
  expect(refusal).toMatchObject({ code: 1, stderr: expect.stringMatching(/daemon on 10\.77\.0\.1 would put/) });
  expect(await weight()).toBe(100);
  expect(await configs()).toContain("swarmopt-limits");

  expect(await fleet.run(1, "limits", "apply")).toMatchObject({ code: 0 });
  await daemon.stop();
});

test("a dry run, or a run that cannot ask, changes nothing", async () => {
  // In this order: no move begins under a pause.
  await crashInMove("web");
  await fleet.run(1, "pause");
  const [names, [dry, unasked]] = [await configs(), await Promise.all([uninstall("--dry-run"), uninstall()])];

  expect(dry.stdout).toMatch(/limits of batch.*open move.*swarmopt-pause.*swarmopt-previous-.*swarmopt-lease/s);
  expect(unasked).toMatchObject({ code: 1, stderr: expect.stringContaining("--yes") });
  expect(await configs()).toEqual(names);
  expect(await weight()).toBe(500);
});

test("afterwards every spec, node, config and cgroup is as it was, the user's own labels included", async () => {
  const { code, stdout, stderr } = await uninstall("--yes");

  expect({ code, stderr }).toEqual({ code: 0, stderr: "" });
  expect(await footprint(lab)).toEqual(before);
  expect(stdout).toMatch(/your own.*service batch +swarmopt\.cpu-weight.*node node2 +swarmopt\.price/s);
  expect(stdout).not.toContain("No agent");
});

test("the manual's lines for the docker CLI alone leave no trace either", async () => {
  const manual = readFileSync(join(import.meta.dirname, "../../docs/guides/install.md"), "utf8");
  const [, script] = /With the docker CLI alone.*?```sh\n(.*?)```/s.exec(manual);
  await crashInMove("api");

  expect(await finished(lab.spawnOn(1, "sh", ["-ec", script]))).toMatchObject({ code: 0, stderr: "" });
  expect(await footprint(lab)).toEqual(before);
});
