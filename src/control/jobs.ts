import { messageOf } from "../base/errors.js";
import type { Log } from "../base/log.js";
import { formatDuration } from "../base/units.js";
import { SwarmError } from "../cluster/swarm.js";
import type { Health, Part } from "./health.js";
import { LeaseHeldError } from "./actions/lease.js";

const JOBS = { round: "rounds", repair: "recovery" } as const satisfies Record<string, Part>;
type Job = keyof typeof JOBS;

/** Runs rounds and repairs one at a time, and notes how each went. A fault costs one of them and never the daemon. */
export class Jobs {
  private current: { job: Job; done: Promise<void> } | undefined;
  private lastStep = 0;
  private readonly failedLast = new Set<Job>();

  constructor(
    private readonly health: Health,
    private readonly log: Log,
  ) {}

  unlessBusy(job: Job, work: (onMove: () => void) => Promise<void>): void {
    if (this.current) return;
    this.lastStep = performance.now();
    const onMove = (): void => {
      this.lastStep = performance.now();
      this.health.moving = true;
    };
    const done = work(onMove)
      .then(
        () => this.worked(job),
        (error: unknown) => this.failed(job, error),
      )
      .finally(() => {
        this.current = undefined;
        this.health.moving = false;
      });
    this.current = { job, done };
  }

  /** A job that never ends would keep every later round from starting, with no error to show for it. */
  checkProgress(limit: number): void {
    if (!this.current || performance.now() - this.lastStep <= limit) return;
    const { job } = this.current;
    this.health.failed(
      JOBS[job],
      `A ${job} has made no progress for over ${formatDuration(limit)}. Restart the daemon.`,
    );
    this.health.moving = false;
  }

  async idle(): Promise<void> {
    await this.current?.done;
  }

  private worked(job: Job): void {
    this.failedLast.delete(job);
    this.health.worked(JOBS[job]);
  }

  private failed(job: Job, error: unknown): void {
    if (error instanceof Error && error.name === "AbortError") return;
    if (error instanceof LeaseHeldError) {
      this.log.info({ reason: error.message }, "holding still");
      return this.worked(job);
    }
    // One round lost to a restart of Docker must not leave the daemon unhealthy until the next, which may be a day off.
    if (this.failedLast.has(job) || !SwarmError.is(error, "unavailable")) this.health.failed(JOBS[job], error);
    this.failedLast.add(job);
    this.log.error({ reason: messageOf(error) }, `${job} failed`);
  }
}
