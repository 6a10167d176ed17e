import { z } from "zod";
import { spelled, word } from "../../base/validate.js";
import { text } from "../values.js";

export const WEBHOOK_FORMATS = ["slack", "discord", "ntfy", "json"] as const;
export const ALERT_KINDS = [
  "swarmopt",
  "node-down",
  "oom",
  "crash-loop",
  "data",
  "failed",
  "drained",
  "node-hot",
  "neighbour",
  "own-limit",
  "run",
] as const;
export type WebhookFormat = (typeof WEBHOOK_FORMATS)[number];
export type AlertKind = (typeof ALERT_KINDS)[number];

const MOST_WEBHOOKS = 20;
const MOST_LENGTH = 2048;
const LIST_FORM = "expected a list of webhooks, such as [{ urlFile: /etc/swarmopt/secrets/webhook }]";

/** What is wrong with an address, in words that never repeat it. */
export function addressFault(address: string): string | undefined {
  if (/^\$|\$\{/.test(address)) return "variables are not expanded in an address: write it out, or use urlFile";
  if (address.length > MOST_LENGTH) return `the address is over the limit of ${MOST_LENGTH} characters`;
  if (/\s/.test(address)) return "expected one address, without spaces";
  if (!/^https?:\/\/[^/]/i.test(address) || !URL.canParse(address))
    return "expected an address that starts with https or http";
  return undefined;
}

const address = text.superRefine((value, context) => {
  const fault = addressFault(value);
  if (fault) context.addIssue({ code: "custom", message: fault });
});

const webhook = z
  .strictObject({
    url: address.optional(),
    urlFile: text
      .refine((path) => !/:\/|^-$/.test(path), "expected a file's path; an address goes under url")
      .optional(),
    format: word(WEBHOOK_FORMATS).optional(),
    events: spelled((kinds) => kinds.split(","), z.array(word(ALERT_KINDS), "expected a list")).optional(),
  })
  .refine(({ url, urlFile }) => (url === undefined) !== (urlFile === undefined), "expected either url or urlFile");

export type WebhookSetting = z.output<typeof webhook>;

/** Also takes one webhook without its list, a bare address or path for a webhook, and a variable's several of those. */
export function asWebhookList(value: unknown): unknown {
  const entries: unknown[] =
    typeof value === "string" ? value.trim().split(/\s*,\s*(?=https?:|\/)|\s+/i) : [value].flat();
  return entries
    .filter((entry) => entry !== "")
    .map((entry) => (typeof entry === "string" ? { [entry.startsWith("/") ? "urlFile" : "url"]: entry } : entry));
}

export const notifySection = z
  .preprocess(
    asWebhookList,
    z.array(webhook, LIST_FORM).max(MOST_WEBHOOKS, `expected at most ${MOST_WEBHOOKS} webhooks`),
  )
  .default([]);

/** An error about the config may quote what was written, and a webhook's address is a secret. */
export function withoutAddresses(message: string): string {
  return message.replace(/https?:\/+[^\s/]\S*/gi, "[an address]");
}
