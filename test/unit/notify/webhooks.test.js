import fc from "fast-check";
import { describe, expect, onTestFinished, test } from "vitest";
import { loadSettings } from "../../../src/config/load.js";
import { ALERT_KINDS } from "../../../src/config/sections/notify.js";
import { loadWebhook } from "../../../src/config/webhooks.js";
import { alertOf } from "../../../src/control/notify/alerts.js";
import { payloadOf } from "../../../src/control/notify/formats.js";
import { messageOf, testMessage } from "../../../src/control/notify/message.js";
import { post } from "../../../src/control/notify/post.js";
import { scratch } from "../../support/cli.js";
import { startWebhook } from "../../support/webhook.js";

const URL_ = "https://push.example.com/s3cr3t";

function webhooksOf(text, { environment = {}, file } = {}) {
  const { write } = scratch();
  if (file !== undefined) write("hook.url", file);
  const { notify } = loadSettings({ configPath: write("config.yaml", text), environment, overrides: [] });
  return notify.map(loadWebhook);
}

describe("the setting", () => {
  test.each([
    ["https://hooks.slack.com/services/T0/B0/x", "slack"],
    ["https://hooks.slack.com/triggers/T0/1/x", "json"],
    ["https://discord.com/api/webhooks/1/x", "discord"],
    ["https://ptb.discordapp.com/api/v10/webhooks/1/x/slack", "discord"],
    ["https://ntfy.sh/topic", "ntfy"],
    ["http://ntfy.example.com/topic", "ntfy"],
    ["https://notntfy.example.com/hooks.slack.com", "json"],
  ])("%s gets %s", (url, format) => expect(loadWebhook({ url }, 0).format).toBe(format));

  test.each([
    [`notify: [{ url: "${URL_}" }]`, {}],
    [`Notify:\r\n  - URL: ${URL_}\r\n`, {}],
    [`notify: ${URL_}`, {}],
    [`notify:\n  url: ${URL_}`, {}],
    [`notify:\n  - ${URL_}`, {}],
    ["", { environment: { SWARMOPT_NOTIFY: URL_ } }],
    ["notify: [{ url_file: hook.url }]", { file: `\ufeff# ops\r\n"${URL_}"\r\n\r\n` }],
  ])("%j", (text, options) => expect(webhooksOf(text, options).map(({ url }) => url.href)).toEqual([URL_]));

  test.each([
    ["notify: [{ url: push.example.com/s3cr3t }]", {}, /line 1: notify\[0\]\.url: expected an address/],
    [`notify:\n  - url: “${URL_}”`, {}, /curly quotes/],
    ["notify:\n  - url: “ntfy.sh/s3cr3t”", {}, /curly quotes/],
    [`notify: [{ url:${URL_} }]`, {}, /with the space/],
    [`notify: [{ urlFile: "${URL_}" }]`, {}, /an address goes under url/],
    [`notify: [{ url: "${URL_}", urlFile: x }]`, {}, /either url or urlFile/],
    [`notify: [{ url: "${URL_}", events: [ooms] }]`, {}, /expected one of .*oom/],
    [`notify: [{ url: "${URL_}", fromat: ntfy }]`, {}, /Did you mean format/],
    ['notify: [{ url: "${HOOK}" }]', {}, /not expanded/],
    ["notify: [~]", {}, /must hold/],
    ["", { environment: { SWARMOPT_NOTIFY: "ntfy.sh/s3cr3t" } }, /SWARMOPT_NOTIFY: notify\[0\]\.url/],
    ["notify: [{ urlFile: hook.url }]", { file: `${URL_}\n${URL_}` }, /expected one address/],
    ["notify: [{ urlFile: hook.url }]", {}, /no such file/],
  ])("refuses %j without repeating the address", (text, options, message) => {
    expect(() => webhooksOf(text, options)).toThrow(message);
    expect(() => webhooksOf(text, options)).not.toThrow(/s3cr3t/);
  });
});

