import { rmSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { Store } from "../../../src/store/store.js";
import { expectOneLineFailure } from "../../support/cli.js";
import { stageDaemon } from "../../support/staged-daemon.js";
import { startWebhook } from "../../support/webhook.js";

async function webhook(answer) {
  const hook = await startWebhook();
  onTestFinished(hook.close);
  return answer ? Object.assign(hook, { answer }) : hook;
}

const addFailure = (dataDir) =>
  Store.using(dataDir, "write", ({ events }) =>
    events.add({ topic: "rollback", kind: "failed", subject: "shop_web", message: "It paused." }),
  );

test("notify test tries each webhook, and never shows an address", async () => {
  const [good, gone] = [await webhook(), await webhook(() => [404])];
  const staged = await stageDaemon({ notify: [{ url: good.url, format: "slack" }, gone.url, { urlFile: "absent" }] });
  const { code, stdout, stderr } = await staged.run("notify", "test");
  expect(code).toBe(1);
  expect(stdout).toMatch(
    /^notify\[0\] \(slack\) took .*\nnotify\[1\] \(json\) FAILED\. It answered 404.*\nnotify\[2\] FAILED.*no such file/,
  );
  expect(stdout + stderr).not.toMatch(/s3cr3t|127\.0/);
  expect(good.taken[0].json.text).toContain("This webhook works");
});

test("with no daemon, notify send tells once, and history suggests a name", async () => {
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
  expectOneLineFailure(typo, /Did you mean shop_web\?/);
});
