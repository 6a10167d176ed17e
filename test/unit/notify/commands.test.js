import { expect, onTestFinished, test } from "vitest";
import { stageDaemon } from "../../support/staged-daemon.js";
import { startWebhook } from "../../support/webhook.js";

async function webhook(answer) {
  const hook = await startWebhook();
  onTestFinished(hook.close);
  return answer ? Object.assign(hook, { answer }) : hook;
}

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
