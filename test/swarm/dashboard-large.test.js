import { afterAll, beforeAll, expect, test } from "vitest";
import { launchBrowser, openPage } from "../support/browser.js";
import { startDemo } from "../support/daemons.js";
import { IS_SHORT } from "../support/short.js";

let demo;
let browser;

beforeAll(async () => {
  [demo, browser] = await Promise.all([startDemo("--nodes", "100"), launchBrowser()]);
});

afterAll(async () => {
  await browser?.close();
  await demo?.stop();
});

const open = (view, options) =>
  openPage(browser, `${demo.url}#${view}`, { httpCredentials: demo.httpCredentials, ...options });

test.each(["plan", "traffic", "limits", "history"])("on a phone, no table of #%s is cut off", async (view) => {
  const { page, errors } = await open(view, { viewport: { width: 360, height: 700 } });
  await page.locator("td").first().waitFor();
  const overhangs = await page.$$eval(".scroll", (all) => all.map((each) => each.scrollWidth - each.clientWidth));
  expect(Math.max(...overhangs)).toBe(0);
  expect(errors).toEqual([]);
  await page.close();
});

test("a long table starts short, and is searched whole", async () => {
  const { page } = await open("traffic");
  await page.getByRole("button", { name: /Show all/ }).waitFor();
  expect(await page.locator("tbody tr").count()).toBe(20);
  const quietest = (await (await page.request.get(`${demo.url}api/overview`)).json()).traffic.at(-1);
  await page.getByRole("searchbox").fill(`${quietest.from} ${quietest.to}`);
  await expect.poll(() => page.locator("tbody td:first-child").allTextContents()).toEqual([quietest.from]);
  await page.close();
});

test.skipIf(IS_SHORT)("a chart gives its latest figures, and a hidden line stays hidden after a refresh", async () => {
  const { page } = await open("load");
  const mean = page.locator(".u-series", { hasText: "mean" }).first();
  await mean.waitFor();
  await expect.poll(() => mean.textContent()).toMatch(/\d+%/);
  await mean.locator("th").click();
  for (let refreshes = 0; refreshes < 2; refreshes++) await page.waitForResponse(/api\/load/);
  expect(await mean.getAttribute("class")).toContain("u-off");
  await page.close();
});
