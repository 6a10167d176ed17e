import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { split } from "shlex";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { DemoAgents } from "../../src/simulation/demo/agents.js";
import { Store } from "../../src/store/store.js";
import { copied, launchBrowser, openPage, REMOTE_NAME, rowsOf, visit } from "../support/browser.js";
import { scratch, swarmopt } from "../support/cli.js";
import { IS_SHORT } from "../support/short.js";
import { stageDaemon } from "../support/staged-daemon.js";

const HOSTILE = "it's $(id); `id`  <b>2\x1b[2J";

let browser;
beforeAll(async () => (browser = await launchBrowser()));
afterAll(() => browser?.close());

async function openDashboard(stage) {
  await stage.start();
  const httpCredentials = { username: "any", password: stage.secret("dashboard.token") };
  const opened = await openPage(browser, `http://${REMOTE_NAME}:${stage.ports.dashboard}/`, { httpCredentials });
  opened.page.setDefaultTimeout(120_000);
  onTestFinished(() => opened.page.close());
  return opened;
}

/** A daemon that plans only when asked, with two days of load in which the second node is the hottest. */
async function openDaemon(hostname = "node2") {
  const stage = await stageDaemon({
    load: { window: "20m", percentile: 80, staleAfter: "5m" },
    daemon: { schedule: "0 0 1 1 *" },
    agent: { interval: "10s" },
  });
  const { world, demo } = stage.engine;
  demo.nodes[1].Description.Hostname = hostname;
  world.nodes[1].cpu = 1.5;
  const [store, agents, now] = [Store.open(stage.dataDir, "write"), new DemoAgents(world, demo), Date.now()];
  const add = (at, seconds) => agents.reports(at, seconds).forEach((report) => store.addReport(report, at));
  store.database.transaction(() => {
    for (let hours = 48; hours > 0; hours--) add(now - hours * 3_600_000, 3600);
    for (let at = now - 600_000; at <= now; at += 10_000) add(at, 10);
  })();
  store.tidy({ samples: 3_600_000, rollups: 1e9, history: 1e9 }, now);
  store.close();
  const report = () =>
    Store.using(stage.dataDir, "write", (open) =>
      agents.reports(Date.now(), 10).forEach((each) => open.addReport(each, Date.now())),
    );
  return { stage, report, ...(await openDashboard(stage)) };
}

const squeezed = (text) => text.replace(/\s+/g, " ");

test("the hottest node has one figure on every page, beside its window, and pages say what commands do", async () => {
  const { stage, page, report } = await openDaemon();
  const { nodes } = JSON.parse((await stage.run("plan", "--dry-run", "--format", "json")).stdout);
  const figure = `${Math.round(100 * nodes.find(({ hostname }) => hostname === "node2").before.cpu)}%`;
  const window = "the p80 of each task over up to 20 min, added up";
  expect(await page.locator(".concern", { hasText: "node2 is hot" }).textContent()).toMatch(
    new RegExp(`at ${figure} of its CPU.*${window}`),
  );
  await visit(page, "nodes", window);
  await page
    .getByRole("link", { name: `node2` })
    .filter({ hasText: `CPU${figure}` })
    .click();
  expect(await page.locator(".card", { hasText: window }).textContent()).toContain(`CPU${figure}`);
  // The other figures of this node each name their own window.
  const [top] = JSON.parse((await stage.run("top", "--filter", "node2", "--format", "json")).stdout).nodes;
  const latest = `CPU${Math.round((100 * top.usage.cpu) / top.size.cpu)}%`;
  expect(await page.locator(".card", { hasText: "the latest sample" }).textContent()).toContain(latest);
  await page.locator(".u-legend", { hasText: "Mean over 15 s" }).first().waitFor();

  const expectPrinted = async (title, ...command) => {
    const [rows, { stdout }] = [await rowsOf(page, title), await stage.run(...command)];
    expect(rows.length).toBeGreaterThan(0);
    for (const row of rows) expect(squeezed(stdout)).toContain(squeezed(row.join(" ")).trim());
  };
  await page.getByText(/the loss of node2\./).waitFor();
  await expectPrinted("If it were lost", "capacity", "--without", "node2");
  await visit(page, "service/shop_search", "at its peak");
  await expectPrinted("Size", "size", "shop_search");
  await visit(page, "service/shop_db", "shop_db has 1 placed replica");
  // Without fresh reports, explain would measure this node itself.
  await report();
  await expectPrinted("Why it is where it is", "explain", "shop_db");
});

