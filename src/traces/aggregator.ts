import { LRUCache } from "lru-cache";
import { matchesPattern } from "../base/text.js";
import { HOUR, MINUTE, SECOND } from "../base/units.js";
import { OVERFLOW } from "./names.js";
import type { HeldSpan } from "./parts.js";
import type { Span } from "./span.js";
import { Tally } from "./tally.js";
import { type Count, settle, type Trace } from "./trace.js";

export type AggregatorOptions = {
  /** How long after its latest span a trace is closed. */
  wait: number;
  /** Patterns for the names and paths of requests to leave out. */
  ignore: readonly string[];
};

export const AGGREGATOR_LIMITS = {
  heldSpans: 400_000,
  heldTraces: 100_000,
  spansInTrace: 10_000,
  closedTraces: 100_000,
  closedSpans: 50_000,
  names: 2000,
  nameUnused: 10 * MINUTE,
  lateness: HOUR,
};

const LONGEST_OPERATION = 256;

function holdSpan(span: Span, second: number, ignore: readonly string[]): HeldSpan {
  const { id, parent, sender, peer, kind, shared, duration, operation, path } = span;
  const fits = (text: string): boolean => {
    const plain = text.slice(0, LONGEST_OPERATION).replace(/\/?(\?.*)?$/, "");
    return ignore.some((pattern) => matchesPattern(pattern, plain));
  };
  const ignored = parent === undefined && (fits(operation) || (path !== undefined && fits(path)));
  return {
    id,
    parent,
    sender,
    peer,
    kind,
    shared,
    duration,
    second,
    ignored,
    counted: false,
    entered: false,
    peerCounted: false,
  };
}

/** Joins spans that come in any order into traces, and counts them by the second in which they ended. */
export class Aggregator {
  /** How often a limit cost accuracy. */
  readonly losses = { closedEarly: 0, overflowingNames: 0 };
  /** The least recently touched comes first. */
  private readonly open = new Map<number, Trace>();
  private readonly touched = new Set<Trace>();
  /** Where closed traces began, so that a straggler is not taken for a request. */
  private readonly closed: LRUCache<number, string>;
  /** The spans of the latest of those, so that a late part or a repeat is not taken for a new span. */
  private readonly closedSpans: LRUCache<number, HeldSpan[]>;
  private readonly names: LRUCache<string, { name: string; usedAt: number }>;
  private held = 0;
  private tallies = new Map<number, Tally>();

  constructor(
    private readonly options: AggregatorOptions,
    private readonly limits = AGGREGATOR_LIMITS,
  ) {
    this.closed = new LRUCache({ max: limits.closedTraces });
    this.closedSpans = new LRUCache({
      maxSize: limits.closedSpans,
      // A trace that was closed for its size would otherwise open full.
      maxEntrySize: Math.min(limits.closedSpans, limits.spansInTrace / 2),
      sizeCalculation: (spans) => spans.length,
    });
    this.names = new LRUCache({ max: limits.names });
  }

  get heldSpans(): number {
    return this.held;
  }

  add(spans: readonly Span[], now: number): void {
    for (const span of spans) {
      // A span from the future or the distant past has a wrong clock, and its arrival is the better guess.
      const isTimely = span.end !== undefined && span.end <= now && span.end > now - this.limits.lateness;
      const held = holdSpan(span, Math.floor((isTimely ? span.end! : now) / SECOND), this.options.ignore);
      held.sender = this.admit(held.sender, now) ?? OVERFLOW;
      held.peer &&= this.admit(held.peer, now);
      const trace = this.touch(span.trace, now);
      this.held++;
      if (trace.spans.push(held) >= this.limits.spansInTrace) this.close(span.trace, trace);
    }
    for (const [id, trace] of this.open) {
      if (this.held <= this.limits.heldSpans && this.open.size <= this.limits.heldTraces) break;
      this.losses.closedEarly++;
      this.close(id, trace);
    }
  }

  /** Hands over what was counted since the last call, by the start of its second. `all` closes every trace. */
  drain(now: number, all = false): Map<number, Tally> {
    for (const [id, trace] of this.open) {
      if (!all && now - trace.touchedAt < this.options.wait) break;
      this.close(id, trace);
    }
    for (const trace of this.touched) {
      this.held -= trace.spans.length;
      settle(trace, false, this.count);
      this.held += trace.spans.length;
    }
    this.touched.clear();
    const { tallies } = this;
    this.tallies = new Map();
    return tallies;
  }

  /** Undoes the last `drain`, which nothing may have followed. */
  putBack(tallies: Map<number, Tally>): void {
    this.tallies = tallies;
  }

  /** One copy of each name. Those in use keep their place when a sender invents new ones without end. */
  private admit(name: string, now: number): string | undefined {
    const known = this.names.get(name);
    if (known) {
      known.usedAt = now;
      return known.name;
    }
    if (this.names.size >= this.limits.names) {
      const [idlest] = this.names.rvalues();
      if (now - idlest!.usedAt < this.limits.nameUnused) {
        this.losses.overflowingNames++;
        return undefined;
      }
    }
    // A name cut from a longer text would keep all of that in memory.
    const copy = Buffer.from(name).toString();
    this.names.set(copy, { name: copy, usedAt: now });
    return copy;
  }

  private reopen(id: number): Trace {
    const api = this.closed.get(id);
    const spans = (api !== undefined && this.closedSpans.get(id)) || [];
    if (spans.length > 0) this.closedSpans.delete(id);
    this.held += spans.length;
    return { spans, api, touchedAt: -1, forgotten: api !== undefined && spans.length === 0 };
  }

  private touch(id: number, now: number): Trace {
    const trace = this.open.get(id) ?? this.reopen(id);
    if (trace.touchedAt !== now) {
      trace.touchedAt = now;
      this.open.delete(id);
      this.open.set(id, trace);
    }
    this.touched.add(trace);
    return trace;
  }

  private close(id: number, trace: Trace): void {
    this.held -= trace.spans.length;
    this.open.delete(id);
    this.touched.delete(trace);
    settle(trace, true, this.count);
    if (trace.api === undefined) return;
    this.closed.set(id, trace.api);
    if (!trace.forgotten) this.closedSpans.set(id, trace.spans);
  }

  private readonly count: Count = (api, from, to, { second, duration }) => {
    let tally = this.tallies.get(second * SECOND);
    if (!tally) this.tallies.set(second * SECOND, (tally = new Tally()));
    tally.timing(api, from, to)?.record(duration);
  };
}
