import { hostname } from "node:os";
import { messageOf, UserError } from "../../base/errors.js";
import { plural, suggestion } from "../../base/text.js";
import { formatDuration, SECOND } from "../../base/units.js";
import type { WebhookSetting } from "../../config/sections/notify.js";
import { loadWebhook } from "../../config/webhooks.js";
import { payloadOf } from "../../control/notify/formats.js";
import { testMessage } from "../../control/notify/message.js";
import { post } from "../../control/notify/post.js";
import type { Invocation, Run } from "../command.js";
import { isAttended, printResult } from "../terminal.js";

const ACTIONS = ["test", "send"];
/** Someone is waiting for this answer. */
const TEST_DEADLINE = 10 * SECOND;

type Trial = { webhook: string; ok: boolean; milliseconds?: number; reason?: string };

async function tryWebhook(setting: WebhookSetting, index: number): Promise<Trial> {
  try {
    const webhook = loadWebhook(setting, index);
    const started = performance.now();
    const refusal = await post(payloadOf(testMessage(hostname(), Date.now()), webhook), undefined, TEST_DEADLINE);
    const wait = refusal?.wait === undefined ? "" : ` Try again in ${formatDuration(refusal.wait)}.`;
    const milliseconds = Math.round(performance.now() - started);
    return { webhook: webhook.name, ok: !refusal, milliseconds, reason: refusal && refusal.reason + wait };
  } catch (error) {
    if (!(error instanceof UserError)) throw error;
    return { webhook: `notify[${index}]`, ok: false, reason: messageOf(error) };
  }
}

async function test({ settings, format, configPath }: Invocation): Promise<void> {
  if (settings.notify.length === 0)
    throw new UserError(
      `No webhook is set. Add one to ${configPath}, such as notify: [{ url: "https://ntfy.sh/YOUR-TOPIC" }].`,
    );
  const webhooks = await Promise.all(settings.notify.map(tryWebhook));
  const lines = webhooks.map(({ webhook, ok, milliseconds, reason }) =>
    ok ? `${webhook} took the message in ${formatDuration(milliseconds!)}.` : `${webhook} FAILED. ${reason}`,
  );
  printResult(format, { webhooks }, lines);
  const failed = webhooks.filter(({ ok }) => !ok).length;
  if (failed > 0)
    throw new UserError(
      `${failed} of ${plural(webhooks.length, "webhook")} took no message. Cure that, and run this again.`,
    );
}

async function send({ settings, format }: Invocation): Promise<void> {
  const [{ collectBacklog }, { withController }, { catchUp, hasDaemon }] = await Promise.all([
    import("../collect.js"),
    import("../session.js"),
    import("../unattended.js"),
  ]);
  const failure = await withController(settings, { actor: "notify", access: "write" }, collectBacklog).catch(
    (error: unknown) => {
      if (error instanceof UserError) return error;
      throw error;
    },
  );
  const fault = failure && { part: "notify send", message: `swarmopt cannot watch the swarm: ${failure.message}` };
  const webhooks = (await hasDaemon(settings)) ? undefined : await catchUp(settings, fault ?? undefined);
  const lines = webhooks?.map(
    ({ webhook, sent, waiting }) =>
      `${webhook}: ${sent ? "one message" : "nothing"} sent, ${plural(waiting, "alert")} waiting.`,
  ) ?? ["The daemon here records and notifies by itself."];
  // Cron mails whatever is written.
  printResult(format, { webhooks: webhooks ?? [], byDaemon: !webhooks }, isAttended() ? lines : []);
  if (failure) throw failure;
  const refused = webhooks?.find((each) => each.fault !== undefined);
  if (refused) throw new UserError(`${refused.webhook} took no message. ${refused.fault}`);
}

export const run: Run = (invocation) => {
  const action = invocation.text("action")!.toLowerCase();
  if (ACTIONS.includes(action)) return (action === "test" ? test : send)(invocation);
  throw new UserError(
    `notify takes test or send.${suggestion(action, ACTIONS) || " Webhooks go in the config, under notify."}`,
  );
};
