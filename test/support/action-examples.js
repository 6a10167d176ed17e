import { existsSync, writeFileSync } from "node:fs";
import { expect } from "vitest";
import { leftovers, swarmoptOn, volumeFolder, volumeStates, WriterStack } from "./lab-data.js";
import { createService, expectNoTrace, idsOf } from "./lab-services.js";
import { connectLab } from "./lab-swarm.js";
import { waitFor } from "./lab.js";
import { importNodeImage, NODE_IMAGE } from "./node-image.js";

/**
 * One example for each kind of action in the registry, on a lab of three managers and a worker, where `web` has five
 * replicas on the managers. `next` prepares one run of it, and `steps` are those that the run has.
 */

const WORKER = 4;
const availability = async (lab) => (await lab.api(1, "GET", `/nodes/node${WORKER}`)).Spec.Availability;
const setWorker = (lab, to) => lab.docker(1, "node", "update", "--availability", to, `node${WORKER}`);
const isTied = async (service) => JSON.stringify((await service.inspect()).Spec).includes("node.id");

async function withData(lab, name) {
  return createService(lab, name, { replicas: 1, on: [WORKER], flags: [`--mount=source=${name},target=/data`] });
}

async function move(lab, web) {
  const next = async () => {
    const [counts, before] = [await web.counts(), idsOf(await web.running())];
    // Onto a node that hosts the service, and from among rivals, so that the move has every step.
    const { from, to } = (await web.routes()).find((route) => route.hosted && counts[route.from] > 1);
    return {
      request: web.request({ from, to }),
      async expectUndone() {
        expect(idsOf(await web.running())).toEqual(before);
        await expectNoTrace(lab);
      },
      async expectDone() {
        expect(idsOf(await web.running()).filter((id) => !before.includes(id))).toHaveLength(1);
        expect(await web.counts()).toEqual({ ...counts, [from]: counts[from] - 1, [to]: counts[to] + 1 });
        await expectNoTrace(lab);
      },
    };
  };
  return { next, steps: "journal pause label trial steer await restore scrub release settle record".split(" ") };
}

async function drain(lab) {
  const db = await withData(lab, "drained");
  const next = async () => {
    if ((await availability(lab)) === "drain") {
      await setWorker(lab, "active");
      await db.whole();
    }
    const before = idsOf(await db.running());
    return {
      request: { nodeId: lab.nodeId(WORKER) },
      async expectUndone() {
        expect(idsOf(await db.running())).toEqual(before);
        await expectNoTrace(lab);
      },
      async expectDone() {
        expect([await availability(lab), await isTied(db)]).toEqual(["drain", true]);
        await waitFor("a waiting task", async () => (await db.wanted()).some(({ Status }) => Status.Err));
        expect(new Set((await lab.tasks(db.name)).flatMap(({ NodeID }) => NodeID ?? []))).toEqual(
          new Set([lab.nodeId(WORKER)]),
        );
      },
    };
  };
  const end = () => Promise.all([db.remove(), setWorker(lab, "active")]);
  return { next, end, steps: ["journal", "pause", "tie", "drain", "record"] };
}

async function activate(lab) {
  const next = async () => {
    await setWorker(lab, "drain");
    return {
      request: { nodeId: lab.nodeId(WORKER) },
      expectUndone: async () => expect(await availability(lab)).toBe("drain"),
      expectDone: () => expectNoTrace(lab),
    };
  };
  return { next, steps: ["journal", "activate", "record"] };
}

async function release(lab) {
  let [db, runs] = [undefined, 0];
  const next = async () => {
    await db?.remove();
    await setWorker(lab, "active");
    db = await withData(lab, `released-${++runs}`);
    const { code, stderr } = await lab.swarmopt(["drain", `node${WORKER}`, "--yes"]);
    expect([code, await isTied(db)], stderr).toEqual([0, true]);
    return { request: { service: db.name }, expectDone: async () => expect(await isTied(db)).toBe(false) };
  };
  const end = () => Promise.all([db.remove(), setWorker(lab, "active")]);
  return { next, end, steps: ["journal", "untie", "record"] };
}

