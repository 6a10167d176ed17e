import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { packageFile } from "../../src/base/files.js";
import { launchBrowser, openPage } from "../support/browser.js";
import { scratch } from "../support/cli.js";
import { CLI, startLab, waitFor } from "../support/lab.js";
import { freePort } from "../support/ports.js";
import { deploy } from "../support/workloads.js";

const HTML = `<img src=x onerror="document.title='run'"><b id="bold">bold</b>`;
const SECRET = "hunter2-in-the-environment";

let lab;
let daemon;
let browser;
let address;

beforeAll(async () => {
  [lab, browser] = await Promise.all([startLab({ nodes: 2 }), launchBrowser()]);
  await deploy(lab, "web", { replicas: 2, flags: ["--label", `swarmopt.move=${HTML}`, "--env", `PASSWORD=${SECRET}`] });
  const port = await freePort();
  address = `127.0.0.1:${port}`;
  const env = {
    DOCKER_HOST: lab.dockerHost(1),
    SWARMOPT_DASHBOARD_PORT: port,
    SWARMOPT_SECRETS_DIR: lab.dataDir,
    SWARMOPT_AGENT_INTERVAL: "1s",
  };
  daemon = spawn(process.execPath, [CLI, "daemon", "--schedule", "*/3 * * * * *", "--data-dir", lab.dataDir], {
    env,
    stdio: "ignore",
  });
  await waitFor("a plan", async () => (await (await fetch(`http://${address}/api/overview`)).json()).plan);
});

afterAll(async () => {
  daemon?.kill("SIGKILL");
  await browser?.close();
  await lab?.down();
});

test("by keyboard, on a phone and in the dark, every view works, and a label with HTML stays text", async () => {
  const { page, errors, requests } = await openPage(browser, `http://${address}/`, {
    viewport: { width: 360, height: 700 },
    colorScheme: "dark",
  });
  await page.locator("summary").first().focus();
  await page.keyboard.press("Enter");
  await page.getByText(`swarmopt.move=${HTML}`, { exact: true }).waitFor();

  const landmarks = {
    Map: "node2",
    Load: "CPU",
    Plan: "<img src=x",
    Traffic: "No traffic",
    Limits: "No limits",
    History: "was created",
  };
  await page.getByRole("link", { name: "Map" }).focus();
  for (const [view, text] of Object.entries(landmarks)) {
    await page.keyboard.press("Enter");
    await page.locator(`a[aria-current]:text("${view}")`).waitFor();
    await page.locator("main").getByText(text).first().waitFor();
    expect(await page.locator("img, #bold").count()).toBe(0);
    expect(await page.content()).not.toContain(SECRET);
    expect(await page.evaluate("document.documentElement.scrollWidth")).toBeLessThanOrEqual(360);
    await page.keyboard.press("Tab");
  }
  expect(await page.title()).toBe("swarmopt");
  expect(await page.evaluate("getComputedStyle(document.body).backgroundColor")).toBe("rgb(17, 21, 28)");
  expect(errors).toEqual([]);
  expect(requests.filter((url) => !url.startsWith(`http://${address}/`))).toEqual([]);
});

test("promtool accepts the metrics and the rules, and Prometheus scrapes them", async () => {
  const rules = packageFile("config/alerts.yml");
  const metrics = await (await fetch(`http://${address}/metrics`)).text();
  execFileSync("promtool", ["check", "metrics"], { input: metrics });
  execFileSync("promtool", ["check", "rules", rules]);

  const { folder, write } = scratch();
  const job = { job_name: "swarmopt", static_configs: [{ targets: [address] }] };
  const config = write("prometheus.yml", {
    global: { scrape_interval: "2s", evaluation_interval: "1s" },
    rule_files: [rules],
    scrape_configs: [job],
  });
  const own = `127.0.0.1:${await freePort()}`;
  const prometheus = spawn(
    "prometheus",
    [`--config.file=${config}`, `--storage.tsdb.path=${folder}/data`, `--web.listen-address=${own}`],
    { stdio: "ignore" },
  );
  onTestFinished(() => prometheus.kill("SIGKILL") && once(prometheus, "exit"));
  // node2 has no agent.
  const query = encodeURIComponent(
    'ALERTS{alertname="SwarmoptNodeUnmeasured",node="node2"} and on () swarmopt_swarm_up == 1',
  );
  const [alert] = await waitFor("an alert", async () => {
    const { result } = (await (await fetch(`http://${own}/api/v1/query?query=${query}`)).json()).data;
    return result.length > 0 && result;
  });
  expect(alert.metric.alertstate).toBe("pending");
});
