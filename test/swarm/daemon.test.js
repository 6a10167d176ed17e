import { afterAll, beforeAll, expect, test } from "vitest";
import { Fleet } from "../support/fleet.js";
import { startLab, waitFor } from "../support/lab.js";
import { IS_SHORT } from "../support/short.js";
import { deploy, measureImbalance, runningTasks, steadyLoad, taskCounts } from "../support/workloads.js";

const SIZE = { cores: 0.6, mebibytes: 900 };
const SETTINGS = {
  agent: { interval: "2s" },
  load: { window: "20s", minHistory: "12s", staleAfter: "10s" },
  move: { settle: "0" },
  // No cool-down may be what keeps the daemon still afterwards.
  policy: { cooldown: "0", serviceCooldown: "0", deployCooldown: "0" },
  daemon: { mode: "apply", schedule: "*/3 * * * * *" },
  // They have no health check.
  services: [{ name: "*", move: "overlap" }],
};

let lab;
let fleet;
const agents = {};

beforeAll(async () => {
  lab = await startLab({ nodes: 4 });
  fleet = new Fleet(lab);
  await Promise.all([
    deploy(lab, "heavy", { replicas: 4, on: [2], workload: steadyLoad(0.13, 40) }),
    deploy(lab, "hungry", { replicas: 4, on: [3], workload: steadyLoad(0.02, 60) }),
    deploy(lab, "light", { replicas: 8, on: [1, 4] }),
  ]);
  for (const n of lab.numbers) await lab.cap(n, SIZE.cores, SIZE.mebibytes);
});

afterAll(async () => {
  await fleet?.stop();
  await lab?.down();
});

const taskIds = async () => (await runningTasks(lab)).map((task) => task.ID).sort();
const startAgent = (n) => (agents[n] = fleet.start(n, "agent", "--source", n === 3 ? "docker-stats" : "auto"));

test.skipIf(IS_SHORT)("left alone, the daemon evens out a lopsided swarm and then holds still", async () => {
  await fleet.configure(SETTINGS);
  expect(await taskCounts(lab)).toEqual([4, 4, 4, 4]);
  const untouched = await taskIds();
  const daemon = fleet.start(1, "daemon");
  const reasons = () => daemon.logged("holding still").map((line) => line.reason);
  await waitFor("a round without agents", () => reasons().some((reason) => reason.includes("only estimated")));
  for (const n of [2, 3, 4]) startAgent(n);
  await waitFor("a round on thin data", () => reasons().some((reason) => reason.includes("too briefly")));
  const before = await measureImbalance(lab, SIZE);
  expect(await taskIds()).toEqual(untouched);

  await waitFor("the plan", () => daemon.logged("plan applied").length > 0, { timeoutMs: 120_000 }).catch((error) => {
    throw new Error(JSON.stringify(daemon.logged().slice(-6), null, 1), { cause: error });
  });
  const [settled, rounds] = [await taskIds(), reasons().length];
  await waitFor("more rounds", () => reasons().length >= rounds + (IS_SHORT ? 4 : 10));
  const after = await measureImbalance(lab, SIZE);

  console.info({ before, after, moves: daemon.logged("moved").length, reasons: new Set(reasons()) });
  expect(after.imbalance).toBeLessThan(0.3 * before.imbalance);
  expect(await taskIds()).toEqual(settled);
  expect(
    reasons()
      .slice(rounds)
      .filter((reason) => /^The load|cap/.test(reason)),
  ).toEqual([]);
  expect(daemon.logged().filter((line) => line.level === "error")).toEqual([]);

  const snapshot = JSON.parse((await fleet.run(1, "snapshot")).stdout);
  expect(snapshot.nodes.map(({ cpu, data }) => [cpu, data])).toEqual(lab.numbers.map(() => [SIZE.cores, "measured"]));
  await daemon.stop();
  expect(daemon.logged("stopping")).toHaveLength(1);
});

test.skipIf(IS_SHORT)("from cron, with no daemon, rebalance refills a node that was powered off and on", async () => {
  await agents[4].stop("SIGKILL");
  await lab.kill(4);
  await waitFor(
    "Swarm to replace its tasks",
    async () => (await taskCounts(lab)).slice(0, 3).reduce((a, b) => a + b) === 16,
  );
  await lab.start(4);
  await lab.cap(4, SIZE.cores, SIZE.mebibytes);
  await waitFor("node4", async () => (await lab.api(1, "GET", `/nodes/${lab.nodeId(4)}`)).Status.State === "ready");
  startAgent(1);
  startAgent(4);

  const refusal = await fleet.run(1, "rebalance");
  expect(refusal).toMatchObject({ code: 1, stderr: expect.stringMatching(/Not acting\. The load of .*node4/) });
  const refill = await waitFor(
    "enough history",
    async () => {
      expect((await taskCounts(lab))[3]).toBe(0);
      const result = await fleet.run(1, "rebalance");
      return !result.stderr.includes("Not acting") && result;
    },
    { intervalMs: 4000 },
  );

  console.info(refill.stdout, refill.stderr, await taskCounts(lab));
  expect(refill).toMatchObject({ code: 0, stdout: expect.stringContaining("to node4") });
  expect((await taskCounts(lab))[3]).toBeGreaterThan(0);
  expect((await measureImbalance(lab, SIZE, 2)).cpu[3]).toBeLessThan(0.85);

  const settled = await taskIds();
  expect(await fleet.run(1, "rebalance")).toMatchObject({ code: 0, stdout: "", stderr: "" });
  expect(await taskIds()).toEqual(settled);
});
