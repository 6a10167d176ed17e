import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { afterAll, afterEach, beforeAll, expect, test } from "vitest";
import { createService, expectNoTrace, idsOf } from "../support/lab-services.js";
import { act, connectLab } from "../support/lab-swarm.js";
import { IMAGE, startLab, waitFor } from "../support/lab.js";
import { IS_SHORT } from "../support/short.js";

const folder = mkdtempSync(join(tmpdir(), "swarmopt-dockerd-"));
let lab, swarm, move;
beforeAll(async () => {
  const flags = "$([ $(hostname) = node2 ] && echo --node-generic-resource gpu=card0)";
  process.env.SWARM_LAB_DOCKERD = join(folder, "dockerd");
  writeFileSync(process.env.SWARM_LAB_DOCKERD, `#!/bin/sh\nexec dockerd ${flags} "$@"\n`, { mode: 0o755 });
  lab = await startLab({ nodes: 2 }).finally(() => delete process.env.SWARM_LAB_DOCKERD);
  ({ swarm, move } = await connectLab(lab));
});
afterEach(async () => {
  for (const { ID } of await lab.api(1, "GET", "/services")) await lab.api(1, "DELETE", `/services/${ID}`);
});
afterAll(async () => {
  await lab?.down();
  rmSync(folder, { recursive: true });
});

const ON_NODE2 = "--constraint=node.hostname==node2";

/** Runs a job on node2 to its end. */
async function runJob(name, replicas, ...flags) {
  const job = ["--mode=replicated-job", `--name=${name}`, `--replicas=${replicas}`, "--max-concurrent=1", ON_NODE2];
  await lab.docker(1, "service", "create", "--detach", "--no-resolve-image", ...job, ...flags, IMAGE, "true");
  const completed = async () => (await lab.tasks(name)).filter(({ Status }) => Status.State === "complete");
  await waitFor(name, async () => (await completed()).length === replicas);
}

/** Moves a replica off node2 and back, and expects the tasks of `names` to be just as they were. */
async function expectUntouchedByMoves(...names) {
  const web = await createService(lab, "web", { replicas: 2, on: [2] });
  const states = async () =>
    (await Promise.all(names.map((name) => lab.tasks(name))))
      .flat()
      .map(({ ID, DesiredState, Status }) => `${ID} ${DesiredState} ${Status.State}`)
      .toSorted();
  const before = await states();
  for (const [from, to] of [
    [2, 1],
    [1, 2],
  ]) {
    const { result, fewest } = await web.watching(() => move(web, { from, to }));
    expect(result.status, result.message).toBe("landed");
    expect(fewest).toBe(2);
  }
  await sleep(1000);
  expect(await states()).toEqual(before);
  await expectNoTrace(lab);
}

test("a move stops no task where finished jobs once reserved the node's CPU", async () => {
  const { NanoCPUs } = (await lab.api(1, "GET", "/nodes/node2")).Description.Resources;
  const reserve = `--reserve-cpu=${(0.6 * NanoCPUs) / 1e9}`;
  await runJob("nightly", 2, reserve);
  await createService(lab, "billing", { replicas: 1, flags: [ON_NODE2, reserve] });
  await expectUntouchedByMoves("billing", "nightly");
});

test.skipIf(IS_SHORT)("a move stops no task that holds a generic resource", async () => {
  await createService(lab, "model", { replicas: 1, flags: ["--generic-resource=gpu=1"] });
  await expectUntouchedByMoves("model");
});

test("neither a move nor a rollback runs a job or a one-shot service again", async () => {
  const batch = await createService(lab, "batch", { replicas: 1, on: [2], flags: ["--restart-condition=none"] });
  await runJob("report", 1);
  const everyTask = async () => idsOf([...(await lab.tasks("batch")), ...(await lab.tasks("report"))]);
  const before = await everyTask();

  expect(await move(batch, { from: 2, to: 1 })).toMatchObject({
    status: "refused",
    message: expect.stringContaining("run its work again"),
  });
  for (const name of ["batch", "report"])
    expect(await act(swarm, "rollback", { service: name })).toMatchObject({
      ok: false,
      blockers: [{ code: "one-shot" }],
    });
  expect(await everyTask()).toEqual(before);
});
