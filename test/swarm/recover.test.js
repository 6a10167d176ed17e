import { spawn } from "node:child_process";
import { rmSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { afterAll, afterEach, beforeAll, expect, test } from "vitest";
import { createService, expectNoTrace, idsOf } from "../support/lab-services.js";
import { connectLab } from "../support/lab-swarm.js";
import { finished, startLab, waitFor } from "../support/lab.js";
import { IS_SHORT } from "../support/short.js";

const MOVER = fileURLToPath(new URL("../support/lab-mover.js", import.meta.url));

let lab, service, spec;
beforeAll(async () => {
  lab = await startLab({ nodes: 3, managers: 3 });
  service = await createService(lab, "web", { replicas: 5 });
  // Only a service that has been updated gets a trial.
  await service.update("--label-add=release=2");
  spec = (await service.inspect()).Spec;
});
afterEach(() => service.cure());
afterAll(() => lab?.down());

/** Onto a node that hosts the service, so that the move has every step. */
async function crashMove(options) {
  const route = (await service.routes()).find(({ hosted }) => hosted);
  const request = JSON.stringify(service.request({ ...route, ...options }));
  const { signal, stderr } = await finished(
    spawn(process.execPath, [MOVER, request], { env: { ...process.env, DOCKER_HOST: lab.dockerHost(1) } }),
  );
  expect(signal, stderr).toBe("SIGKILL");
  return route;
}

/** On another manager, with no database. */
async function expectRecovery(env) {
  rmSync(lab.dataDir, { recursive: true, force: true });
  const { result, fewest } = await service.watching(() => lab.swarmopt(["recover"], { node: 2, env }));
  expect(result.code, result.stderr).toBe(0);
  expect((await service.inspect()).Spec).toEqual(spec);
  await expectNoTrace(lab);
  return { fewest, tasks: await service.whole() };
}

test.each(["journal", "pause", "label", "trial"])("a move killed after its %s step is undone", async (killAfter) => {
  const before = await service.running();
  await crashMove({ killAfter });
  const { tasks } = await expectRecovery();
  expect(idsOf(tasks)).toEqual(idsOf(before));
});

test.each(["steer", "await", "restore", ...(IS_SHORT ? [] : ["scrub", "release", "settle", "record"])])(
  "a move killed after its %s step is finished",
  async (killAfter) => {
    const [counts, before] = [await service.counts(), idsOf(await service.running())];
    const { from, to } = await crashMove({ killAfter });
    const { tasks, fewest } = await expectRecovery();
    expect(fewest).toBe(5);
    expect(idsOf(tasks).filter((id) => !before.includes(id))).toHaveLength(1);
    expect(await service.counts()).toEqual({ ...counts, [from]: counts[from] - 1, [to]: counts[to] + 1 });
  },
);

test.each(["await", "giveUp"])("a failing move killed after its %s step keeps every old task", async (killAfter) => {
  const before = await service.running();
  service.doom("sick");
  await crashMove({ killAfter, timeoutMs: 3000 });
  const { tasks, fewest } = await expectRecovery({ SWARMOPT_MOVE_TIMEOUT: "3s" });
  expect(fewest).toBe(5);
  expect(idsOf(tasks)).toEqual(idsOf(before));
});

test("a move whose journal was removed is still taken out of the service and the nodes", async () => {
  const before = await service.running();
  service.doom("sick");
  await crashMove({ killAfter: "steer" });
  await service.starting();
  await lab.docker(1, "config", "rm", "swarmopt-lease");
  const { tasks } = await expectRecovery();
  expect(idsOf(tasks)).toEqual(idsOf(before));
});

test("with nothing to recover, no service or node is written", async () => {
  const versions = async () =>
    (await Promise.all(["/nodes", "/services"].map((path) => lab.api(1, "GET", path))))
      .flat()
      .map((each) => each.Version);
  const before = await versions();
  await expectRecovery();
  expect(await versions()).toEqual(before);
});

test.skipIf(IS_SHORT)("a move outlives the leader, and says that it changed", async () => {
  const { move } = await connectLab(lab, 2);
  const route = (await service.routes()).find(({ from }) => from !== 1);
  service.doom("sick");
  const moving = move(service, route);
  await service.starting();
  await lab.kill(1);
  await waitFor("a new leader", async () => !(await lab.api(2, "GET", "/nodes/node1")).ManagerStatus.Leader);
  service.cure();
  await lab.start(1);
  const { message } = await moving;
  console.info(message);
  expect(message).toContain("The leader changed meanwhile");
  expect(await service.whole()).toHaveLength(5);
  expect((await service.inspect()).Spec).toEqual(spec);
  await expectNoTrace(lab);
});
