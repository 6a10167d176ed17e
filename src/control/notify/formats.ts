import { safeJson } from "../../base/text.js";
import { digest } from "../../cluster/specs.js";
import type { Webhook } from "../../config/webhooks.js";
import { type Message, paragraphsOf, type Severity } from "./message.js";

/** A message as each service's webhook takes it. */

export type Payload = { url: URL; headers: Record<string, string>; body: string };

type Markup = { text: (text: string) => string; bold: (text: string) => string; code: (command: string) => string };

/** Slack splits a longer text, Discord refuses one, and ntfy makes a file of it. Bytes are never fewer than characters. */
const MOST_BYTES = { slack: 4000, discord: 2000, ntfy: 4000, json: 4000 };
const MOST_ALERTS = 200;
const DISCORD_SUPPRESS_EMBEDS = 4;
const JSON_HEADERS = { "content-type": "application/json" };
const NTFY: Record<Severity, { priority: string; tags: string }> = {
  problem: { priority: "4", tags: "warning" },
  info: { priority: "3", tags: "information_source" },
  resolved: { priority: "3", tags: "white_check_mark" },
};

/** Mattermost and others that take Slack's format ping on a bare @name. An invisible space after the @ stops that. */
const withoutMentions = (text: string): string => text.replace(/(?<![a-z\d])@(?=\S)|@(?=everyone|here)/gi, "@\u200b");
const inBackticks = (command: string): string => `\`${command.replaceAll("`", "'")}\``;

const slackText = (text: string): string =>
  withoutMentions(text).replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");

/** Code spans, which are the odd pieces, stay as they are. So does an underscore within a word, which marks nothing. */
const discordText = (text: string): string =>
  withoutMentions(text)
    .split(/((?<!`)`[^`]+`(?!`))/)
    .map((piece, index) =>
      index % 2 ? piece : piece.replace(/[\\*~|`<[\]]|(?<![a-z\d])_|_(?![a-z\d])|^[#>-]/gi, "\\$&"),
    )
    .join("");

const asIs = (text: string): string => text;
const inertText = (text: string): string => withoutMentions(text).replaceAll("<!", "<\u200b!");

const MARKUP: Record<Webhook["format"], Markup> = {
  slack: { text: slackText, bold: (text) => `*${text}*`, code: (command) => inBackticks(slackText(command)) },
  discord: {
    text: discordText,
    bold: (text) => `**${text}**`,
    code: (command) => inBackticks(withoutMentions(command)),
  },
  ntfy: { text: asIs, bold: asIs, code: asIs },
  // Many receivers pass `text` on to a chat.
  json: { text: inertText, bold: asIs, code: inertText },
};

/** As much as fits. Detail goes first, and then whole paragraphs from the end, so no markup is ever cut open. */
function bodyOf(message: Message, format: Webhook["format"]): string {
  const { text, bold, code } = MARKUP[format];
  const head = format === "ntfy" ? "" : `${bold(text(message.title))}\n`;
  const sender = text(`From swarmopt on ${message.manager}.`);
  const render = (most: number): string[] =>
    paragraphsOf(message, most).map(
      (each) =>
        `${each.title === undefined ? "" : `${bold(text(each.title))}\n`}${text(each.text)}\nRun: ${code(each.command)}`,
    );
  const brief = render(0);
  const cut = brief.map((_, index) => [...brief.slice(0, -index - 1), `There is more in ${code("swarmopt history")}`]);
  return [render(3), render(1), brief, ...cut]
    .map((paragraphs) => head + [...paragraphs, sender].join("\n\n"))
    .find((body, index, all) => Buffer.byteLength(body) <= MOST_BYTES[format] || index === all.length - 1)!;
}

function jsonOf(message: Message, text: string): object {
  const { title, severity, manager, at, notices } = message;
  return {
    version: 1,
    id: digest(notices.map((notice) => [notice.key, notice.state, notice.at])),
    at,
    manager,
    severity,
    title,
    text,
    alerts: notices
      .slice(0, MOST_ALERTS)
      .map(({ key: _key, shared: _shared, began, ...alert }) => ({ ...alert, beganAt: began?.at })),
    omitted: Math.max(0, notices.length - MOST_ALERTS),
  };
}

export function payloadOf(message: Message, { url, format }: Pick<Webhook, "url" | "format">): Payload {
  const text = bodyOf(message, format);
  const json = (body: object, to = url): Payload => ({ url: to, headers: JSON_HEADERS, body: safeJson(body) });
  switch (format) {
    case "slack":
      return json({ text, link_names: false, unfurl_links: false, unfurl_media: false });
    case "discord": {
      const to = new URL(url);
      // Its endpoint for Slack's format cannot forbid mentions, and without `wait` it reports no failure.
      to.pathname = to.pathname.replace(/\/slack\/?$/, "");
      to.searchParams.set("wait", "true");
      return json({ content: text, allowed_mentions: { parse: [] }, flags: DISCORD_SUPPRESS_EMBEDS }, to);
    }
    case "ntfy": {
      const isPlain = /^[ -~]*$/.test(message.title) && !message.title.includes("=?");
      const title = isPlain ? message.title : `=?UTF-8?B?${Buffer.from(message.title).toString("base64")}?=`;
      // A header would win over the user's own choice in the address.
      const chosen = { priority: ["priority", "prio", "p"], tags: ["tags", "tag", "ta"] };
      const ours = (["priority", "tags"] as const)
        .filter((name) => !chosen[name].some((alias) => url.searchParams.has(alias)))
        .map((name): [string, string] => [name, NTFY[message.severity][name]]);
      return {
        url,
        headers: { "content-type": "text/plain; charset=utf-8", title, ...Object.fromEntries(ours) },
        body: text,
      };
    }
    case "json":
      return json(jsonOf(message, text));
  }
}
