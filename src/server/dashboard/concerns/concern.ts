import type { Timeline } from "../../../control/timeline.js";
import { alertOf } from "../../../control/notify/alerts.js";
import type { Concern } from "../../../dashboard/api.js";
import type { Event } from "../../../store/events.js";
import type { Look } from "../look.js";
import type { Source } from "../source.js";

/** Finds one sort of concern, the worst first. */
export type Finder = (evidence: { source: Source; look: Look; timeline: Timeline }) => Concern[];

/** The title and the command that a notification of this event would carry. */
export function alertWords(event: Pick<Event, "topic" | "kind" | "subject">): Pick<Concern, "title" | "command"> {
  const { title, command } = alertOf({ ...event, id: 0, at: 0, message: "", unattended: false })!;
  return { title: `${title}.`, command };
}

/** A cure is a bare command or a sentence. Only the first may be pasted, so `otherwise` stands beside a sentence. */
export function cureOf(cure: string, otherwise: string): Pick<Concern, "advice" | "command"> {
  const isCommand = /^(swarmopt|docker) [^,;:]*[^,;:.]$/.test(cure);
  return isCommand ? { command: cure } : { advice: sentence(cure), command: otherwise };
}

/** swarmopt and docker keep their small letters. */
export function sentence(text: string): string {
  return text.replace(/^(?!swarmopt |docker )./, (first) => first.toUpperCase());
}
