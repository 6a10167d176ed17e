import { spawn } from "node:child_process";
import { rmSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { afterAll, afterEach, beforeAll, describe, expect, test } from "vitest";
import { ACTION_KINDS } from "../../dist/control/actions/registry.js";
import { EXAMPLES, EXAMPLES_WITH_DATA } from "../support/action-examples.js";
import { createService, expectNoTrace, idsOf } from "../support/lab-services.js";
import { connectLab } from "../support/lab-swarm.js";
import { finished, startLab, waitFor } from "../support/lab.js";
import { IS_SHORT } from "../support/short.js";

const ACTOR = fileURLToPath(new URL("../support/lab-action.js", import.meta.url));

let lab, service, spec;
beforeAll(async () => {
  lab = await startLab({ nodes: 4, managers: 3 });
  // The fourth node is for draining.
  service = await createService(lab, "web", { replicas: 5, flags: ["--constraint=node.role==manager"] });
  // Only a service that has been updated gets a trial.
  await service.update("--label-add=release=2");
  spec = (await service.inspect()).Spec;
});
afterEach(() => service.cure());
afterAll(() => lab?.down());

/** Gives the steps that were done. */
async function crash(request) {
  const env = { ...process.env, DOCKER_HOST: lab.dockerHost(1) };
  const { signal, stdout, stderr } = await finished(spawn(process.execPath, [ACTOR, JSON.stringify(request)], { env }));
  expect(signal, stderr).toBe("SIGKILL");
  return stdout.trim().split("\n");
}

async function crashMove(options) {
  const route = (await service.routes()).find(({ hosted }) => hosted);
  await crash(service.request({ ...route, ...options }));
}

/** On another manager, with no database. */
async function recoverElsewhere(env) {
  rmSync(lab.dataDir, { recursive: true, force: true });
  const { result, fewest } = await service.watching(() => lab.swarmopt(["recover"], { node: 2, env }));
  expect(result.code, result.stderr).toBe(0);
  expect((await service.inspect()).Spec).toEqual(spec);
  expect(JSON.stringify((await lab.api(1, "GET", "/configs/swarmopt-lease")).Spec.Labels)).not.toMatch(/journal/);
  return { fewest, tasks: await service.whole() };
}

async function expectRecovery(env) {
  const recovered = await recoverElsewhere(env);
  await expectNoTrace(lab);
  return recovered;
}

describe.each(ACTION_KINDS)("a $name", ({ name, pointOfNoReturn }) => {
  test.skipIf(IS_SHORT && name in EXAMPLES_WITH_DATA)(
    "that is killed after any step is undone or finished, by its point of no return",
    async () => {
      const example = await EXAMPLES[name](lab, service);
      const passed = [];
      const turn = example.steps.indexOf(pointOfNoReturn);
      const isTried = (_, index) => !IS_SHORT || index === turn - 1 || index === turn;
      for (const killAfter of example.steps.map((_, index) => index + 1).filter(isTried)) {
        const { request, expectUndone, expectDone } = await example.next();
        const steps = await crash({ kind: name, ...request, killAfter });
        passed.push(steps.at(-1));
        const { fewest } = await recoverElsewhere();
        expect(fewest, `after ${passed.at(-1)}`).toBe(5);
        await (steps.includes(pointOfNoReturn) ? expectDone : expectUndone)();
      }
      expect(passed).toEqual(example.steps.filter(isTried));
      await example.end?.();
      await expectRecovery();
    },
  );
});

test.each(IS_SHORT ? ["giveUp"] : ["await", "giveUp"])(
  "a failing move killed after its %s step keeps every old task",
  async (killAfter) => {
    const before = await service.running();
    service.doom("sick");
    await crashMove({ killAfter, timeoutMs: 3000 });
    const { tasks, fewest } = await expectRecovery({ SWARMOPT_MOVE_TIMEOUT: "3s" });
    expect(fewest).toBe(5);
    expect(idsOf(tasks)).toEqual(idsOf(before));
  },
);

test("a move whose journal was removed is still taken out of the service and the nodes", async () => {
  const before = await service.running();
  service.doom("sick");
  await crashMove({ killAfter: "steer" });
  await service.starting();
  await lab.docker(1, "config", "rm", "swarmopt-lease");
  const { tasks } = await expectRecovery();
  expect(idsOf(tasks)).toEqual(idsOf(before));
});

test("history lists what a recovery did", async () => {
  await crashMove({ killAfter: "pause" });
  await expectRecovery();
  const { actions } = JSON.parse((await lab.swarmopt(["history", "--service", "web", "--format", "json"])).stdout);
  expect(actions).toMatchObject([{ topic: "move", kind: "failed", message: expect.stringContaining("undone") }]);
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
  const route = (await service.routes()).find(({ from, hosted }) => from !== 1 && hosted);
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
