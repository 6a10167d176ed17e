import { UserError } from "../base/errors.js";
import { readText } from "../base/files.js";
import { addressFault, type WebhookFormat, type WebhookSetting } from "./sections/notify.js";

/** `name` is all that may be shown of it: for some services even the host is a secret. */
export type Webhook = { name: string; url: URL; format: WebhookFormat };

const SIZE_LIMIT = 16 * 1024;
const DISCORD_PATH = /^\/api\/(v\d+\/)?webhooks\/\d+\/[^/]+(\/slack)?\/?$/;
const SLACK_PATH = /^\/services\/T\w+\/B\w+\/\w+/;

/** Slack's workflows, under /triggers and /workflows, take fields of the user's choosing, and so get JSON. */
function formatOf({ hostname, pathname }: URL): WebhookFormat {
  if (DISCORD_PATH.test(pathname) || /(^|\.)discord(app)?\.com$/.test(hostname)) return "discord";
  const isSlack = /^hooks\.slack(-gov)?\.com$/.test(hostname) && pathname.startsWith("/services/");
  if (isSlack || SLACK_PATH.test(pathname)) return "slack";
  return /(^|\.)ntfy(\.|$)/.test(hostname) ? "ntfy" : "json";
}

function addressIn(path: string): string {
  const lines = readText(path, "webhook file", SIZE_LIMIT)
    .split("\n")
    .map((line) => line.trim())
    .filter((line) => line !== "" && !line.startsWith("#"));
  const address = lines.join(" ").replace(/^["'<](.*)["'>]$/, "$1");
  const fault = addressFault(address);
  if (fault) throw new UserError(`In the webhook file ${path}: ${fault}. Correct it.`);
  return address;
}

/** A file is read only here, so that commands which send nothing need no right to it. */
export function loadWebhook(setting: WebhookSetting, index: number): Webhook {
  const url = new URL(setting.url ?? addressIn(setting.urlFile!));
  const format = setting.format ?? formatOf(url);
  return { name: `notify[${index}] (${format})`, url, format };
}
