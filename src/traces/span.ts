import { UserError } from "../base/errors.js";

/** `unstated` is Zipkin's for both a local span and a part of some other span. */
export type SpanKind = "server" | "client" | "producer" | "consumer" | "internal" | "unstated" | "unknown";

/** All that is read of a span, whatever its format. Ids are digests, and times are milliseconds. */
export type Span = {
  trace: number;
  id: number;
  parent: number | undefined;
  /** Who recorded it: see names.ts. */
  sender: string;
  /** The other end, if a span that may be a client's names it. */
  peer: string | undefined;
  kind: SpanKind;
  /** Zipkin's server span that has the id of its client's. */
  shared: boolean;
  /** The span's name and URL path tell health checks from requests, and are not kept. */
  operation: string;
  path: string | undefined;
  end: number | undefined;
  duration: number | undefined;
};

/** Input that is not what it claims to be. The message is a clause, and never quotes the input. */
export class Malformed extends UserError {}

/** Times that are not in the unit of their format. */
export class WrongUnit extends Malformed {}

/** Input past a limit. */
export class Oversized extends UserError {}

const LONGEST_SPAN = 7 * 24 * 3_600_000;

/** A span that ends before it starts, or lasts for weeks, still shows a call, but says nothing of its time. */
export function timesOf(start: number | undefined, duration: number | undefined): Pick<Span, "end" | "duration"> {
  const usable = duration !== undefined && duration >= 0 && duration <= LONGEST_SPAN ? duration : undefined;
  return { end: start ? start + (usable ?? 0) : undefined, duration: usable };
}

const KINDS = new Map<string, SpanKind>([
  ...(["server", "client", "producer", "consumer", "internal"] as const).map((kind) => [kind, kind] as const),
  ["unspecified", "unknown"],
]);

/** SERVER, SPAN_KIND_SERVER and SpanKind.Server are one kind. Undefined for a word that names none. */
export function kindNamed(name: string | undefined): SpanKind | undefined {
  if (name === undefined) return "unknown";
  const word = name.toLowerCase();
  return KINDS.get(word) ?? KINDS.get(word.normalize("NFKC").replace(/^span.?kind|[\s_.]/g, ""));
}
