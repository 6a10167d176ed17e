// How soon each page of the dashboard is usable in Chromium, at 100 nodes with 2,000 tasks and 14 days of history.
import { spawn } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { DAY, HOUR, SECOND } from "../dist/base/units.js";
import { settingsSchema } from "../dist/config/settings.js";
import { Store } from "../dist/store/store.js";
import { launchBrowser } from "../test/support/browser.js";
import { CLI, finished, waitFor } from "../test/support/lab.js";
import { startDaemon } from "./scale/daemon.js";
import { serveManager } from "./scale/manager.js";
import { fill, simulate } from "./scale/world.js";

/** Each page's address, and what it must show to count as usable. */
const PAGES = {
  attention: ".concern .command",
  nodes: ".map .card",
  "node/node2": "body:has(canvas) [aria-label=Tasks] td",
  services: "[aria-label^=Services] td",
  "service/shop_api": "body:has(canvas) [aria-label^=Replicas] td",
  "service/shop_api/7d": "canvas",
  timeline: "[aria-label=Timeline] td",
  load: "canvas",
  "load/7d": "canvas",
  capacity: "[aria-label='In all'] td",
  plan: "main h1",
  traffic: "[aria-label^=Calls] td",
  limits: "[aria-label^=Limits] td",
};

/** A week of deploys and crashes, a few for each node and day. */
function addEvents(store, { services, nodes }) {
  const count = 20 * nodes.length;
  for (let index = 0; index < count; index++) {
    const [{ name }, at] = [services[index % services.length], Date.now() - (7 * DAY * (count - index)) / (count + 1)];
    const event = index % 4 ? { topic: "deploy", kind: "updated" } : { topic: "crash", kind: "exited" };
    store.events.add({ ...event, at, subject: name, message: `${name} on ${nodes[index % nodes.length].hostname}.` });
  }
}

/** The milliseconds from asking for the address in a new tab until `selector` has been painted. */
async function timeToShow(context, url, selector) {
  const page = await context.newPage();
  try {
    await page.goto(url, { waitUntil: "commit" });
    await page.waitForFunction((wanted) => document.querySelector(wanted), selector, { polling: "raf" });
    return await page.evaluate(() => new Promise((done) => requestAnimationFrame(() => done(performance.now()))));
  } finally {
    await page.close();
  }
}

/** The longest that the daemon's one thread was busy, as seen by a request that needs no work. */
async function longestStall(url, until) {
  let [longest, isOver] = [0, false];
  void until.finally(() => (isOver = true));
  for (; !isOver; await sleep(20)) {
    const began = performance.now();
    await (await fetch(`${url}healthz`)).text();
    longest = Math.max(longest, performance.now() - began);
  }
  return longest;
}

async function measure(url, token, log) {
  const headers = { authorization: `Bearer ${token}` };
  const browser = await launchBrowser();
  try {
    const context = await browser.newContext({ extraHTTPHeaders: headers });
    await timeToShow(context, `${url}healthz`, "body");
    const began = performance.now();
    const secondsUntilWhole = async (path) => {
      const isWhole = async () => !(await (await fetch(url + path, { headers })).json()).isPartial;
      await waitFor(path, isWhole, { intervalMs: 250 });
      return (performance.now() - began) / SECOND;
    };
    const times = new Map(Object.keys(PAGES).map((address) => [address, []]));
    const visitAll = async () => {
      for (const [address, selector] of Object.entries(PAGES))
        times.get(address).push(await timeToShow(context, `${url}#${address}`, selector));
      log([...times.values()].map((each) => Math.round(each.at(-1))).join(" "));
    };
    const whole = visitAll().then(async () => [
      await secondsUntilWhole("api/attention"),
      await secondsUntilWhole("api/capacity"),
    ]);
    const [[attention, capacity], stall] = await Promise.all([whole, longestStall(url, whole)]);
    await visitAll();
    await visitAll();
    return { times, attention, capacity, stall };
  } finally {
    await browser.close();
  }
}

export async function run({ short, log }) {
  // Starting a browser takes longer than a short run may, and the dashboard's tests drive the same pages.
  if (short) return [];
  const folder = mkdtempSync(join(tmpdir(), "swarmopt-dashboard-"));
  const { world, engine, agents } = simulate(100);
  const manager = await serveManager(engine, join(folder, "docker.sock"));
  const store = Store.open(folder, "write");
  store.database.pragma("synchronous = OFF");
  fill(store, agents, { ...settingsSchema.parse({}), load: { window: HOUR } }, 14 * DAY);
  store.database.transaction(() => addEvents(store, world))();
  store.close();
  const { child, ended, logged, env } = await startDaemon(folder, "0 0 1 1 *");
  try {
    const { url } = await waitFor("the dashboard", () => logged.find(({ msg }) => msg === "dashboard started"));
    await finished(spawn(process.execPath, [CLI, "plan", "--time-limit", "1"], { env }));
    const token = readFileSync(join(folder, "secrets/dashboard.token"), "utf8").trim();
    const { times, attention, capacity, stall } = await measure(url, token, log);
    return [
      {
        title: `Milliseconds until a page is usable, at ${world.nodes.length} nodes with ${engine.tasks.length} tasks`,
        columns: ["Page", "First visit", "Later, the slower of two"],
        rows: [...times].map(([address, [first, ...later]]) => [
          address,
          Math.round(first),
          Math.round(Math.max(...later)),
        ]),
        notes: [
          `The first visits came one after another to a daemon that nobody had looked at. Leaks, sizes, losses and growth were all in after ${attention.toFixed(1)} s, and spare nodes after ${capacity.toFixed(1)} s. Meanwhile /healthz waited ${Math.round(stall)} ms at most.`,
        ],
      },
    ];
  } finally {
    child.kill();
    await ended;
    manager.close().closeAllConnections();
    rmSync(folder, { recursive: true });
  }
}
