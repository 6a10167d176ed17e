import { mkdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { withCatchUp } from "../../src/cli/unattended.js";
import { loadSettings } from "../../src/config/load.js";
import { Store } from "../../src/store/store.js";
import { waitFor } from "../support/lab.js";
import { IS_SHORT } from "../support/short.js";
import { stageDaemon } from "../support/staged-daemon.js";
import { startWebhook } from "../support/webhook.js";

async function webhook(answer) {
  const hook = await startWebhook();
  onTestFinished(hook.close);
  return answer ? Object.assign(hook, { answer }) : hook;
}

const addFailure = (dataDir) =>
  Store.using(dataDir, "write", ({ events }) =>
    events.add({ topic: "rollback", kind: "failed", subject: "shop_web", message: "It paused." }),
  );

test.skipIf(IS_SHORT)("a daemon that cannot start says so once, however often it is restarted", async () => {
  const hook = await webhook();
  const staged = await stageDaemon({ notify: [hook.url] });
  mkdirSync(staged.dataDir, { recursive: true });
  writeFileSync(join(staged.dataDir, "swarmopt.db"), "not a database, though long enough to be taken for one");
  for (let start = 0; start < 2; start++) expect((await staged.run("daemon")).code).toBe(1);
  expect(hook.taken.map(({ json }) => json.alerts[0].message)).toEqual([
    expect.stringMatching(/cannot run: .* is damaged/),
  ]);
});

test.skipIf(IS_SHORT)("a webhook that hangs delays no round and no other webhook", async () => {
  const [good, hanging] = [await webhook(), await webhook(() => new Promise(() => {}))];
  const staged = await stageDaemon({ notify: [hanging.url, good.url] });
  await addFailure(staged.dataDir);
  const daemon = await staged.start();
  await waitFor("both requests", () => good.taken.length > 0 && hanging.requests.length > 0);
  const rounds = daemon.logged("holding still").length;
  await waitFor("another round", () => daemon.logged("holding still").length > rounds, { timeoutMs: 10_000 });
  const pages = await Promise.all(
    ["/api/history", "/api/overview", "/metrics"].map(async (path) => (await staged.get(path)).text()),
  );
  expect(pages[0]).toContain("It paused.");
  expect(pages.join() + daemon.log()).not.toContain("s3cr3t");
});

test.skipIf(IS_SHORT)("with no daemon, notify send tells once, and history suggests a name", async () => {
  const hook = await webhook();
  const staged = await stageDaemon({ notify: [hook.url] });
  // Without secrets it waits for no agent.
  rmSync(join(staged.folder, "secrets"), { recursive: true });
  await addFailure(staged.dataDir);
  const [, typo] = await Promise.all([
    staged.run("notify", "send").then(() => staged.run("notify", "send")),
    staged.run("history", "--service", "shop_wbe"),
  ]);
  expect(hook.taken.map(({ json }) => json.title)).toEqual(["The rollback of shop_web failed"]);
  expect(typo).toMatchObject({ code: 0, stderr: expect.stringContaining("Did you mean shop_web?") });
});

test("a run from cron that keeps failing is told once, and so is its first success", async () => {
  const hook = await webhook();
  const staged = await stageDaemon({ notify: [hook.url] });
  const settings = loadSettings({ configPath: staged.config, environment: {}, overrides: [] });
  vi.stubEnv("DOCKER_HOST", `unix://${staged.folder}/docker.sock`);
  vi.useFakeTimers({ toFake: ["Date"] });
  onTestFinished(() => void vi.useRealTimers().unstubAllEnvs());
  const told = [];
  for (const works of [false, true, false, false, false, true]) {
    vi.setSystemTime(Date.now() + 600_000);
    await withCatchUp(settings, "rebalance", async () => works || Promise.reject(new Error("No."))).catch(() => {});
    told.push(
      hook.taken
        .splice(0)
        .map(({ json }) => json.severity)
        .join(),
    );
  }
  expect(told).toEqual(["", "", "", "problem", "", "resolved"]);
});
