import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { launchBrowser, openPage, overhang, PHONE, rowsOf, visit } from "../support/browser.js";
import { startDemo } from "../support/daemons.js";
import { IS_SHORT } from "../support/short.js";

let demo;
let browser;

beforeAll(async () => {
  [demo, browser] = await Promise.all([startDemo("--nodes", "30"), launchBrowser()]);
});

afterAll(async () => {
  await browser?.close();
  await demo?.stop();
});

async function open(address, options) {
  const opened = await openPage(browser, `${demo.url}#${address}`, {
    httpCredentials: demo.httpCredentials,
    ...options,
  });
  // The demo rests between plans, and a busy machine is slow to work out advice.
  opened.page.setDefaultTimeout(120_000);
  onTestFinished(() => opened.page.close());
  return opened;
}

test.skipIf(IS_SHORT)("a running move shows its step, and its end is in the timeline", async () => {
  const { page } = await open("plan");
  const work = page.getByRole("region", { name: "Under way" });
  await work.getByText(/^Moving \S+ from node\d+ to node\d+$/).waitFor();
  await work.locator("[aria-current=step]", { hasText: /Start a task on node\d+/ }).waitFor();
  await work.getByText(/Applying plan \d+: \d of \d moves? made/).waitFor();
  await visit(page, "history", /Moved \S+ from node\d+ to node\d+/);
  expect(await page.locator("nav [aria-current]").textContent()).toBe("Timeline");
  expect(demo.output()).not.toMatch(/"level":"error"/);
});

test("the opening page names each trouble, worst first, with its evidence and a command", async () => {
  const { page, errors } = await open("");
  const troubles = [
    [
      "shop_mailer is in a crash loop.",
      /exited with code 1.*deployed: image \S+:1\.0 to \S+:1\.1/,
      "docker service logs --tail 50 shop_mailer",
    ],
    ["shop_web is slow", /last 5 min its mean was \d+ ms/, "swarmopt traces --since 5m"],
    ["shop_db is slowed by shop_backup", /disk/, "swarmopt set shop_"],
    ["shop_images was OOM-killed", /memory limit of 512 MiB/, "swarmopt size shop_images"],
    ["could part shop_db from its data", /on an empty shop_data/, "swarmopt data keep shop_db"],
    ["shop_images leaks memory.", /has grown by/, "swarmopt size shop_images"],
    ["The disk of node2 will be full", /of 200 GiB/, "swarmopt capacity"],
  ];
  for (const [title, evidence, command] of troubles) {
    const card = page.locator(".concern", { has: page.getByRole("heading", { name: title }) });
    expect(await card.locator(".evidence").textContent()).toMatch(evidence);
    expect(await card.locator(".command code").textContent()).toContain(command);
  }
  const badges = await page.locator(".badge").allTextContents();
  expect(badges.filter((badge, index) => badge !== badges[index - 1])).toEqual(["Critical", "Warning", "Can wait"]);
  expect(await page.locator("h1").textContent()).toMatch(/^\d+ things need attention now, and 1 is critical\.$/);
  expect(errors).toEqual([]);
});

test("traffic is ranked, and the service that misses its latency goal stands out", async () => {
  const { page } = await open("traffic");
  await page.getByRole("heading", { name: /shop_web.* latency goal/ }).waitFor();
  const responses = page.getByRole("region", { name: "Response times" }).locator("tbody tr");
  expect((await rowsOf(page, "Response times"))[0].slice(0, 2)).toEqual(["shop_web", "misses its goal of 200 ms"]);
  const background = (row) => row.evaluate((each) => getComputedStyle(each).backgroundColor);
  expect(await background(responses.first())).not.toBe(
    await background(responses.filter({ hasText: "meets" }).first()),
  );

  expect(await rowsOf(page, "Calls")).toHaveLength(20);
  await page
    .getByRole("button", { name: /Show all/ })
    .last()
    .click();
  const calls = await rowsOf(page, "Calls");
  const rates = calls.map(([, rate]) => parseFloat(rate) * 1024 ** "BKM".indexOf(rate.split(" ")[1][0]));
  expect(calls.length).toBeGreaterThan(20);
  expect(rates).toEqual(rates.toSorted((a, b) => b - a));
  const quietest = calls.at(-1)[0].replace(/^\d+\./, "");
  await page.getByRole("searchbox").last().fill(quietest);
  await expect
    .poll(async () => (await rowsOf(page, "Calls")).map(([call]) => call))
    .toEqual([expect.stringContaining(quietest)]);
});

