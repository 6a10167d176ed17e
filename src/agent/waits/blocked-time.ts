import { steadyNow } from "../counters.js";
import { isBlocked, type Members, threadsOf } from "./threads.js";

const LOOKS_AN_INTERVAL = 40;
const LEAST_LOOKS = 5;
/** The share of a core that the looks may take. With many threads, they come more rarely. */
const BUDGET = 0.005;
/** A look that was itself kept waiting must not put off the next for long. */
const LONGEST_PAUSE = 1 / 8;

type Tally = { members: Members; looks: number; blocked: number };

/** Without pressure files the kernel does not count a task's waiting for disks, so this looks now and then who is. */
export class BlockedTime {
  private tallies = new Map<string, Tally>();
  private timer: NodeJS.Timeout | undefined;

  /** The share of the looks since `watch` at which a thread of the container was blocked. */
  shareOf(id: string): number | undefined {
    const tally = this.tallies.get(id);
    return tally && tally.looks >= LEAST_LOOKS ? tally.blocked / tally.looks : undefined;
  }

  /** Starts afresh, for about `interval` milliseconds, with these containers by id. */
  watch(containers: ReadonlyMap<string, Members>, interval: number): void {
    this.close();
    this.tallies = new Map(Array.from(containers, ([id, members]) => [id, { members, looks: 0, blocked: 0 }]));
    if (containers.size > 0) this.lookLater(interval, 0, steadyNow() + 2 * interval);
  }

  close(): void {
    clearTimeout(this.timer);
  }

  private lookLater(interval: number, cost: number, until: number): void {
    const pause = Math.min(interval * LONGEST_PAUSE, Math.max(interval / LOOKS_AN_INTERVAL, cost / BUDGET));
    const look = (): void => {
      const start = steadyNow();
      for (const tally of this.tallies.values()) {
        const threads = threadsOf(tally.members);
        tally.looks += Number(threads.length > 0);
        tally.blocked += Number(threads.some(isBlocked));
      }
      if (start < until) this.lookLater(interval, steadyNow() - start, until);
    };
    // At uneven times, so that work on a timer is not always hit or always missed.
    this.timer = setTimeout(look, pause * (0.5 + Math.random())).unref();
  }
}
