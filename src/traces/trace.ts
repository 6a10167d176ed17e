import type { Span } from "./span.js";
import { OWN_WORK, REQUEST, UNSEEN } from "./tally.js";

/** A span while it waits for its relatives. */
export type HeldSpan = Pick<Span, "id" | "parent" | "sender" | "peer" | "kind" | "shared" | "duration"> & {
  /** The second in which it ended. */
  second: number;
  /** It is a health check, if it turns out to begin its trace. */
  ignored: boolean;
  counted: boolean;
};

/** The `api` of a trace that is left out. */
export const IGNORED = "\tignored";

export type Trace = { spans: HeldSpan[]; api: string | undefined; touchedAt: number };
export type Count = (api: string, from: string, to: string, span: HeldSpan) => void;

type Family = Map<number, HeldSpan[]>;

const isServer = (span: HeldSpan): boolean => span.kind === "server" || span.shared;
const isOutgoing = (span: HeldSpan): boolean => span.kind === "client" || span.kind === "producer";

/** Indexes spans by id, and drops repeats: senders retry, and Zipkin's may send a span in parts. */
function familyOf(trace: Trace): Family {
  const family: Family = new Map();
  trace.spans = trace.spans.filter((span) => {
    const namesakes = family.get(span.id);
    const twin = namesakes?.find((other) => other.sender === span.sender && isServer(other) === isServer(span));
    if (twin) {
      twin.duration ??= span.duration;
      twin.parent ??= span.parent;
    } else if (namesakes) namesakes.push(span);
    else family.set(span.id, [span]);
    return !twin;
  });
  return family;
}

/** The span above this one. Until `last`, a doubtful one is not given, since a better may still come. */
function parentOf(span: HeldSpan, family: Family, last: boolean): HeldSpan | undefined {
  if (isServer(span)) {
    const clientHalf = family.get(span.id)!.find((other) => !isServer(other));
    if (clientHalf || (span.shared && !last)) return clientHalf;
  }
  const halves = span.parent === undefined ? undefined : family.get(span.parent);
  const parent = halves?.find((half) => half.sender === span.sender) ?? halves?.find(isServer) ?? halves?.[0];
  const awaitsServerHalf =
    parent?.kind === "client" && parent.sender !== span.sender && (span.shared || span.kind !== "server");
  return awaitsServerHalf && !last ? undefined : parent;
}

function begin(trace: Trace, span: HeldSpan, count: Count): void {
  span.counted = true;
  trace.api ??= span.ignored ? IGNORED : span.sender;
  if (!span.ignored)
    count(span.sender, isOutgoing(span) || span.kind === "internal" ? OWN_WORK : REQUEST, span.sender, span);
}

/** Without a root, as behind a gateway that passes on ids but reports nothing, the longest orphans stand in. */
function beginAtOrphans(trace: Trace, family: Family, count: Count): void {
  const orphans = trace.spans.filter((span) => !parentOf(span, family, true));
  const [longest] = orphans.sort((a, b) => (b.duration ?? 0) - (a.duration ?? 0));
  for (const span of orphans) if (span.sender === longest!.sender) begin(trace, span, count);
}

/** A client span that nothing answered is the only sign of a service that sends no spans, such as a database. */
function countPeers(trace: Trace, family: Family, api: string, count: Count): void {
  if (!trace.spans.some((span) => span.peer !== undefined)) return;
  const answered = new Set(trace.spans.map((span) => parentOf(span, family, true)));
  for (const span of trace.spans)
    if (span.peer !== undefined && !answered.has(span)) count(api, span.sender, span.peer, span);
}

/** Counts each span once, as soon as its place is certain. `last` says that no more will come. */
export function settle(trace: Trace, last: boolean, count: Count): void {
  const family = familyOf(trace);
  for (const span of trace.spans) {
    const isWhole = last || (!span.shared && span.duration !== undefined);
    if (!span.counted && span.parent === undefined && isWhole && !parentOf(span, family, true))
      begin(trace, span, count);
  }
  if (last && trace.api === undefined) beginAtOrphans(trace, family, count);
  const { api } = trace;
  if (api === undefined || api === IGNORED) return;

  for (const span of trace.spans) {
    if (span.counted) continue;
    const parent = parentOf(span, family, last);
    if (!parent && !last) continue;
    span.counted = true;
    if (parent ? parent.sender !== span.sender : span.sender !== api && !isOutgoing(span) && span.kind !== "internal")
      count(api, parent?.sender ?? UNSEEN, span.sender, span);
  }
  if (last) countPeers(trace, family, api, count);
}
