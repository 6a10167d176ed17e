import { mkdirSync, writeFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { afterAll, afterEach, beforeAll, expect, test } from "vitest";
import { engineBlockers } from "../../dist/control/actions/move/engine-blockers.js";
import { LeaseHeldError } from "../../dist/control/actions/lease.js";
import { readLedger } from "../../dist/control/actions/ledger.js";
import { pauseSwarm, resumeSwarm } from "../../dist/control/actions/pause.js";
import { needsRecovery } from "../../dist/control/actions/move/leftovers.js";
import { recover } from "../../dist/control/actions/recover.js";
import { repairIfNeeded } from "../../dist/control/round.js";
import { createService, expectNoTrace, idsOf } from "../support/lab-services.js";
import { act, connectLab } from "../support/lab-swarm.js";
import { IMAGE, startLab, waitFor } from "../support/lab.js";
import { IS_SHORT } from "../support/short.js";

let lab, swarm, leased, move;
beforeAll(async () => {
  lab = await startLab({ nodes: 3 });
  ({ swarm, leased, move } = await connectLab(lab));
});
afterEach(async () => {
  for (const { ID } of await lab.api(1, "GET", "/services")) await lab.api(1, "DELETE", `/services/${ID}`);
});
afterAll(() => lab?.down());

/** Runs `disturb` while the replacement of a move is starting, and then lets that turn healthy. */
async function disturbedMove(service, route, disturb) {
  service.doom("sick");
  const moving = move(service, route);
  await service.starting();
  await disturb();
  service.cure();
  return moving;
}

async function liveService(service) {
  const [state, ledger] = [await swarm.read(), await readLedger(swarm)];
  const live = state.services.find(({ id }) => id === service.id);
  return { ...live, holds: engineBlockers(state, live, ledger), deployedAt: ledger.deployedAt(live) };
}

test("a spec without Placement is not moved on an engine that it could crash", async ({ skip }) => {
  const [major, minor] = (await lab.api(1, "GET", "/version")).Version.split(".").map(Number);
  skip(major > 29 || (major === 29 && minor >= 7), "this engine has the fix");
  const ContainerSpec = { Image: IMAGE, Command: ["sleep", "1d"], StopGracePeriod: 1 };
  const { ID } = await lab.api(1, "POST", "/services/create", { Name: "bare", TaskTemplate: { ContainerSpec } });
  const task = await waitFor("its task", async () => (await lab.runningTasks(ID))[0]);
  const before = await lab.api(1, "GET", `/services/${ID}`);
  const to = lab.nodeId((lab.nodeNumber(task.NodeID) % 3) + 1);
  const request = () => ({ serviceId: ID, from: task.NodeID, to, method: "overlap", timeoutMs: 10_000 });

  expect(await move({ request })).toMatchObject({
    status: "refused",
    message: expect.stringContaining("no Placement"),
  });
  expect(await lab.api(1, "GET", `/services/${ID}`)).toEqual(before);
});

test("giving up keeps the old task also when a plain restore would prefer the replacement", async () => {
  const service = await createService(lab, "doomed", { replicas: 5 });
  const tasks = await service.running();
  service.doom("sick");
  // Swarm would keep whichever has the lower id. The ids are random, so take the node where ours is likeliest to lose.
  const lowestOn = (n) => idsOf(tasks.filter((task) => task.NodeID === lab.nodeId(n)))[0];
  const [route] = (await service.routes()).toSorted((a, b) => (lowestOn(a.from) < lowestOn(b.from) ? 1 : -1));
  for (let losing = false; !losing;) {
    const abort = new AbortController();
    const moving = move(service, { ...route, signal: abort.signal });
    const replacement = await service.starting();
    losing = replacement.ID < tasks.find((task) => task.Slot === replacement.Slot).ID;
    abort.abort();
    expect(await moving).toMatchObject({ status: "aborted", message: expect.stringContaining("old task still runs") });
    expect(idsOf(await service.whole())).toEqual(idsOf(tasks));
  }
  await expectNoTrace(lab);
});

test("a write to the source node during a move evicts nothing", async () => {
  const service = await createService(lab, "crowd", { replicas: 3, on: [1] });
  const { result, fewest } = await service.watching(() =>
    disturbedMove(service, { from: 1, to: 2 }, async () => {
      expect(await liveService(service)).toMatchObject({ constraints: [], updateOrder: "stop-first", labels: {} });
      await lab.docker(1, "node", "update", "--label-add=rack=7", "node1");
      await sleep(1000);
    }),
  );
  expect(result.status, result.message).toBe("landed");
  expect(fewest).toBe(3);
  expect(await service.counts()).toEqual({ 1: 2, 2: 1, 3: 0 });
  expect(service.log().filter((line) => line.startsWith("up"))).toHaveLength(4);
  expect((await lab.api(1, "GET", "/nodes/node1")).Spec.Labels).toEqual({ rack: "7" });
  await lab.docker(1, "node", "update", "--label-rm=rack", "node1");
  await expectNoTrace(lab);
});

test("the source is resumed when a neighbour needs it to restart", async () => {
  const flags = ["--constraint=node.hostname==node1", "--restart-delay=0s"];
  const [service, neighbour] = await Promise.all([
    createService(lab, "slow", { replicas: 1, on: [1] }),
    createService(lab, "neighbour", { replicas: 1, flags }),
  ]);
  service.doom("sick");
  const moving = move(service, { from: 1, to: 2 });
  await service.starting();
  await lab.docker(1, "kill", (await neighbour.running())[0].Status.ContainerStatus.ContainerID);
  expect(await moving).toMatchObject({ status: "aborted", message: expect.stringContaining("neighbour needed node1") });
  expect(await neighbour.whole()).toHaveLength(1);
});

test.each([
  { method: "overlap", aftermath: "The old task still runs on node1" },
  { method: "restart", aftermath: "The replica runs again on node1" },
])("under $method, a target that cannot pull fails the move by name", async ({ method, aftermath }) => {
  await lab.docker(1, "tag", IMAGE, "127.0.0.1:1/only-here");
  const service = await createService(lab, `pull-${method}`, { replicas: 1, on: [1], image: "127.0.0.1:1/only-here" });
  const { Spec } = await service.inspect();
  const { status, message } = await move(service, { from: 1, to: 2, method });
  expect(status, message).toBe("failed");
  expect(message).toMatch(/failed on node2 \(No such image/);
  expect(message).toContain(aftermath);
  expect((await service.whole())[0].NodeID).toBe(lab.nodeId(1));
  expect((await service.inspect()).Spec).toEqual(Spec);
  await expectNoTrace(lab);
});

test.skipIf(IS_SHORT)("a user's update during a move stands, and keeps nothing of ours", async () => {
  const service = await createService(lab, "updated", { replicas: 2, on: [1] });
  const { Spec } = await service.inspect();
  await disturbedMove(service, { from: 1, to: 2 }, () =>
    service.update("--replicas=3", "--constraint-add=node.platform.os==linux", "--update-delay=7ms"),
  );
  Spec.Mode.Replicated.Replicas = 3;
  Spec.TaskTemplate.Placement.Constraints = ["node.platform.os==linux"];
  Spec.UpdateConfig.Delay = 7e6;
  expect((await service.inspect()).Spec).toEqual(Spec);
  expect(await service.whole()).toHaveLength(3);
  await expectNoTrace(lab);
});

test("a stack deploy during a move stands, and keeps nothing of ours", async () => {
  const deploy = (release) => {
    const app = {
      image: IMAGE,
      command: "sleep 1d",
      stop_grace_period: "0s",
      network_mode: "none",
      environment: { release },
    };
    const services = { app: { ...app, deploy: { endpoint_mode: "dnsrr", update_config: { monitor: "100ms" } } } };
    writeFileSync(`${lab.directory}/stack.json`, JSON.stringify({ version: "3.8", services }));
    return lab.docker(1, "stack", "deploy", "--resolve-image=never", "-c", `${lab.directory}/stack.json`, "shop");
  };
  await deploy("1");
  const { NodeID, ServiceID } = await waitFor("its task", async () => (await lab.runningTasks("shop_app"))[0]);
  const to = lab.nodeId((lab.nodeNumber(NodeID) % 3) + 1);
  const onStep = (name) => (name === "steer" ? deploy("2") : undefined);
  await move({
    request: () => ({ serviceId: ServiceID, from: NodeID, to, method: "overlap", timeoutMs: 10_000, onStep }),
  });
  const inspect = () => lab.api(1, "GET", "/services/shop_app");
  await waitFor("the rollout", async () => (await inspect()).UpdateStatus.State === "completed");
  await leased((lease) => recover({ swarm, lease, timeoutMs: 10_000 }));
  expect((await inspect()).Spec.TaskTemplate.ContainerSpec.Env).toEqual(["release=2"]);
  await expectNoTrace(lab);
});

test.skipIf(IS_SHORT)("moves count as no deploy, and rollback still reaches the deploy before", async () => {
  const service = await createService(lab, "released", { replicas: 1, on: [1] });
  const { Spec: earlier } = await service.inspect();
  await service.update("--label-add=release=2");
  const { deployedAt } = await liveService(service);
  await move(service, { from: 1, to: 2 });
  await move(service, { from: 2, to: 3 });
  expect(await liveService(service)).toMatchObject({ deployedAt, holds: [] });
  expect((await readLedger(swarm)).moves.slice(-2)).toMatchObject([
    { service: "released", from: lab.nodeId(1), to: lab.nodeId(2), ok: true },
    { service: "released", from: lab.nodeId(2), to: lab.nodeId(3), ok: true },
  ]);

  await act(swarm, "rollback", { service: "released" });
  expect((await service.inspect()).Spec).toEqual(earlier);
  expect((await liveService(service)).deployedAt).toBeGreaterThan(deployedAt);

  await service.update("--publish-add=mode=host,target=80");
  expect((await liveService(service)).holds).toMatchObject([{ reason: expect.stringContaining("its ports") }]);
});

const releasesOf = (tasks) => tasks.map(({ Spec }) => Spec.ContainerSpec.Labels.release);

test.each([
  ["Swarm still has the deploy before", false],
  ["a move has overwritten the deploy before", true],
])("rollback goes by rollback_config when %s", async (_, moved) => {
  const flags = ["--container-label=release=1", "--update-delay=10m", "--rollback-parallelism=0"];
  const service = await createService(lab, `paced-${moved}`, {
    replicas: 3,
    flags: [...flags, "--rollback-order=start-first", "--rollback-monitor=100ms"],
  });
  const { Spec } = await service.inspect();
  await service.update("--container-label-add=release=2", "--update-delay=0s", "--update-parallelism=0");
  await waitFor("the deploy", async () => releasesOf(await service.whole()).join() === "2,2,2");
  if (moved) expect(await move(service, (await service.routes())[0])).toMatchObject({ status: "landed" });

  const { fewest } = await service.watching(async () => {
    await act(swarm, "rollback", { service: service.name });
    await waitFor("the rollback", async () => releasesOf(await service.running()).join() === "1,1,1");
  });
  expect(fewest).toBe(3);
  expect((await service.inspect()).Spec).toEqual(Spec);
  await expectNoTrace(lab);
});

test.skipIf(IS_SHORT)("a move keeps the status of a deploy that was rolled back", async () => {
  const service = await createService(lab, "reverted", { replicas: 1 });
  const rolledBack = async () => (await service.inspect()).UpdateStatus?.State === "rollback_completed";
  await service.update("--label-add=release=2");
  await lab.docker(1, "service", "rollback", "--detach", "reverted");
  await waitFor("the rollback", rolledBack);
  const { newTaskId } = await move(service, (await service.routes())[0]);
  await waitFor("the status", rolledBack, { timeoutMs: 10_000 });
  expect(idsOf(await service.whole())).toEqual([newTaskId]);
  await expectNoTrace(lab);
});

test("the copy of a previous spec shows no environment, and goes with its service", async () => {
  const service = await createService(lab, "secretive", { replicas: 1, flags: ["--env=TOKEN=hunter2"] });
  await service.update("--label-add=release=2");
  await move(service, (await service.routes())[0]);
  const copies = async () => (await lab.api(1, "GET", "/configs")).filter(({ Spec }) => Spec.Name.includes(service.id));
  const round = () => repairIfNeeded({ swarm, actor: "test", settings: { move: { timeout: 10_000 } } });
  await round();
  expect((await copies()).map(({ Spec }) => atob(Spec.Data))).toEqual([expect.not.stringContaining("hunter2")]);
  await service.remove();
  await round();
  expect(await copies()).toEqual([]);
});

/** A service whose registry credentials have changed since its tasks started, which outdates them for any move. */
async function withNewCredentials(name) {
  const [registry, folder] = ["127.0.0.1:1", `${lab.directory}/shared/${name}-login`];
  await Promise.all(lab.numbers.map((n) => lab.docker(n, "tag", IMAGE, `${registry}/private`)));
  const service = await createService(lab, name, {
    replicas: 3,
    image: `${registry}/private`,
    flags: ["--rollback-monitor=100ms"],
  });
  mkdirSync(folder);
  writeFileSync(`${folder}/config.json`, JSON.stringify({ auths: { [registry]: { auth: btoa("ci:token") } } }));
  const update = ["service", "update", "--detach", "--no-resolve-image", "--with-registry-auth", name];
  await lab.docker(1, `--config=${folder}`, ...update);
  return service;
}

// From Docker 25 on, a health check may be stored anew by any write, so only Swarm's own rollback undoes the trial.
test.each(["20.10.24", "25.0.6"])("on Docker %s, hidden changes to a spec cost no task", async (engineVersion) => {
  const service = await withNewCredentials(`private-${engineVersion.slice(0, 2)}`);
  const [{ Spec }, tasks, [route]] = [await service.inspect(), await service.whole(), await service.routes()];
  const read = () =>
    swarm.read().then((state) => ({ ...state, nodes: state.nodes.map((node) => ({ ...node, engineVersion })) }));
  const engine = Object.assign(Object.create(swarm), { read });
  const outcome = await act(engine, "move", service.request(route));

  expect(outcome).toMatchObject({ status: "aborted", message: expect.stringContaining("no task was touched") });
  expect(idsOf(await service.whole())).toEqual(idsOf(tasks));
  expect(service.log()).toHaveLength(3);
  const after = await waitFor("the undoing to end", () =>
    service.inspect().then((now) => now.UpdateStatus?.State !== "rollback_started" && now),
  );
  expect(after.Spec).toEqual(Spec);
  expect(after.UpdateStatus?.State === "rollback_completed").toBe(engineVersion === "25.0.6");
  expect(needsRecovery(await swarm.read(), await readLedger(swarm))).toBe(false);
  expect((await liveService(service)).holds).toMatchObject([{ reason: expect.stringContaining("credentials") }]);
});

test("a pause that comes while a move opens its journal stops it before any task is touched", async () => {
  const service = await createService(lab, "halted", { replicas: 1, on: [1] });
  const before = await service.inspect();
  const onStep = (name) => (name === "journal" ? pauseSwarm(swarm, { by: "test", at: Date.now() }) : undefined);
  const outcome = await move(service, { from: 1, to: 2, onStep });
  await resumeSwarm(swarm);
  expect(outcome).toMatchObject({ status: "aborted", message: expect.stringContaining("swarmopt was paused") });
  expect((await service.inspect()).Version).toEqual(before.Version);
  await expectNoTrace(lab);
});

test("of rivals for the lease, one acts and the others are told who", async () => {
  let refused = 0;
  const rival = () => leased(() => waitFor("the others to give up", () => refused === 2)).finally(() => refused++);
  const results = await Promise.allSettled([1, 2, 3].map(rival));
  const refusals = results.filter(({ status }) => status === "rejected").map(({ reason }) => reason);
  expect(refusals).toEqual([expect.any(LeaseHeldError), expect.any(LeaseHeldError)]);
  expect(refusals[0].message).toContain(`pid ${process.pid}`);
});

test("the host's network is recognised, though a spec names it by id alone", async () => {
  const flags = ["--detach", "--no-resolve-image", "--network=host", "--stop-grace-period=0s"];
  const id = await lab.docker(1, "service", "create", ...flags, IMAGE, "sleep", "1d");
  await waitFor("its task", async () => (await lab.runningTasks(id))[0]);
  expect(await liveService({ id })).toMatchObject({ hostNetwork: true, plugins: [] });
});
