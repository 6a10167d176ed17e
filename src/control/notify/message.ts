import { groupBy } from "../../base/collections.js";
import { nameList, printable } from "../../base/text.js";
import { MINUTE } from "../../base/units.js";
import { ALERT_KINDS, type AlertKind } from "../../config/sections/notify.js";
import { utcTime } from "../watch/seen.js";
import type { Notice } from "./outbox.js";

/** The words of a message, whichever service shows them. */

export type Severity = "problem" | "info" | "resolved";
/** `manager` is the hostname of the sender. */
export type Message = { title: string; severity: Severity; manager: string; at: number; notices: Notice[] };
/** Text is still to be escaped. A `command` is shown as code. */
export type Paragraph = { title?: string; text: string; command: string };

const MOST_TEXT = 900;
const MOST_TITLE = 140;

const MANY: Record<AlertKind, [began: string, ended?: string]> = {
  swarmopt: ["swarmopt has # faults", "# faults of swarmopt have ended"],
  "node-down": ["# nodes are down", "# nodes are back, or have left the swarm"],
  oom: ["OOM kills in # services"],
  "crash-loop": ["# services are in a crash loop", "# crash loops have ended"],
  data: ["The data of # services is at risk", "The data of # services is no longer at risk"],
  failed: ["# actions failed"],
  drained: ["# nodes were left drained", "# nodes are no longer drained"],
  "node-hot": ["# nodes stay hot", "# nodes are no longer hot"],
  neighbour: ["# services are slowed by others", "# services are no longer slowed"],
  "own-limit": ["# services are held back by their own limits", "# services no longer meet their limits"],
  run: ["swarmopt acted # times by itself"],
};

export function shortened(text: string, most: number): string {
  const letters = Array.from(text);
  return letters.length <= most ? text : `${letters.slice(0, most - 1).join("")}…`;
}

/** One line of bounded length, with nothing in it that could drive a terminal or turn the text around. */
const tidy = (text: string, most: number): string => shortened(printable(text.replace(/\s+/g, " ")), most);

const severityOf = ({ kind, state }: Notice): Severity =>
  state === "ended" ? "resolved" : kind === "run" ? "info" : "problem";
const RANKS: Severity[] = ["problem", "info", "resolved"];
const groupsOf = (notices: readonly Notice[]): Notice[][] => [
  ...groupBy(notices, (notice) => `${notice.kind} ${severityOf(notice)}`).values(),
];

function groupTitle(group: readonly Notice[]): string {
  const { kind, state, title } = group[0]!;
  return group.length === 1 ? title : MANY[kind][state === "ended" ? 1 : 0]!.replace("#", String(group.length));
}

/** The worst comes first, and names the message. */
export function messageOf(notices: readonly Notice[], manager: string, at: number): Message {
  const rank = (notice: Notice): number =>
    RANKS.indexOf(severityOf(notice)) * ALERT_KINDS.length + ALERT_KINDS.indexOf(notice.kind);
  const sorted = notices.toSorted((a, b) => rank(a) - rank(b) || a.at - b.at);
  const first = groupsOf(sorted)[0]!;
  const rest = sorted.length - first.length;
  const title = tidy(`${groupTitle(first)}${rest > 0 ? `, and ${rest} more` : ""}`, MOST_TITLE);
  return { title, severity: severityOf(first[0]!), manager, at, notices: sorted };
}

/** A message that is late says when it happened. */
function textOf({ message, began, count, at }: Notice, now: number): string {
  const dated = (text: string, when: number): string => (now - when > 2 * MINUTE ? `${utcTime(when)}: ${text}` : text);
  const repeats = count > 1 ? ` That happened at least ${count} times.` : "";
  return `${began ? `${dated(began.message, began.at)} ` : ""}${dated(message, at)}${repeats}`;
}

/** A group of more than `most` alerts is one paragraph, which names its subjects and gives the first in full. */
export function paragraphsOf({ notices, at }: Message, most: number): Paragraph[] {
  const groups = groupsOf(notices);
  const paragraph = (title: string, text: string, command: string): Paragraph => ({
    title: tidy(title, MOST_TITLE),
    text: tidy(text, most === 0 ? MOST_TEXT / 6 : MOST_TEXT),
    command: tidy(command, MOST_TITLE * 2),
  });
  const paragraphs = groups.flatMap((group) => {
    const first = group[0]!;
    if (group.length <= Math.max(1, most))
      return group.map((notice) => paragraph(notice.title, textOf(notice, at), notice.command));
    const names = [...new Set(group.map(({ subject }) => subject).filter((name) => name !== ""))];
    const listed = names.length > 0 ? `${nameList(names, 5 + 5 * most)}. ` : "";
    const command = group.every((notice) => notice.command === first.command)
      ? first.command
      : "swarmopt history --since 1d";
    return paragraph(groupTitle(group), `${listed}The first: ${textOf(first, at)}`, command);
  });
  return paragraphs.length === 1 ? [{ ...paragraphs[0]!, title: undefined }] : paragraphs;
}

export function testMessage(manager: string, at: number): Message {
  const [title, message] = ["A test of swarmopt's notifications", "This webhook works. Nothing is wrong."];
  const notice = { kind: "swarmopt", key: "test", state: "happened", shared: false, count: 1 } as const;
  const notices = [{ ...notice, at, subject: manager, title, message, command: "swarmopt history" }];
  return { title, severity: "info", manager, at, notices };
}