async function rollback(lab) {
  const { move } = await connectLab(lab);
  const flags = ["--container-label=release=0", "--rollback-order=start-first", "--rollback-monitor=100ms"];
  const app = await createService(lab, "reverted", { replicas: 1, flags });
  const releaseOf = ({ ContainerSpec }) => ContainerSpec.Labels.release;
  const runs = async (release) => {
    await waitFor(`release ${release}`, async () => releaseOf((await app.whole())[0].Spec) === release);
    // A rollback that was still replacing the task keeps its own pace until a later recovery.
    expect((await lab.swarmopt(["recover"])).code).toBe(0);
    await expectNoTrace(lab);
  };
  const next = async () => {
    if (releaseOf((await app.inspect()).Spec.TaskTemplate) === "0") {
      await app.update("--container-label-add=release=1");
      await waitFor("the deploy", async () => releaseOf((await app.whole())[0].Spec) === "1");
      // After a move Swarm no longer has the deploy before, which is the rollback with the most steps.
      expect(await move(app, (await app.routes())[0])).toMatchObject({ status: "landed" });
    }
    return { request: { service: app.name }, expectUndone: () => runs("1"), expectDone: () => runs("0") };
  };
  return { next, end: app.remove, steps: ["journal", "start", "await", "restore", "record"] };
}

const STEPS_WITH_DATA = "journal guard tie copy close stop verify commit open start scrub tidy record".split(" ");

/** Gives a writing service on the worker, and a way to take it and all that is kept away again. */
async function writerOn(lab, name) {
  await importNodeImage(lab);
  const stack = await new WriterStack(lab, name).deployOn(WORKER);
  const [service, command] = [`${name}_db`, (...args) => swarmoptOn(lab, 1, ...args, "--yes")];
  const sources = [{ source: service, node: lab.nodeId(WORKER) }];
  const keeping = {
    image: NODE_IMAGE,
    sources,
    services: [{ id: (await stack.inspect()).ID, service, replicas: 1 }],
    olderCopies: [],
  };
  async function expectHome(n, others) {
    await stack.writes("db", { node: n });
    expect([stack.mishaps(), await leftovers(lab)]).toEqual([[], []]);
    expect(await volumeStates(lab, service)).toEqual(lab.numbers.map((each) => (each === n ? "open" : others)));
    expect(await stack.constraints()).toHaveLength(others === "guard" ? 1 : 0);
  }
  const end = () => command("data", "release").then(stack.remove);
  return { service, command, keeping, expectHome, end };
}

async function moveWithData(lab) {
  const { service, command, expectHome, end } = await writerOn(lab, "moved");
  await command("data", "keep", service);
  let [from, to] = [WORKER, 3];
  const next = () => ({
    request: { service, from: lab.nodeId(from), to: lab.nodeId(to), observed: true },
    expectUndone: () => expectHome(from, "guard"),
    expectDone: () => expectHome(([from, to] = [to, from])[0], "guard"),
  });
  return { next, end, steps: STEPS_WITH_DATA };
}

async function keep(lab) {
  const { command, keeping, expectHome, end } = await writerOn(lab, "kept");
  const next = async () => {
    await command("data", "release");
    return { request: keeping, expectDone: () => expectHome(WORKER, "guard") };
  };
  return { next, end, steps: ["journal", "note", "guard", "tie", "record"] };
}

async function dataRelease(lab) {
  const { service, command, expectHome, end } = await writerOn(lab, "freed");
  const next = async () => {
    await command("data", "keep", service);
    return { request: { service, sources: [service] }, expectDone: () => expectHome(WORKER, "absent") };
  };
  return { next, end, steps: ["journal", "note", "untie", "unguard", "record"] };
}

async function prune(lab) {
  const { service, command, end } = await writerOn(lab, "pruned");
  const next = async () => {
    await command("data", "release");
    await lab.docker(3, "volume", "create", service);
    writeFileSync(`${volumeFolder(lab, 3, service)}/old`, "");
    await command("data", "keep", service);
    const [{ id, path }] = (await command("data", service, "--format", "json")).json.data[0].copies;
    const request = { service, image: NODE_IMAGE, copies: [{ id, node: lab.nodeId(3), source: service }] };
    expect(existsSync(path)).toBe(true);
    return { request, expectDone: () => expect(existsSync(path)).toBe(false) };
  };
  return { next, end, steps: ["journal", "remove", "record"] };
}

/** These run jobs on every node, which takes minutes in all. */
export const EXAMPLES_WITH_DATA = { "move-with-data": moveWithData, keep, "data-release": dataRelease, prune };
export const EXAMPLES = { move, drain, activate, release, rollback, ...EXAMPLES_WITH_DATA };
