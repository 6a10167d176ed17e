import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { afterAll, beforeAll, expect, test } from "vitest";
import { Fleet } from "../support/fleet.js";
import { IMAGE, startLab, waitFor } from "../support/lab.js";
import { startLabWebhook } from "../support/lab-webhook.js";
import { IS_SHORT } from "../support/short.js";

const DISCORD = "/api/webhooks/1/s3cr3t";
const daemons = {};
let lab, fleet, hook;

const dataFlags = (n) => ["--data-dir", join(lab.dataDir, `node${n}`)];
const startDaemon = (n) => (daemons[n] = fleet.start(n, "daemon", ...dataFlags(n)));
const titles = () => hook.messages("/s3cr3t").map(({ title }) => title);
const alerts = (kind) =>
  hook.messages("/s3cr3t").flatMap((message) => message.alerts.filter((alert) => alert.kind === kind));
const update = (name, ...flags) => lab.docker(1, "service", "update", "-d", "--no-resolve-image", ...flags, name);

async function history(n, ...flags) {
  const { stdout } = await fleet.run(n, "history", "--format", "json", ...dataFlags(n), ...flags);
  return JSON.parse(stdout).swarm;
}

function deploy(name, script, ...flags) {
  const common = ["-d", "--no-resolve-image", `--name=${name}`, "--stop-grace-period=0s"];
  return lab.docker(1, "service", "create", ...common, ...flags, IMAGE, "sh", "-c", script);
}
const ONCE_ON_WORKER = ["--constraint=node.role==worker", "--restart-condition=none"];

beforeAll(async () => {
  lab = await startLab({ nodes: 4, managers: 3 });
  [fleet, hook] = [new Fleet(lab), await startLabWebhook(lab, 4)];
  await fleet.configure({
    agent: { interval: "2s" },
    move: { settle: "0" },
    data: { keep: "never" },
    notify: [{ url: hook.url("/s3cr3t") }, { url: hook.url(DISCORD) }],
  });
  [1, 2, 3].forEach(startDaemon);
  fleet.start(4, "agent");
  await Promise.all([
    deploy("killed", "sleep 1d", "--limit-memory=32m", ...ONCE_ON_WORKER),
    deploy("sick", "sleep 1d", "--health-cmd=false", "--health-interval=1s", "--health-retries=1", ...ONCE_ON_WORKER),
    // A lab node is itself a cgroup, so only a task that is spared shows that the node did not run out.
    deploy("spared", "sleep 1d", "--constraint=node.role==worker"),
    deploy("web", "sleep 1d", "--env=PASSWORD=hunter2"),
  ]);
  await waitFor("the daemons", () => Object.values(daemons).every((daemon) => daemon.logged("daemon started")[0]));
});

afterAll(async () => {
  console.info(hook?.messages("/s3cr3t").map(({ text }) => text));
  hook?.stop();
  await fleet?.stop();
  await lab?.down();
});

test("an OOM kill on a worker is told once by three managers, and docker kill is not one", async () => {
  const [task] = await waitFor(
    "a task",
    async () => (await lab.runningTasks("killed"))[0] && lab.runningTasks("killed"),
  );
  await lab.docker(4, "kill", task.Status.ContainerStatus.ContainerID);
  await deploy(
    "hog",
    "sleep 1; exec dd if=/dev/zero of=/dev/null bs=64M count=1",
    "--limit-memory=32m",
    ...ONCE_ON_WORKER,
  );
  await update("web", "--env-add=PASSWORD=hunter3", "--replicas=2");
  await waitFor("the messages", () => titles().length > 0 && hook.messages(DISCORD).length > 0, { timeoutMs: 30_000 });
  await sleep(IS_SHORT ? 0 : 8000);

  // This manager may hear from the agent a moment after the one that sent the message.
  let events;
  const messages = async () =>
    (events = await history(2))
      .filter(({ kind }) => kind !== "created")
      .map(({ message }) => message)
      .sort((a, b) => a.localeCompare(b));
  await expect
    .poll(messages, { timeout: 20_000 })
    .toEqual([
      "hog.1 on node4 was OOM-killed: it reached its memory limit of 32 MiB.",
      "killed.1 on node4 was ended by SIGKILL (exit code 137).",
      "sick.1 on node4 failed its health check, and Swarm stopped it.",
      "web was deployed: environment (PASSWORD).",
      "web was scaled from 1 to 2 replicas.",
    ]);
  expect(titles()).toEqual(["OOM kill in hog"]);
  expect(hook.messages(DISCORD)).toMatchObject([{ content: expect.stringContaining("`swarmopt size hog`") }]);
  expect(daemons[1].logged().filter(({ level }) => level === undefined)).toEqual([]);
  const configs = await lab.api(1, "GET", "/configs");
  expect(JSON.stringify([configs, events, daemons[1].logged()])).not.toMatch(/s3cr3t|hunter/);
});