test("a name leads to a page with its own address, with load against limits and events marked", async () => {
  const { page } = await open("");
  await page.getByRole("link", { name: "shop_images" }).first().click();
  await page.getByRole("link", { name: "1d" }).click();
  expect(page.url()).toBe(`${demo.url}#service/shop_images/1d`);
  // The kinds of events are drawn on the charts' canvas.
  await page.addInitScript(() => {
    window.drawn = new Set();
    const draw = Object.getOwnPropertyDescriptor(CanvasRenderingContext2D.prototype, "fillText").value;
    CanvasRenderingContext2D.prototype.fillText = function (text, ...place) {
      window.drawn.add(text);
      draw.call(this, text, ...place);
    };
  });
  await page.reload();
  await page.locator(".u-series", { hasText: /limit.*512 MiB/ }).waitFor();
  await page.waitForFunction(() => window.drawn.has("OOM kill"));
  expect(await page.title()).toBe("shop_images · swarmopt");

  await visit(page, "service/SHOP_DB", "Why it is where it is");
  await page
    .locator("section", { hasText: "Who slows whom" })
    .getByRole("button", { name: /set shop_backup io.read-bps/ })
    .waitFor();
  expect((await rowsOf(page, "Data"))[0]).toEqual(["shop_db", "shop_data", "node2", "unknown", "YES"]);
  await page
    .getByRole("region", { name: "Replicas and their neighbours" })
    .getByRole("link", { name: "node2" })
    .click();
  await page.getByRole("heading", { name: "shop_db is slowed by shop_backup" }).waitFor();
  expect((await rowsOf(page, "Tasks")).map(([task]) => task)).toContain("shop_backup.1");
  await visit(page, "service/shop_wev", "No service is named shop_wev. Did you mean shop_web?");
});

test("the page of limits says who is protected, and who is held back for them", async () => {
  const { page } = await open("limits");
  await page.getByRole("region", { name: "Held back" }).waitFor();
  expect((await rowsOf(page, "Held back"))[0].join(" ")).toMatch(/_worker\.\d node\d+ \w+ \d+ \w+ only idle CPU$/);
  await page
    .getByRole("region", { name: "Protected" })
    .getByRole("row", { name: /blog_web \d+% .*in force/ })
    .waitFor();
});

test("on a phone and in the dark, no page is cut off", async () => {
  const { page, errors } = await open("", PHONE);
  const landmarks = {
    attention: "When there is time",
    nodes: "node30",
    "node/node2": "Services would suffer from the loss of node2",
    services: "services should be resized",
    "service/shop_api": "at its peak",
    timeline: "was deployed",
    load: "Each point is",
    capacity: "would suffer if any one",
    plan: "Left alone",
    traffic: "crosses nodes",
    limits: "as each node last reported",
  };
  for (const [address, landmark] of Object.entries(landmarks)) {
    await visit(page, address, landmark);
    expect([address, await overhang(page)]).toEqual([address, 0]);
  }
  expect(await page.evaluate("getComputedStyle(document.body).backgroundColor")).toBe("rgb(17, 21, 28)");
  expect(errors).toEqual([]);
});

test.skipIf(IS_SHORT)("a chart gives its latest figures, and a hidden line stays hidden after a refresh", async () => {
  const { page } = await open("load");
  const mean = page.locator(".u-series", { hasText: /^mean/ }).first();
  await mean.waitFor();
  await expect.poll(() => mean.textContent()).toMatch(/\d+%/);
  await mean.locator("th").click();
  for (let refreshes = 0; refreshes < 2; refreshes++) await page.waitForResponse(/api\/load/);
  expect(await mean.getAttribute("class")).toContain("u-off");
});
