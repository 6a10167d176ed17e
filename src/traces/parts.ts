import { commonSender, UNNAMED } from "./names.js";
import type { Span } from "./span.js";

/** Senders retry, and Zipkin's may send a span in parts, each with the ids and any of the other fields. */

/** A span while it waits for its relatives. */
export type HeldSpan = Pick<Span, "id" | "parent" | "sender" | "peer" | "kind" | "shared" | "duration"> & {
  /** The second in which it ended. */
  second: number;
  /** It is a health check, if it turns out to begin its trace. */
  ignored: boolean;
  /** Its place in the trace is settled. */
  counted: boolean;
  /** It was counted as a request or a call to its sender. */
  entered: boolean;
  /** It was counted as a call to its peer. */
  peerCounted: boolean;
};

/** Spans by id. A client's and a server's may have one id between them. */
export type SpansById = Map<number, HeldSpan[]>;

/** A client and a server, in a few parts each. Past this, spans with one id stay apart, which bounds the comparing. */
const MOST_NAMESAKES = 16;

export const isServer = (span: HeldSpan): boolean => span.kind === "server" || span.shared;
const isSideless = (span: HeldSpan): boolean => span.kind === "unstated" && !span.shared;
const isUnnamed = ({ sender }: HeldSpan): boolean => sender.startsWith(UNNAMED);

/** It says who sent it and in what role, so that no later part can change its place in the trace. */
export const isIdentified = (span: HeldSpan): boolean => span.kind !== "unstated" && !isUnnamed(span);

/** Nothing shows that it is a span of its own. */
export const isMerePart = (span: HeldSpan): boolean => isSideless(span) && span.duration === undefined;

function absorb(span: HeldSpan, part: HeldSpan): void {
  if ((part.duration ?? -1) > (span.duration ?? -1)) [span.duration, span.second] = [part.duration, part.second];
  if (span.kind === "unstated") span.kind = part.kind;
  span.sender = commonSender(span.sender, part.sender)!;
  span.parent ??= part.parent;
  span.peer ??= part.peer;
  span.shared ||= part.shared;
  span.counted ||= part.counted;
  span.entered ||= part.entered;
  span.peerCounted ||= part.peerCounted;
  span.ignored = span.parent === undefined && (span.ignored || part.ignored);
}

function ownerOf(part: HeldSpan, namesakes: readonly HeldSpan[], last: boolean): HeldSpan | undefined {
  // Until the last span has come, a part with no name could belong to a half that is still on its way.
  const fits = (span: HeldSpan): boolean =>
    (last || isUnnamed(span) === isUnnamed(part)) && commonSender(span.sender, part.sender) !== undefined;
  return (
    namesakes.find((span) => isServer(span) === isServer(part) && fits(span)) ??
    namesakes.find((span) => (isSideless(span) || isSideless(part)) && (last || !isUnnamed(part)) && fits(span))
  );
}

/** Joins parts and repeats into whole spans, and indexes those. `last` says that no more will come. */
export function joinParts(parts: readonly HeldSpan[], last: boolean): { spans: HeldSpan[]; byId: SpansById } {
  const byId: SpansById = new Map();
  const ordered = parts.some(isUnnamed) ? parts.toSorted((a, b) => Number(isUnnamed(a)) - Number(isUnnamed(b))) : parts;
  const spans = ordered.filter((part) => {
    const namesakes = byId.get(part.id);
    const owner = namesakes && ownerOf(part, namesakes, last);
    if (owner) absorb(owner, part);
    else if (!namesakes) byId.set(part.id, [part]);
    else if (namesakes.length < MOST_NAMESAKES) namesakes.push(part);
    return !owner;
  });
  return { spans, byId };
}
