import { expect, test } from "vitest";
import { DemoAgents } from "../../../src/simulation/demo/agents.js";
import { Store } from "../../../src/store/store.js";
import { stageDaemon } from "../../support/staged-daemon.js";

/** Ten minutes of reports from every node. */
function storeLoad({ dataDir, engine }) {
  const [store, agents, now] = [Store.open(dataDir, "write"), new DemoAgents(engine.world, engine.demo), Date.now()];
  for (let at = now - 600_000; at <= now; at += 10_000)
    for (const report of agents.reports(at, 10)) store.addReport(report, at);
  store.close();
}

test("plan, the dashboard and /metrics give one node the same load, and every face names its window", async () => {
  const stage = await stageDaemon({ load: { window: "20m", percentile: 80 }, daemon: { schedule: "0 0 1 1 *" } });
  storeLoad(stage);
  await stage.start();
  const plan = JSON.parse((await stage.run("plan", "--dry-run", "--format", "json")).stdout);
  const [overview, metrics] = [await (await stage.get("/api/overview")).json(), await stage.metrics()];
  const metric = (pattern) => Number(new RegExp(`^swarmopt_${pattern} (.*)`, "m").exec(metrics)[1]);
  const named = (nodes) => nodes.find(({ hostname }) => hostname === "node2");

  for (const resource of ["cpu", "memory"]) {
    const planned = named(plan.nodes).before[resource];
    expect(planned).toBeGreaterThan(0.01);
    expect(named(overview.nodes).used[resource]).toBeCloseTo(planned, 9);
    expect(metric(`node_utilisation_ratio{node="node2",[^}]*resource="${resource}"}`)).toBeCloseTo(planned, 9);
  }
  const planning = "the p80 of each task over up to 20 min, added up";
  expect(overview.basis).toContain(planning);
  expect((await stage.run("plan", "--dry-run")).stdout.replace(/\s+/g, " ")).toContain(planning);
  expect([metric("load_percentile"), metric("load_window_seconds")]).toEqual([80, 1200]);
  expect((await stage.run("top")).stdout.replace(/\s+/g, " ")).toMatch(new RegExp(`latest sample.*${planning}`));
  expect((await (await stage.get("/api/load?range=1h")).json()).basis).toMatch(/mean over 15 ?s/);
});