test("over plain HTTP a command is copied whole, with its names quoted, and apply names the plan that is shown", async () => {
  const { stage, page } = await openDaemon(HOSTILE);
  expect(await page.evaluate("[isSecureContext, 'clipboard' in navigator]")).toEqual([false, false]);
  const hot = page.locator(".concern", { hasText: "is hot" }).first();
  await hot.getByRole("link", { name: "`id` <b>2" }).waitFor();
  expect(await hot.locator("code").count()).toBe(1);
  const words = split(await copied(page, hot.getByRole("button")));
  expect(words).toEqual(["swarmopt", "top", "tasks", "--filter", HOSTILE.replace("\x1b", "\ufffd"), "--sort", "cpu"]);

  const { id, moves } = JSON.parse((await stage.run("plan", "--format", "json")).stdout);
  await page.reload();
  await visit(page, "plan", `Plan ${id}.`);
  const command = await copied(page, page.getByRole("button", { name: /Copy swarmopt apply/ }));
  expect(command).toBe(`swarmopt apply ${id}`);
  // A later plan does not take its place.
  await stage.run("plan", "--goal", "pack");
  const { stdout } = await stage.run(...split(command).slice(1), "--dry-run", "--format", "json");
  expect(JSON.parse(stdout).moves.map(({ task, to }) => [task, to])).toEqual(moves.map(({ task, to }) => [task, to]));
});

test("an address that changes while the page starts is followed", async () => {
  const { page } = await openDashboard(await stageDaemon({ daemon: { schedule: "0 0 1 1 *" } }));
  await page.addInitScript(() => {
    // A busy browser paints late.
    window.requestAnimationFrame = () => 0;
    addEventListener("DOMContentLoaded", () => (location.hash = "plan"));
  });
  await page.reload();
  await page.locator("nav [aria-current]").waitFor();
  await expect.poll(() => page.locator("nav [aria-current]").textContent(), { timeout: 10_000 }).toBe("Plan");
});

test.skipIf(IS_SHORT)("on a swarm with no service and no load, each page says what it lacks", async () => {
  const stage = await stageDaemon({ daemon: { schedule: "0 0 1 1 *" } });
  for (const [list, kept] of [
    ["nodes", 1],
    ["services", 0],
    ["tasks", 0],
  ])
    stage.engine.demo[list].length = kept;
  const { page, errors } = await openDashboard(stage);
  const landmarks = {
    attention: "losing one stops all scheduling",
    nodes: "node1",
    "node/node1": "No task runs here",
    services: "The swarm has no service",
    timeline: "Nothing has happened",
    load: "No load is stored",
    capacity: "There is no replicated service",
    plan: "There is no plan yet",
    traffic: "No traffic between services",
    limits: "No limits",
  };
  for (const [address, landmark] of Object.entries(landmarks)) {
    await visit(page, address, landmark);
    expect(await page.locator("main").textContent()).not.toMatch(/NaN|undefined|Infinity|could not/i);
  }
  expect(errors).toEqual([]);
});

test("the report of compare opens on a verdict, the same as the terminal's", async () => {
  const { folder, write } = scratch();
  const steps = Array.from({ length: 48 }, (_, step) => `s${step}`);
  const rows = Array.from(
    { length: 12 },
    (_, index) => `s${index},cpu,${steps.map(() => 1 + (index % 4) ** 2).join()}`,
  );
  const trace = write("load.csv", [`service,resource,${steps.join()}`, ...rows].join("\n"));
  const report = join(folder, "report.html");
  const { stdout } = swarmopt(["compare", trace, "--planner", "aco", "--cpu-peak", "70%", "--report", report]);
  const { page } = await openPage(browser, pathToFileURL(report).href);
  onTestFinished(() => page.close());
  const lines = await page.getByRole("region", { name: "Verdict" }).locator("h2, p").allTextContents();
  expect(lines.slice(0, 2)).toEqual(["Choose aco.", expect.stringMatching(/^It cut overload by \d+%/)]);
  expect(stdout.split("\n").slice(0, 2)).toEqual(lines.slice(0, 2));
  expect(stdout.trim().split("\n").at(-1)).toBe(lines.at(-1));
});
