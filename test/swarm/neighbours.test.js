import { writeFileSync } from "node:fs";
import { afterAll, beforeAll, expect, test } from "vitest";
import { Fleet } from "../support/fleet.js";
import { IMAGE, startLab, waitFor } from "../support/lab.js";
import { pinNode } from "../support/lab-cpus.js";
import { startLabWebhook } from "../support/lab-webhook.js";
import { IS_SHORT } from "../support/short.js";

const SPIN = "while :; do :; done";
/** Some milliseconds of work and then a pause, all in one process. `read` waits on a pipe that nobody writes to. */
const SERVE =
  "mkfifo /tmp/quiet; while :; do i=0; while [ $i -lt 8000 ]; do i=$((i+1)); done; read -t 0.08 _ <>/tmp/quiet; done";

let lab, fleet, hook;

async function deploy(name, n, script, ...flags) {
  const common = ["-d", "--no-resolve-image", `--name=${name}`, "--stop-grace-period=0s"];
  const place = `--constraint=node.hostname==node${n}`;
  await lab.docker(1, "service", "create", ...common, place, ...flags, IMAGE, "sh", "-c", script);
  await waitFor(`${name} to run`, async () => (await lab.runningTasks(name)).length > 0);
}

const json = async (...args) => JSON.parse((await fleet.run(1, ...args, "--format", "json")).stdout);
const alertOf = (kind, state) =>
  hook
    .messages("/hook")
    .flatMap(({ alerts }) => alerts)
    .find((alert) => alert.kind === kind && alert.state === state);
const isWebBehindBatch = ({ service, by }) => service === "web" && by[0]?.service === "batch";

beforeAll(async () => {
  lab = await startLab({ nodes: 2 });
  pinNode(lab, 1, 0);
  [fleet, hook] = [new Fleet(lab), await startLabWebhook(lab, 2)];
  const settings = { dataDir: lab.dataDir, agent: { interval: "1s" }, notify: [{ url: hook.url("/hook") }] };
  writeFileSync(fleet.config, JSON.stringify(settings));
  await Promise.all([
    fleet.run(1, "init"),
    deploy("web", 1, SERVE),
    deploy("idle", 1, "sleep 1d"),
    deploy("capped", 2, SPIN, "--limit-cpu=0.05"),
  ]);
  await deploy("batch", 1, `${SPIN} & ${SPIN}`);
});

afterAll(async () => {
  hook?.stop();
  await fleet?.stop();
  await lab?.down();
});

test.skipIf(IS_SHORT)("with no daemon, doctor watches its own node", async () => {
  const { stdout } = await fleet.run(1, "doctor");
  expect(stdout).toMatch(/WARN +neighbours +web on node1 is slowed by batch: .*\n +Fix: swarmopt set web .*\n +Or: /);
  expect(stdout).toMatch(/Waiting is not measured on node2/);
});

test("the neighbour is named in a notification, by doctor and explain, and in the timeline", async () => {
  fleet.start(1, "daemon");
  fleet.start(2, "agent");
  const isOfBatch = ({ message }) => message.startsWith("web on node1 is slowed by batch");
  const events = await waitFor(
    "the timeline",
    async () => {
      const { swarm } = await json("history", "--service", "batch");
      return alertOf("neighbour", "began") && swarm.some(isOfBatch) && swarm;
    },
    { intervalMs: 8000 },
  );
  expect(events.find(isOfBatch)).toMatchObject({ topic: "neighbour", command: "swarmopt set web limits=auto" });
  const { contention } = await json("doctor");
  expect(contention.slowdowns.find(isWebBehindBatch)).toMatchObject({ node: "node1", resource: "cpu", minor: false });
  expect((await fleet.run(1, "explain", "batch")).stdout).toMatch(/web on node1 is slowed by batch/);
});

test("a service at its own limit is told so", async () => {
  expect(await waitFor("the notification", () => alertOf("own-limit", "began"))).toMatchObject({
    message: expect.stringMatching(/^capped on node2 is held back by its own CPU limit of 0.05 cores/),
    command: "docker service update --limit-cpu 0.1 capped",
  });
});

test.skipIf(IS_SHORT)("the weight that doctor offers ends the slowdown", async () => {
  const { cures } = (await json("doctor")).contention.slowdowns.find(isWebBehindBatch);
  const { command } = cures.find((cure) => cure.command.includes("cpu-weight"));
  expect(await fleet.run(1, ...command.split(" ").slice(1))).toMatchObject({ code: 0 });
  const isCured = async () => !(await json("doctor")).contention.slowdowns.some(isWebBehindBatch);
  await waitFor("web to be free of batch", isCured, { intervalMs: 4000 });
});
