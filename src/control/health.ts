import { EventEmitter } from "node:events";
import { messageOf } from "../base/errors.js";

/** The parts of the daemon's work that can fail while the process lives on. */
export const PARTS = [
  "swarm",
  "database",
  "reports",
  "spans",
  "rounds",
  "recovery",
  "upkeep",
  "config",
  "log",
  "notify",
] as const;
export type Part = (typeof PARTS)[number];

/** `reason` is the latest failure's, and `since` the time of the first one in a row. */
export type Fault = { part: Part; reason: string; since: number };

const HEADLINES: Record<Part, string> = {
  swarm: "The daemon cannot read the swarm",
  database: "The daemon cannot use its database",
  reports: "The daemon cannot store agents' reports",
  spans: "The daemon cannot store spans",
  rounds: "The daemon's rounds fail",
  recovery: "The daemon cannot repair an interrupted move, or keep a drained service on its node",
  upkeep: "The daemon cannot delete old rows",
  config: "The daemon could not take on all of its new config and secrets",
  log: "The daemon cannot write its log",
  notify: "The daemon cannot send its notifications",
};

/** Without Docker, or with a broken config, a daemon that runs could not start again. A lost log line or message stops no work. */
const OUTLIVED: readonly Part[] = ["swarm", "config", "log", "notify"];
const NEEDS_DOCKER: readonly Part[] = ["rounds", "recovery"];

export function headlineOf({ part }: Fault): string {
  return HEADLINES[part];
}

export function describeFault(fault: Fault): string {
  return `${headlineOf(fault)}: ${fault.reason.replace(/\.?$/, ".")}`;
}

/**
 * The daemon's one state of health. It is kept in memory, since the disk may be what failed.
 * It emits `change` when a part begins or ceases to fail, and when `moving` changes.
 */
export class Health extends EventEmitter<{ change: [] }> {
  private readonly failing = new Map<Part, Fault>();
  private isMoving = false;

  /** `explain` words an error for the operator. */
  constructor(private readonly explain: (error: unknown) => unknown = (error) => error) {
    super();
  }

  failed(part: Part, error: unknown): void {
    const known = this.failing.get(part);
    this.failing.set(part, { part, reason: messageOf(this.explain(error)), since: known?.since ?? Date.now() });
    if (!known) this.emit("change");
  }

  worked(part: Part): void {
    if (this.failing.delete(part)) this.emit("change");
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

  /** Whether the daemon is carrying out or repairing a move, in which a restart could leave a node paused. */
  get moving(): boolean {
    return this.isMoving;
  }

  set moving(moving: boolean) {
    if (moving === this.isMoving) return;
    this.isMoving = moving;
    this.emit("change");
  }

  faultOf(part: Part): Fault | undefined {
    return this.failing.get(part);
  }

  /** Empty while the daemon is healthy. */
  faults(): Fault[] {
    return PARTS.flatMap((part) => this.failing.get(part) ?? []);
  }

  /** The faults that a supervisor should hear of as a failed process. */
  processFaults(): Fault[] {
    const excused = this.failing.has("swarm") ? [...OUTLIVED, ...NEEDS_DOCKER] : OUTLIVED;
    return this.faults().filter(({ part }) => !excused.includes(part));
  }
}
