import { execFileSync } from "node:child_process";
import { chromium } from "playwright-core";

/** The machine's own Chromium: CHROMIUM, or the one on the PATH. */
export function launchBrowser() {
  const executablePath = process.env.CHROMIUM ?? execFileSync("which", ["chromium"], { encoding: "utf8" }).trim();
  return chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic"] });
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
