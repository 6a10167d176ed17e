import { messageOf } from "../base/errors.js";

/** The parts of the daemon's work that can fail while the process lives on. */
export const PARTS = ["swarm", "database", "reports", "spans", "rounds", "log"] as const;
export type Part = (typeof PARTS)[number];

/** `reason` is the latest failure's, and `since` the time of the first one in a row. */
export type Fault = { part: Part; reason: string; since: number };

/** The daemon's one state of health. It is kept in memory, since the disk may be what failed. */
export class Health {
  private readonly failing = new Map<Part, Fault>();

  /** `explain` words an error for the operator. */
  constructor(private readonly explain: (error: unknown) => unknown = (error) => error) {}

  failed(part: Part, error: unknown): void {
    const since = this.failing.get(part)?.since ?? Date.now();
    this.failing.set(part, { part, reason: messageOf(this.explain(error)), since });
  }

  worked(part: Part): void {
    this.failing.delete(part);
  }

  /** Runs `work`, which must not be asynchronous, and notes how it went. A failure is thrown on. */
  track<T>(part: Part, work: () => T): T {
    try {
      const result = work();
      this.worked(part);
      return result;
    } catch (error) {
      this.failed(part, error);
      throw error;
    }
  }

  faultOf(part: Part): Fault | undefined {
    return this.failing.get(part);
  }

  /** Empty while the daemon is healthy. */
  faults(): Fault[] {
    return PARTS.flatMap((part) => this.failing.get(part) ?? []);
  }
}
