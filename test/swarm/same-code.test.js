import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { Fleet } from "../support/fleet.js";
import { IMAGE, startLab, waitFor } from "../support/lab.js";
import { deploy } from "../support/workloads.js";

const REGISTRY = "10.77.0.1:5000";
const folder = mkdtempSync(join(tmpdir(), "swarmopt-registry-"));
let lab;
let fleet;
let registry;

function write(name, text) {
  writeFileSync(join(folder, name), text, { mode: 0o755 });
  return join(folder, name);
}

beforeAll(async () => {
  const flags = `--insecure-registry ${REGISTRY} $([ $(hostname) = node3 ] || echo --node-generic-resource gpu=1)`;
  process.env.SWARM_LAB_DOCKERD = write("dockerd", `#!/bin/sh\nexec dockerd ${flags} "$@"\n`);
  lab = await startLab({ nodes: 3 }).finally(() => delete process.env.SWARM_LAB_DOCKERD);
  const config = { version: "0.1", storage: { inmemory: {} }, http: { addr: REGISTRY }, log: { level: "error" } };
  registry = lab.spawnOn(1, "docker-registry", ["serve", write("registry.yml", JSON.stringify(config))]);
  for (const stream of [registry.stdout, registry.stderr]) stream.resume();
  fleet = new Fleet(lab);
  await fleet.configure({ agent: { interval: "1s" } });
});

afterAll(async () => {
  registry?.stop();
  await fleet?.stop();
  await lab?.down();
  rmSync(folder, { recursive: true });
});

/** Makes, on one node, an image that differs from every other by its `VERSION`. */
async function build(n, tag, version) {
  const container = await lab.docker(n, "create", IMAGE, "true");
  await lab.docker(n, "commit", "--change", `ENV VERSION=${version}`, container, tag);
}

async function versionOf(service) {
  const [{ NodeID, Status }] = await lab.runningTasks(service);
  const n = lab.nodeNumber(NodeID);
  const environment = await lab.docker(n, "inspect", "--format={{.Config.Env}}", Status.ContainerStatus.ContainerID);
  return { n, version: /VERSION=(\w+)/.exec(environment)[1] };
}

const lone = (name, image, ...flags) =>
  deploy(lab, name, { on: [2], image, flags: ["--update-order=start-first", "--update-monitor=100ms", ...flags] });
const move = (service, from, to, ...flags) =>
  fleet.run(1, "move", service, "--from", `node${from}`, "--to", `node${to}`, ...flags);
const dryRun = async (...route) => {
  const { stdout, stderr } = await move(...route, "--dry-run");
  return (stdout + stderr).replace(/\s+/g, " ");
};
const says = (text, ...route) => waitFor(text, async () => (await dryRun(...route)).includes(text));

test("where no agent can tell what the target would run, a person's move says so", async () => {
  await build(2, "lab/app", "one");
  await build(3, "lab/app", "two");
  await lone("app", "lab/app", "--label=swarmopt.move=overlap");
  expect(await dryRun("app", 2, 3)).toMatch(/app can move.*lab\/app(:latest)? has no digest.*might run other code/);

  await build(2, "lab/tool", "one");
  await build(3, "lab/tool", "one");
  await lone("tool", "lab/tool", "--label=swarmopt.move=overlap");
  expect(await move("tool", 2, 3)).toMatchObject({ code: 0, stderr: expect.stringContaining("might run other code") });
});

test("one tag that is two images on two nodes, or none on a third, does not move", async () => {
  for (const n of [2, 3]) fleet.start(n, "agent");
  // Without a daemon, the move itself collects what the agents know.
  await waitFor("the agents", () => fleet.processes.filter((each) => each.logged("Found a manager")[0]).length === 2);
  const [other, missing] = [await move("app", 2, 3), await move("app", 2, 1)];
  expect(other).toMatchObject({ code: 1, stderr: expect.stringContaining("would be other code on node3") });
  expect(missing).toMatchObject({ code: 1, stderr: expect.stringContaining("node1 does not have lab/app") });
  expect(await lab.tasks("app")).toHaveLength(1);
  expect(await versionOf("app")).toEqual({ n: 2, version: "one" });
});

test("a tag moves while its registry serves what runs, and not once it serves newer code", async () => {
  fleet.start(1, "daemon");
  const tag = `${REGISTRY}/api:stable`;
  await build(1, tag, "old");
  await lab.docker(1, "push", tag);
  await build(3, tag, "stale");
  await lone("api", tag);
  await waitFor("an allowed move", async () => /^api can move(?!.*no digest)/.test(await dryRun("api", 2, 3)));
  expect(await move("api", 2, 3)).toMatchObject({ code: 0 });
  expect(await versionOf("api")).toEqual({ n: 3, version: "old" });

  await build(1, tag, "new");
  await lab.docker(1, "push", tag);
  await says("would be other code on node2", "api", 3, 2);
  expect(await move("api", 3, 2)).toMatchObject({ code: 1 });
  expect(await versionOf("api")).toEqual({ n: 3, version: "old" });
});

test("a generic resource, a restart condition and a Docker socket are read from the engine", async () => {
  const mount = "--mount=type=bind,source=/var/run/docker.sock,target=/socket";
  await Promise.all([
    lone("model", IMAGE, "--generic-resource=gpu=1"),
    lone("batch", IMAGE, "--restart-condition=none"),
    lone("watcher", IMAGE, mount),
  ]);
  await says("model can move", "model", 2, 1);
  expect(await dryRun("model", 2, 3)).toContain("node3 does not have gpu=1");
  expect(await dryRun("batch", 2, 3)).toContain("runs once");
  await says("the Docker socket of a worker, and node1 is a manager", "watcher", 2, 1);
});

test("agents name the export behind a network volume, and keep its password", async () => {
  const create = (n, ...options) =>
    lab.docker(n, "volume", "create", ...options.map((each) => `--opt=${each}`), "files");
  await create(2, "type=cifs", "device=//10.77.0.9/files", "o=password=hunter2");
  await create(3);
  const { default: Sqlite } = await import("better-sqlite3");
  const database = new Sqlite(join(lab.dataDir, "swarmopt.db"), { readonly: true });
  const facts = (n) => database.prepare("SELECT facts FROM nodes WHERE id = ?").pluck().get(lab.nodeId(n));
  await waitFor("both volumes", () => [2, 3].every((n) => facts(n).includes('"files"')));
  expect([2, 3].map((n) => JSON.parse(facts(n)).volumes)).toEqual([
    [{ name: "files", storage: expect.any(String) }],
    [{ name: "files" }],
  ]);
  expect(facts(2)).not.toContain("hunter2");
  database.close();
});
