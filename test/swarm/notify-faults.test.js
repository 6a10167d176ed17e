import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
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

test("a daemon that cannot start says so once, however often it is restarted", async () => {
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
