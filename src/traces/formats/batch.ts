import { Malformed, Oversized, type Span } from "../span.js";
import { mistakenUnit, type TimeUnit } from "./time-units.js";

/** A rejection costs several times what reading a span does. A collector's usual batch of 8,192 stays below this. */
const MOST_REJECTED = 10_000;

/** Gathers the spans of one request or file, and what was wrong with any of them. The faults are clauses. */
export class Batch {
  readonly spans: Span[] = [];
  /** How many spans could not be read, and why the first could not. */
  rejected = 0;
  whyRejected: string | undefined;
  /** Set when times were in the wrong unit. Those spans are kept without them, since their durations are in doubt. */
  whyUntimed: string | undefined;

  constructor(private readonly most = Infinity) {}

  get size(): number {
    return this.spans.length + this.rejected;
  }

  /** Adds the span that `read` gives. `unit` is the one that its format prescribes. */
  add(unit: TimeUnit, read: () => Span): void {
    if (this.size >= this.most) throw new Oversized(`it has more than ${this.most} spans`);
    try {
      this.spans.push(this.checkTime(read(), unit));
    } catch (error) {
      if (!(error instanceof Malformed)) throw error;
      this.rejected++;
      this.whyRejected ??= `in span ${this.size}, ${error.message}`;
      if (this.rejected > MOST_REJECTED) throw new Malformed(this.whyRejected);
    }
  }

  private checkTime(span: Span, unit: TimeUnit): Span {
    const written = span.end === undefined ? undefined : mistakenUnit(span.end, unit);
    if (written === undefined) return span;
    this.whyUntimed ??= `the time of span ${this.size + 1} is in ${written}, but its format counts ${unit}`;
    return { ...span, end: undefined, duration: undefined };
  }
}
