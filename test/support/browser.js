import { execFileSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { chromium } from "playwright-core";
import { join as shellLine } from "shlex";

/** To the browser this is another machine, where plain HTTP is no secure context. It leads to 127.0.0.1. */
export const REMOTE_NAME = "manager.test";
export const PHONE = { viewport: { width: 360, height: 700 }, colorScheme: "dark" };

const ARGS = [
  "--disable-gpu",
  "--disable-quic",
  "--no-proxy-server",
  `--host-resolver-rules=MAP ${REMOTE_NAME} 127.0.0.1`,
];

/** The machine's own Chromium: CHROMIUM, or the one on the PATH. */
const chromiumPath = () => process.env.CHROMIUM ?? execFileSync("which", ["chromium"], { encoding: "utf8" }).trim();

export function launchBrowser() {
  return chromium.launch({ executablePath: chromiumPath(), args: ARGS });
}

/** A browser on one of a lab's nodes, which sees that node's addresses. */
export function launchBrowserOn(lab, n) {
  const [executablePath, script] = [join(lab.dataDir, "chromium"), new URL("../lab/swarm-lab", import.meta.url)];
  const command = shellLine([fileURLToPath(script), "exec", String(n), chromiumPath()]);
  writeFileSync(executablePath, `#!/bin/sh\nexec ${command} "$@"\n`, { mode: 0o755 });
  return chromium.launch({ executablePath, args: ARGS, env: lab.env });
}

/** A page, with every error that it raises and every address that it asks for. */
export async function openPage(browser, url, options = {}) {
  const page = await browser.newPage(options);
  const seen = { errors: [], requests: [] };
  page.on("pageerror", (error) => seen.errors.push(error.message));
  page.on("console", (message) => message.type() === "error" && seen.errors.push(message.text()));
  page.on("request", (request) => seen.requests.push(request.url()));
  await page.goto(url);
  return { page, ...seen };
}

/** Goes to another address of the same page, and waits for a text there. */
export async function visit(page, address, landmark) {
  await page.evaluate((hash) => (location.hash = hash), address);
  await page.locator("main").getByText(landmark).first().waitFor();
}

/** Presses a command's button, and gives what is then pasted. */
export async function copied(page, button) {
  await button.click();
  await page.evaluate(() => document.body.appendChild(document.createElement("textarea")).focus());
  await page.keyboard.press("Control+V");
  return page.evaluate(() => document.body.removeChild(document.querySelector("textarea")).value);
}

/** The pixels by which the page, or one of its tables, is wider than the screen. */
export function overhang(page) {
  return page.$$eval("html, .scroll", (all) => Math.max(...all.map((each) => each.scrollWidth - each.clientWidth)));
}

/** The text of each row of the table with this title, a list of cells each. */
export function rowsOf(page, title) {
  return page
    .getByRole("region", { name: title })
    .first()
    .locator("tbody tr")
    .evaluateAll((rows) => rows.map((row) => [...row.cells].map((cell) => cell.textContent)));
}
