import { isDeepStrictEqual } from "node:util";
import { startLab, waitFor } from "../../test/support/lab.js";
import { Site, wholeFootprint } from "../../test/support/lab-install.js";

/** In seconds. Two agents that took turns with samples of 2 s would overlap by half of that at least. */
const MOST_OVERLAP = 1;

export const seconds = (milliseconds) => `${(milliseconds / 1000).toFixed(1)} s`;
export const statusesOf = ({ nodes }) => nodes.map(({ node, status, code }) => `${node} ${code ?? status}`).join(", ");
export const outcomeOn = ({ nodes }, n) => nodes.find(({ node }) => node === `node${n}`);

async function showAgents(lab, log) {
  const show = `docker service ps --no-trunc swarmopt-agent; timeout 3 docker service logs --tail 3 swarmopt-agent`;
  log(await lab.script("exec", 1, "sh", "-c", `(${show}) 2>&1 || true`).catch(String));
}

/** Runs `play` on a new lab, and gives the rows that it has checked. A failure on the way is a row too. */
export async function inLab(size, log, play) {
  const [rows, sites] = [[], []];
  const lab = await startLab(size);
  const check = (what, found, holds) => {
    rows.push([what, found, Boolean(holds)]);
    log(`${holds ? "ok" : "NO"} ${what}: ${found}`);
    if (!holds) void showAgents(lab, log);
  };
  const site = (...args) => sites[sites.push(new Site(lab, ...args)) - 1];
  try {
    await play({ lab, check, site, log });
  } catch (error) {
    rows.push(["The scene runs to its end", error.message, false]);
    log(error);
    await showAgents(lab, log);
  } finally {
    await Promise.all(sites.map((each) => each.close()));
    await lab.down();
  }
  return rows;
}

/** Waits for a sample after now, so that a gap at the end counts too. */
export async function checkCoverage({ check }, site, what, nodes, since, mostGap) {
  const now = Date.now();
  await waitFor("a further sample", () => nodes.every((n) => site.coverage(n, now).samples > 0));
  const all = nodes.map((n) => site.coverage(n, since));
  const [gap, overlap] = ["gap", "overlap"].map((key) => Math.max(...all.map((each) => each[key])));
  const found = `longest gap ${gap.toFixed(2)} s, longest overlap ${overlap.toFixed(2)} s`;
  check(what, found, gap <= mostGap && overlap <= MOST_OVERLAP);
}

export async function checkUninstall({ lab, check }, site, before, ...flags) {
  const { code, stderr } = await site.run("uninstall", "--yes", ...flags);
  const after = await wholeFootprint(lab);
  const changed = Object.keys(before).filter((key) => !isDeepStrictEqual(before[key], after[key]));
  const found = changed.map((key) => `${key} ${JSON.stringify(after[key]).slice(0, 400)}`).join("; ");
  check("What differs after `uninstall`", stderr.trim() || found || "nothing", code === 0 && changed.length === 0);
}