test.skipIf(IS_SHORT)("a move is no deploy, and a deploy that fails is found", async () => {
  const before = (await history(1, "--service", "web")).length;
  const hosts = (await lab.runningTasks("web")).map(({ NodeID }) => lab.nodeNumber(NodeID));
  await fleet.run(1, "set", "web", "move=overlap", ...dataFlags(1));
  const route = ["--from", `node${hosts[0]}`, "--to", `node${lab.numbers.find((n) => !hosts.includes(n))}`];
  expect(await fleet.run(1, "move", "web", ...route, "--yes", ...dataFlags(1))).toMatchObject({ code: 0 });
  expect(await history(2, "--service", "web")).toHaveLength(before);
  await update("web", "--args=sh -c false", "--update-failure-action=rollback", "--update-order=start-first");
  await waitFor(
    "the rollback",
    async () => (await history(2, "--service", "web")).some(({ kind }) => kind === "rolled-back"),
    { intervalMs: 2000, timeoutMs: 20_000 },
  );
});

test.skipIf(IS_SHORT)(
  "a hundred crashes send at most three messages, and all are kept",
  async () => {
    const before = titles().length;
    await deploy("crasher", "exit 3", "--replicas=5", "--restart-delay=1s", "--restart-max-attempts=19");
    const crashes = async () =>
      (await history(3, "--service", "crasher")).filter(({ topic }) => topic === "crash").length;
    await waitFor("the crashes", async () => (await crashes()) >= 100, { intervalMs: 4000, timeoutMs: 80_000 });
    await lab.docker(1, "service", "rm", "crasher");
    await waitFor("the end", () => alerts("crash-loop").some(({ state }) => state === "ended"));
    expect(titles().slice(before)).toEqual(["crasher is in a crash loop", "The crash loop of crasher has ended"]);
  },
  120_000,
);

test.skipIf(IS_SHORT)(
  "the loss of the leader is told once, and then that of the quorum",
  async () => {
    await daemons[1].stop("SIGKILL");
    await lab.kill(1);
    await waitFor("node1's loss", () => alerts("node-down").length > 0, { timeoutMs: 90_000 });
    await sleep(6000);
    expect(alerts("node-down")).toMatchObject([{ subject: "node1", state: "began" }]);
    expect((await history(2)).filter(({ topic }) => topic === "leader")).toHaveLength(1);

    const before = alerts("swarmopt").length;
    await daemons[2].stop("SIGKILL");
    await lab.kill(2);
    await waitFor("the quorum's loss", () => alerts("swarmopt").length > before, { timeoutMs: 90_000 });
    await lab.start(1);
    startDaemon(1);
    await waitFor(
      "both ends",
      () => alerts("swarmopt").at(-1).state === "ended" && alerts("node-down").some(({ state }) => state === "ended"),
      { timeoutMs: 90_000 },
    );
    await sleep(6000);
    expect(
      alerts("swarmopt")
        .slice(before)
        .map(({ subject, state }) => `${subject} ${state}`),
    ).toEqual(["node3 began", "node3 ended"]);
    expect(
      alerts("node-down")
        .filter(({ subject }) => subject === "node1")
        .map(({ state }) => state),
    ).toEqual(["began", "ended"]);
  },
  280_000,
);
