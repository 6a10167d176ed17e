import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { packageFile } from "../../src/base/files.js";
import { launchBrowserOn, openPage, overhang, PHONE, rowsOf } from "../support/browser.js";
import { scratch } from "../support/cli.js";
import { CLI, finished, startLab, waitFor } from "../support/lab.js";
import { deploy } from "../support/workloads.js";

const HTML = `<img src=x onerror="document.title='run'"><b id="bold">bold</b>`;
const SECRET = "hunter2-in-the-environment";
/** On the first node, as are the browser and Prometheus. */
const [DASHBOARD, PROMETHEUS] = ["127.0.0.1:7949", "127.0.0.1:9090"];

let lab;
let daemon;
let browser;

async function get(address) {
  const script = "fetch(process.argv[1]).then((answer) => answer.text()).then((text) => process.stdout.write(text))";
  return (await finished(lab.spawnOn(1, process.execPath, ["-e", script, `http://${address}`]))).stdout;
}

beforeAll(async () => {
  lab = await startLab({ nodes: 2 });
  const flags = ["--label", `swarmopt.move=${HTML}`, "--env", `PASSWORD=${SECRET}`, "--limit-memory", "64M"];
  await deploy(lab, "web", { replicas: 2, flags });
  await deploy(lab, "db", { on: [1], flags: ["--mount", "type=volume,source=db_data,target=/data"] });
  const stuck = ["--name", "stuck", "--constraint", "node.labels.gpu==yes", "lab/busybox", "sleep", "1000"];
  await lab.docker(1, "service", "create", "-d", "--no-resolve-image", ...stuck);
  const env = { SWARMOPT_SECRETS_DIR: lab.dataDir, SWARMOPT_AGENT_INTERVAL: "1s" };
  daemon = lab.spawnOn(1, process.execPath, [CLI, "daemon", "--schedule", "*/3 * * * * *", "--data-dir", lab.dataDir], {
    env,
  });
  daemon.stderr.resume();
  browser = await launchBrowserOn(lab, 1);
  await waitFor("a plan", async () => JSON.parse(await get(`${DASHBOARD}/api/overview`)).plan, { intervalMs: 500 });
});

afterAll(async () => {
  daemon?.stop("SIGKILL");
  await browser?.close();
  await lab?.down();
});

test("by keyboard, on a phone and in the dark, every page works, writes nothing, and keeps a label with HTML as text", async () => {
  const began = Math.floor(Date.now() / 1000);
  const { page, errors, requests } = await openPage(browser, `http://${DASHBOARD}/`, PHONE);
  const expectShown = async (text) => {
    await page.locator("main").getByText(text).first().waitFor();
    expect(await page.locator("img, #bold").count()).toBe(0);
    expect(await page.content()).not.toContain(SECRET);
    expect(await overhang(page)).toBe(0);
  };
  expect(await page.locator(".concern").first().textContent()).toMatch(
    /Critical stuck is down\..*0 of 1 replica.*no suitable node.*swarmopt explain stuck/,
  );
  const landmarks = {
    Attention: "could part db from its data",
    Nodes: "node2",
    Services: "There is no advice",
    Timeline: "was created",
    Load: "CPU",
    Capacity: "would suffer",
    Plan: "<img src=x",
    Traffic: "No traffic",
    Limits: "No limits",
  };
  await page.getByRole("link", { name: "Attention" }).focus();
  for (const [name, text] of Object.entries(landmarks)) {
    await page.keyboard.press("Enter");
    await page.locator(`nav a[aria-current]:text("${name}")`).waitFor();
    await expectShown(text);
    await page.keyboard.press("Tab");
  }
  await page.goto(`http://${DASHBOARD}/#service/web`);
  await expectShown(`move=${HTML}`);
  await page.locator(".u-series", { hasText: /limit.*64 MiB/ }).waitFor();
  await page.goto(`http://${DASHBOARD}/#node/node1`);
  await expectShown("the latest sample");
  expect((await rowsOf(page, "Data"))[0].slice(0, 3)).toEqual(["db", "db_data", "node1"]);
  await page.goto(`http://${DASHBOARD}/#node/node2`);
  await expectShown("an estimate, since no agent reports");

  expect(await page.title()).toBe("node2 · swarmopt");
  expect(errors).toEqual([]);
  expect(requests.filter((url) => !url.startsWith(`http://${DASHBOARD}/`))).toEqual([]);
  const span = ["--since", began, "--until", Date.now() / 1000];
  expect(await lab.docker(1, "events", ...span, "--filter", "scope=swarm")).toBe("");
});

test("promtool accepts the metrics and the rules, and Prometheus scrapes them", async () => {
  const rules = packageFile("config/alerts.yml");
  const metrics = await get(`${DASHBOARD}/metrics`);
  execFileSync("promtool", ["check", "metrics"], { input: metrics });
  execFileSync("promtool", ["check", "rules", rules]);

  const { folder, write } = scratch();
  const job = { job_name: "swarmopt", static_configs: [{ targets: [DASHBOARD] }] };
  const config = write("prometheus.yml", {
    global: { scrape_interval: "2s", evaluation_interval: "1s" },
    rule_files: [rules],
    scrape_configs: [job],
  });
  const flags = [`--config.file=${config}`, `--storage.tsdb.path=${folder}/data`, `--web.listen-address=${PROMETHEUS}`];
  const prometheus = lab.spawnOn(1, "prometheus", flags);
  prometheus.stderr.resume();
  onTestFinished(() => (prometheus.stop("SIGKILL"), once(prometheus, "close")));

  // node2 has no agent.
  const query = encodeURIComponent(
    'ALERTS{alertname="SwarmoptNodeUnmeasured",node="node2"} and on () swarmopt_swarm_up == 1',
  );
  const [alert] = await waitFor("an alert", async () => {
    const { result } = JSON.parse(await get(`${PROMETHEUS}/api/v1/query?query=${query}`)).data;
    return result.length > 0 && result;
  });
  expect(alert.metric.alertstate).toBe("pending");
});
