import { folded, senderOf } from "./names.js";
import { type HeldSpan, isIdentified, isMerePart, isServer, joinParts, type SpansById } from "./parts.js";
import { OWN_WORK, REQUEST, UNSEEN } from "./tally.js";

/** The `api` of a trace that is left out. */
export const IGNORED = "\tignored";

/** `forgotten` says that it has had spans that are no longer held. */
export type Trace = { spans: HeldSpan[]; api: string | undefined; touchedAt: number; forgotten: boolean };
export type Count = (api: string, from: string, to: string, time: Pick<HeldSpan, "second" | "duration">) => void;

const isOutgoing = (span: HeldSpan): boolean => span.kind === "client" || span.kind === "producer";
/** Whether work can enter a service by this span. */
const isIncoming = (span: HeldSpan): boolean =>
  span.shared || !(isOutgoing(span) || span.kind === "internal" || span.kind === "unstated");
const isWhole = (span: HeldSpan): boolean => isIdentified(span) && span.duration !== undefined;

/** The span above this one. Until `last`, a doubtful one is not given, since a better may still come. */
function parentOf(span: HeldSpan, byId: SpansById, last: boolean): HeldSpan | undefined {
  let parent = isServer(span) ? byId.get(span.id)!.find((other) => !isServer(other)) : undefined;
  if (!parent) {
    if (span.shared && !last) return undefined;
    const halves = span.parent === undefined ? undefined : byId.get(span.parent);
    parent = halves?.find((half) => half.sender === span.sender) ?? halves?.find(isServer) ?? halves?.[0];
    const awaitsServerHalf = parent?.kind === "client" && parent.sender !== span.sender && span.kind !== "server";
    if (awaitsServerHalf && !last) return undefined;
  }
  return last || !parent || parent.sender === span.sender || isIdentified(parent) ? parent : undefined;
}

function begin(trace: Trace, span: HeldSpan, count: Count): void {
  span.counted = span.entered = true;
  trace.api ??= span.ignored ? IGNORED : span.sender;
  if (!span.ignored) count(span.sender, isIncoming(span) ? REQUEST : OWN_WORK, span.sender, span);
}

/** Without a root, as behind a gateway that passes on ids but reports nothing, the longest orphans stand in. */
function beginAtOrphans(trace: Trace, byId: SpansById, count: Count): void {
  const orphans = trace.spans.filter((span) => !parentOf(span, byId, true));
  const [longest] = orphans.sort((a, b) => (b.duration ?? 0) - (a.duration ?? 0));
  for (const span of orphans) if (span.sender === longest!.sender) begin(trace, span, count);
}

/** A client span that nothing answered is the only sign of a service that sends no spans, such as a database. */
function countPeers(trace: Trace, byId: SpansById, api: string, count: Count): void {
  const calls = trace.spans.filter((span) => span.kind === "client" && span.peer !== undefined);
  if (calls.length === 0) return;
  const parents = new Set(trace.spans.map((span) => parentOf(span, byId, true)));
  for (const span of calls) {
    if (parents.has(span) || span.peerCounted) continue;
    span.peerCounted = true;
    count(api, span.sender, span.peer!, span);
  }
}

/** A peer is often a host name, with the stack's prefix. */
function countedPeers({ spans }: Trace): Set<string> {
  const hosts = spans.flatMap(({ peer, peerCounted }) => (peerCounted ? peer! : []));
  return new Set(hosts.flatMap((host) => [host, host.slice(host.indexOf("_") + 1)]).map(folded));
}

/** A service whose incoming span was lost was still called, once at least, though nothing tells for how long. */
function countLostCalls(trace: Trace, orphans: readonly HeldSpan[], api: string, count: Count): void {
  const [seen, peers] = [new Set([api]), countedPeers(trace)];
  for (const span of trace.spans) if (span.entered) seen.add(span.sender);
  for (const span of orphans) {
    if (seen.has(span.sender)) continue;
    seen.add(span.sender);
    span.entered = true;
    const { name, service } = senderOf(span.sender);
    if (!peers.has(folded(name)) && !peers.has(folded(service)))
      count(api, UNSEEN, span.sender, { second: span.second, duration: undefined });
  }
}

/** Counts each span once, as soon as its place is certain. `last` says that no more will come. */
export function settle(trace: Trace, last: boolean, count: Count): void {
  const { spans, byId } = joinParts(trace.spans, last);
  trace.spans = spans;
  for (const span of spans) {
    if (span.counted || span.parent !== undefined) continue;
    if ((last ? !isMerePart(span) : isWhole(span) && !span.shared) && !parentOf(span, byId, true))
      begin(trace, span, count);
  }
  if (last && trace.api === undefined) beginAtOrphans(trace, byId, count);
  const { api } = trace;
  if (api === undefined || api === IGNORED) return;

  const orphans: HeldSpan[] = [];
  for (const span of spans) {
    if (span.counted || !(last || isWhole(span))) continue;
    const parent = parentOf(span, byId, last);
    if (!parent && !last) continue;
    span.counted = true;
    span.entered = parent ? parent.sender !== span.sender : span.sender !== api && isIncoming(span);
    if (span.entered) count(api, parent?.sender ?? UNSEEN, span.sender, span);
    else if (!parent) orphans.push(span);
  }
  if (last) countPeers(trace, byId, api, count);
  if (orphans.length > 0 && !trace.forgotten) countLostCalls(trace, orphans, api, count);
}
