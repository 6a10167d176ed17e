import { matchesPattern } from "../base/text.js";
import { HOUR, MINUTE, SECOND } from "../base/units.js";
import { OVERFLOW } from "./names.js";
import { Recent } from "./recent.js";
import type { Span } from "./span.js";
import { Tally } from "./tally.js";
import { type Count, type HeldSpan, settle, type Trace } from "./trace.js";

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
  closedTraces: 50_000,
  names: 2000,
  namesPeriod: 10 * MINUTE,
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
  return { id, parent, sender, peer, kind, shared, duration, second, ignored, counted: false };
}

/** Joins spans that come in any order into traces, and counts them by the second in which they ended. */
export class Aggregator {
  /** How often a limit cost accuracy. */
  readonly losses = { closedEarly: 0, overflowingNames: 0 };
  /** The least recently touched comes first. */
  private readonly open = new Map<number, Trace>();
  private readonly touched = new Set<Trace>();
  /** Where closed traces began, so that a straggler is not taken for a request. */
  private readonly closed = new Recent<number, string>();
  private readonly names = new Recent<string, string>();
  private namesAgedAt = 0;
  private held = 0;
  private tallies = new Map<number, Tally>();

  constructor(
    private readonly options: AggregatorOptions,
    private readonly limits = AGGREGATOR_LIMITS,
  ) {}

  get heldSpans(): number {
    return this.held;
  }

  add(spans: readonly Span[], now: number): void {
    for (const span of spans) {
      // A span from the future or the distant past has a wrong clock, and its arrival is the better guess.
      const isTimely = span.end !== undefined && span.end <= now && span.end > now - this.limits.lateness;
      const held = holdSpan(span, Math.floor((isTimely ? span.end! : now) / SECOND), this.options.ignore);
      held.sender = this.admit(held.sender) ?? OVERFLOW;
      held.peer &&= this.admit(held.peer);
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
    if (now - this.namesAgedAt >= this.limits.namesPeriod) {
      this.names.age();
      this.namesAgedAt = now;
    }
    const { tallies } = this;
    this.tallies = new Map();
    return tallies;
  }

  /** Undoes the last `drain`, which nothing may have followed. */
  putBack(tallies: Map<number, Tally>): void {
    this.tallies = tallies;
  }

  /** One copy of each name. Those in use keep their place when a sender invents new ones without end. */
  private admit(name: string): string | undefined {
    let known = this.names.get(name);
    if (known === undefined && this.names.size >= this.limits.names) {
      this.losses.overflowingNames++;
      return undefined;
    }
    // A name cut from a longer text would keep all of that in memory.
    known ??= Buffer.from(name).toString();
    this.names.set(known, known);
    return known;
  }

  private touch(id: number, now: number): Trace {
    const trace = this.open.get(id) ?? { spans: [], api: this.closed.get(id), touchedAt: -1 };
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
    if (this.closed.fresh >= this.limits.closedTraces) this.closed.age();
    if (trace.api !== undefined) this.closed.set(id, trace.api);
  }

  private readonly count: Count = (api, from, to, { second, duration }) => {
    let tally = this.tallies.get(second * SECOND);
    if (!tally) this.tallies.set(second * SECOND, (tally = new Tally()));
    tally.timing(api, from, to)?.record(duration);
  };
}
