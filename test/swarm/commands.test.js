import { spawn } from "node:child_process";
import { chmodSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { expectOneLineFailure, scratch } from "../support/cli.js";
import { Fleet } from "../support/fleet.js";
import { CLI, finished, startLab, waitFor } from "../support/lab.js";
import { startProxy } from "../support/proxy.js";
import { IS_SHORT } from "../support/short.js";
import { deploy, runningTasks, steadyLoad } from "../support/workloads.js";

const SECRET = "hunter2-in-the-environment";
const env = { SWARMOPT_MOVE_SETTLE: "0" };
let lab;

const swarmopt = (...args) => lab.swarmopt(args, { env });
const json = async (...args) => JSON.parse((await swarmopt(...args, "--format", "json")).stdout);
const nodesOf = async (name) =>
  (await lab.runningTasks(name)).map((task) => lab.nodeNumber(task.NodeID)).sort((a, b) => a - b);
const reasonFor = (plan, name) => plan.skipped.find(({ service }) => service === name)?.reason;

beforeAll(async () => {
  lab = await startLab({ nodes: 3 });
  // Only node2 has this image, so only a container there can show its volume.
  await lab.docker(2, "create", "--name", "base", "lab/busybox", "true");
  await lab.docker(2, "commit", "--change", "VOLUME /state", "base", "lab/keeper");
  const secrets = ["--env", `PASSWORD=${SECRET}`, "--label", `proxy.auth=${SECRET}`];
  await Promise.all([
    deploy(lab, "web", { replicas: 3, on: [1], workload: steadyLoad(0.1, 20), flags: secrets }),
    deploy(lab, "keeper", {
      replicas: 2,
      on: [2],
      image: "lab/keeper",
      flags: ["--reserve-cpu", "0.001", "--reserve-memory", "4m"],
    }),
    deploy(lab, "admin", { on: [1] }),
  ]);
});

afterAll(() => lab?.down());

describe("with no daemon or agents", () => {
  test("a dry run says what it measured, writes nothing to Docker, and changes nothing stored", async () => {
    const onManager = await finished(lab.spawnOn(1, process.execPath, [CLI, "plan", "--data-dir", lab.dataDir]));
    expect(onManager.stdout).toMatch(/node1 .* measured briefly\nnode2 .* estimated \(no agent\)/);
    const proxy = await startProxy(lab.socket(1), join(scratch().folder, "proxy.sock"));
    onTestFinished(proxy.close);
    const stored = () =>
      readdirSync(lab.dataDir).map((name) => [name, readFileSync(join(lab.dataDir, name), "base64")]);
    const before = stored();
    const { code, stdout } = await lab.swarmopt(["plan", "--dry-run"], { env: proxy.env });

    expect(code).toBe(0);
    // From another machine it sees node1's tasks, and nothing of what else runs there.
    expect(stdout).toMatch(/node1 .* estimated/);
    expect(stdout).toMatch(/web\.\d +node1 +node[23] +node1 CPU/);
    expect(new Set(proxy.seen.map(({ method }) => method))).toEqual(new Set(["GET"]));
    expect(stored()).toEqual(before);
  });

  test("a snapshot holds no secret, and can be planned from", async () => {
    const { stdout } = await swarmopt("snapshot");
    expect(stdout).not.toContain(SECRET);
    const plan = await json("plan", "--dry-run", "--snapshot", scratch().write("swarm.json", stdout));
    expect(plan.moves.map((move) => move.service)).toEqual(["web", "web"]);
    expect(reasonFor(plan, "keeper")).toMatch(/not inspected/);
  });

  test("rebalance refuses to act on estimates", async () => {
    const before = await runningTasks(lab);
    expectOneLineFailure(await swarmopt("rebalance"), /node2, node3 is only estimated/);
    expect(await runningTasks(lab)).toEqual(before);
  });

  test("apply refuses a plan that is old, foreign, unconfirmed or used, and carries out the rest", async () => {
    const plan = await json("plan");
    const file = (changes) => scratch().write("plan.json", { ...plan, ...changes });
    expectOneLineFailure(await swarmopt("apply", file({ createdAt: "2020-01-01T00:00:00Z" }), "--yes"), /stale/);
    expectOneLineFailure(await swarmopt("apply", file({ swarmId: "other" }), "--yes"), /another swarm/);
    expectOneLineFailure(await swarmopt("apply"), /--yes/);
    const moves = [{ ...plan.moves[0], service: "admin" }];
    expectOneLineFailure(await swarmopt("apply", file({ moves }), "--yes"), /one replica, stop-first/);
    expect(await nodesOf("web")).toEqual([1, 1, 1]);

    expect(await swarmopt("apply", "--yes")).toMatchObject({
      code: 0,
      stdout: expect.stringContaining("Done: 2 moves"),
    });
    expect(await nodesOf("web")).toEqual([1, 2, 3]);
    expectOneLineFailure(await swarmopt("apply", String(plan.id), "--yes"), /has been run already/);
    expectOneLineFailure(await swarmopt("apply", file(), "--yes"), /cannot move/);
  });

  test.skipIf(IS_SHORT)("move needs leave to restart a lone replica", async () => {
    const move = ["move", "admin", "--from", "node1", "--to", "node3"];
    expectOneLineFailure(await swarmopt(...move), /swarmopt set admin move=restart/);
    expectOneLineFailure(await swarmopt(...move.with(5, "nod3")), /Did you mean node3\?/);
    expect((await swarmopt(...move, "--allow-restart", "admin")).stdout).toBe("Moved admin.1 from node1 to node3.\n");
    expect(await nodesOf("admin")).toEqual([3]);
  });
});

test("an agent finds an anonymous volume, and nothing moves it", async () => {
  const fleet = new Fleet(lab);
  onTestFinished(() => fleet.stop());
  await fleet.configure({ agent: { interval: "1s" } });
  fleet.start(1, "daemon");
  fleet.start(2, "agent");
  await waitFor(
    "the volume",
    async () => reasonFor(await json("plan", "--dry-run"), "keeper") === "anonymous volume at /state",
  );
  const move = ["move", "keeper", "--from", "node2", "--to", "node3", "--allow-restart", "*"];
  expectOneLineFailure(await swarmopt(...move), /anonymous volume at \/state/);
  expect(await nodesOf("keeper")).toEqual([2, 2]);
});

describe("one clear line, and exit 1", () => {
  test("on a worker", async () => expectOneLineFailure(await lab.swarmopt(["plan"], { node: 2 }), /manager/));

  test("without permission on the socket", async () => {
    chmodSync(lab.socket(2), 0);
    onTestFinished(() => chmodSync(lab.socket(2), 0o660));
    const unprivileged = ["--bounding-set=-all", "--inh-caps=-all", process.execPath, CLI, "plan", "--dry-run"];
    const child = spawn("setpriv", unprivileged, { env: { ...process.env, DOCKER_HOST: lab.dockerHost(2) } });
    expectOneLineFailure(await finished(child), /permission/i);
  });

  test("outside a swarm", async () => {
    await lab.docker(3, "swarm", "leave");
    expectOneLineFailure(await lab.swarmopt(["plan"], { node: 3 }), /docker swarm init/);
  });
});