describe("a payload", () => {
  const payload = (message, format, url = URL_) => payloadOf(message, { url: new URL(url), format });
  const about = (subject) => {
    const alert = alertOf({ at: 0, topic: "crash-loop", kind: "began", subject, message: `${subject} failed.` });
    return messageOf([{ ...alert, count: 1 }], subject, 0);
  };

  test.each(["@everyone", "a@here", "<!channel>", "<!subteam^S1>", "<@U1>", "<@&1>", "@channel", "`@everyone`"])(
    "about %s pings nobody",
    (name) => {
      const [slack, discord, json] = ["slack", "discord", "json"].map((format) =>
        JSON.parse(payload(about(name), format).body),
      );
      expect(slack.text).not.toMatch(/[<>]|@\w/);
      expect(slack.link_names).toBe(false);
      expect(discord.allowed_mentions).toEqual({ parse: [] });
      expect(discord.content).not.toMatch(/@[\w&]/);
      expect(json.text).not.toMatch(/<!|@\w/);
      expect(json.alerts[0].subject).toBe(name);
    },
  );

  test("keeps an ordinary name and its command as they are, and a link as text", () => {
    expect(JSON.parse(payload(about("shop_web_2"), "discord").body).content).toBe(
      "**shop_web_2 is in a crash loop**\nshop_web_2 failed.\nRun: `docker service logs --tail 50 shop_web_2`\n\nFrom swarmopt on shop_web_2.",
    );
    expect(JSON.parse(payload(about("[a](b)"), "discord").body).content).toContain("\\[a\\](b) failed");
  });

  test("stays within each service's limit, whatever it tells", () => {
    const words = fc.oneof(
      fc.string({ unit: "binary", maxLength: 40 }),
      fc.constantFrom("&", "*", "😀", "\n").map((mark) => mark.repeat(1500)),
    );
    const notice = fc.record({
      kind: fc.constantFrom(...ALERT_KINDS),
      subject: words,
      title: words,
      message: words,
      command: words,
    });
    const within = (notices, manager) => {
      const message = messageOf(
        notices.map((each) => ({ ...each, state: "began", at: 0, count: 1 })),
        manager,
        0,
      );
      expect(JSON.parse(payload(message, "slack").body).text.length).toBeLessThanOrEqual(4000);
      expect(JSON.parse(payload(message, "discord").body).content.length).toBeLessThanOrEqual(2000);
      const { body, headers } = payload(message, "ntfy");
      expect(Buffer.byteLength(body)).toBeLessThanOrEqual(4096);
      expect(headers.title).toMatch(/^[ -~]*$/);
    };
    const notices = fc.array(notice, { minLength: 1, maxLength: 20, size: "max" });
    fc.assert(fc.property(notices, fc.string({ maxLength: 64 }), within), { seed: 1, numRuns: 25 });
  });

  test("keeps what the address asks for", () => {
    const message = about("é");
    expect(payload(message, "discord", "https://discord.com/api/webhooks/1/x/slack?thread_id=2").url.href).toBe(
      "https://discord.com/api/webhooks/1/x?thread_id=2&wait=true",
    );
    expect(payload(message, "ntfy", "https://ntfy.sh/t?priority=5").headers).toEqual({
      "content-type": "text/plain; charset=utf-8",
      title: `=?UTF-8?B?${Buffer.from("é is in a crash loop").toString("base64")}?=`,
      tags: "warning",
    });
  });
});

describe("a request", () => {
  async function postTo(answer, edit = (url) => url) {
    const hook = Object.assign(await startWebhook(), { answer });
    onTestFinished(hook.close);
    const payload = payloadOf(testMessage("node1", 0), { url: new URL(edit(hook.url)), format: "ntfy" });
    return { hook, refusal: await post(payload, undefined, 300) };
  }

  test("sends a token in the address as ntfy takes it", async () => {
    const { hook, refusal } = await postTo(
      () => [200],
      (url) => url.replace("//", "//:tk_abc@"),
    );
    expect([refusal, hook.taken[0].headers.authorization]).toEqual([undefined, `Basic ${btoa(":tk_abc")}`]);
  });

  test.each([
    [[429, { "retry-after": "1.5" }], { lasting: false, wait: 1500 }],
    [[503, { "retry-after": "Fri, 01 Jan 2100 00:00:00 GMT" }], { lasting: false, wait: 6 * 3600_000 }],
    [[429, { "retry-after": "soon" }], { lasting: false, wait: undefined }],
    [[301, { location: "/elsewhere" }], { lasting: true, reason: expect.stringContaining("redirects") }],
    [new Promise(() => {}), { lasting: false, reason: expect.stringContaining("did not answer") }],
  ])("that is answered %j", async (answer, expected) => {
    const { hook, refusal } = await postTo(() => answer);
    expect(refusal).toMatchObject(expected);
    expect(hook.requests).toHaveLength(1);
  });
});
