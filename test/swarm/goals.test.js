import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import Sqlite from "better-sqlite3";
import { afterAll, afterEach, beforeAll, expect, test } from "vitest";
import { Fleet } from "../support/fleet.js";
import { finished, startLab, waitFor } from "../support/lab.js";
import { IS_SHORT } from "../support/short.js";
import { deploy, steadyLoad } from "../support/workloads.js";

const SETTINGS = {
  agent: { interval: "1s" },
  load: { window: "10s", minHistory: "5s", staleAfter: "10s" },
  move: { settle: "0" },
  plan: { timeLimit: 2 },
  policy: { cooldown: "0", serviceCooldown: "0", deployCooldown: "0" },
  // They have no health check.
  services: ["hoard", "pair"].map((name) => ({ name, move: "overlap" })),
};
const shell = (script) => ({ flags: [], command: ["sh", "-c", `trap 'exit 0' TERM; (${script}) & wait`] });
const MOVABLE = ["--update-order", "start-first", "--health-cmd", "true", "--health-interval", "1s"];

let lab;
let fleet;
let daemon;

beforeAll(async () => {
  lab = await startLab({ nodes: 4 });
  fleet = new Fleet(lab);
  for (const n of lab.numbers) await lab.cap(n, 2, 700);
  await fleet.configure(SETTINGS);
  daemon = fleet.start(1, "daemon");
  for (const n of [2, 3, 4]) fleet.start(n, "agent");
});

afterEach(async () => {
  for (const { ID } of await lab.api(1, "GET", "/services")) await lab.api(1, "DELETE", `/services/${ID}`);
});

afterAll(async () => {
  await fleet?.stop();
  await lab?.down();
});

const nodesOf = async (name) => (await lab.runningTasks(name)).map((task) => lab.nodeNumber(task.NodeID));

async function measuredSnapshot(isReady = () => true) {
  const look = async () => {
    const snapshot = JSON.parse((await fleet.run(1, "snapshot")).stdout);
    return (
      [...snapshot.nodes, ...snapshot.tasks].every(({ data }) => data === "measured") && isReady(snapshot) && snapshot
    );
  };
  return waitFor("measurements", look, { intervalMs: 1000, timeoutMs: 60_000 });
}

/** Bytes a second through a worker's network card, both ways. */
async function wireRate(n) {
  const read = async () => {
    const { stdout } = await finished(lab.spawnOn(n, "sh", ["-c", "cat /sys/class/net/eth0/statistics/[rt]x_bytes"]));
    return {
      at: Date.now(),
      bytes: stdout
        .trim()
        .split("\n")
        .reduce((total, count) => total + Number(count), 0),
    };
  };
  const first = await read();
  await sleep(4000);
  const last = await read();
  return ((last.bytes - first.bytes) * 1000) / (last.at - first.at);
}

test.skipIf(IS_SHORT)("rebalance finds two chatty services unaided, and takes their traffic off the wire", async () => {
  await lab.docker(1, "network", "create", "--driver", "overlay", "app");
  const flags = ["--network", "app", "--endpoint-mode", "dnsrr", ...MOVABLE];
  await Promise.all([
    deploy(lab, "store", { on: [2], flags, workload: shell("head -c 500000 /dev/zero > /tmp/blob; httpd -f -h /tmp") }),
    deploy(lab, "reader", {
      on: [3],
      flags,
      workload: shell("while :; do timeout 2 wget -q -O /dev/null store/blob; sleep 0.25; done"),
    }),
  ]);
  await measuredSnapshot(({ traffic }) => traffic.length > 0);
  const before = await wireRate(3);
  const [edge] = (await measuredSnapshot()).traffic;
  expect(edge).toMatchObject({ from: "reader", to: "store" });

  const { plan, results } = JSON.parse(
    (await fleet.run(1, "rebalance", "--goal", "traffic", "--format", "json")).stdout,
  );
  expect(results).toMatchObject([{ ok: true }]);
  expect([plan.before.crossTraffic, plan.after.crossTraffic]).toEqual([1, 0]);
  const [host] = await nodesOf("reader");
  const after = await wireRate(host);

  console.info({ counted: edge.bytesPerSecond, before, after });
  expect(edge.bytesPerSecond / before).toBeGreaterThan(0.6);
  expect(edge.bytesPerSecond / before).toBeLessThan(1.4);
  expect(after).toBeLessThan(0.05 * before);
  expect(await nodesOf("store")).toEqual([host]);
});

test.skipIf(IS_SHORT)("rl spreads a memory-heavy service that starts on one node", async () => {
  await deploy(lab, "hoard", { replicas: 4, on: [2], workload: steadyLoad(0.02, 60) });
  await measuredSnapshot(({ tasks }) => tasks.every((task) => task.memory > 60 * 2 ** 20));
  const { stdout } = await fleet.run(1, "rebalance", "--planner", "rl", "--no-polish", "--format", "json");
  const { plan } = JSON.parse(stdout);
  console.info({ before: plan.before, after: plan.after, nodes: await nodesOf("hoard") });
  expect(plan.planner).toBe("rl");
  expect(new Set(await nodesOf("hoard")).size).toBeGreaterThanOrEqual(3);
});

test.skipIf(IS_SHORT)(
  "the daemon runs rl and aco on its schedule, stores both results, and applies the better",
  async () => {
    await deploy(lab, "pair", { replicas: 2, on: [3], workload: steadyLoad(0.02, 60) });
    await daemon.stop();
    daemon = fleet.start(
      1,
      "daemon",
      "--mode",
      "apply",
      "--schedule",
      "*/3 * * * * *",
      "--planner",
      "rl,aco",
      "--no-polish",
    );
    const [{ plan: id }] = await waitFor(
      "a plan",
      () => daemon.logged("plan applied").length > 0 && daemon.logged("plan applied"),
    );

    const database = new Sqlite(join(lab.dataDir, "swarmopt.db"), { readonly: true });
    const plan = JSON.parse(
      database.prepare("SELECT plan FROM plans WHERE id = ? AND status = 'applied'").pluck().get(id),
    );
    database.close();
    expect(plan.methods.map((method) => method.planner).sort()).toEqual(["aco", "rl"]);
    expect(1 - plan.gain).toBeCloseTo(Math.min(...plan.methods.map((method) => method.raw)), 6);
    expect(new Set(await nodesOf("pair")).size).toBe(2);
  },
);
