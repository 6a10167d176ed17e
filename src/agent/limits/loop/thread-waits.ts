import { readKernelFile } from "../../kernel-files.js";
import { type Members, threadsOf } from "../../waits/threads.js";

/** Every thread is read this often, in seconds. In between, only those that have been running are. */
const LIST_LASTS = 2;
/** The threads that are read must account for this much of what the container ran. */
const COVERAGE = 0.6;

type Times = { ran: number; waited: number };

/** A thread's name may hold brackets, so its state is sought from the end. */
export function stateOf(thread: string): string | undefined {
  const stat = readKernelFile(`${thread}/stat`);
  return stat?.[stat.lastIndexOf(")") + 2];
}

/** How long one container's threads wait for a CPU, by the scheduler's own count. */
export class ThreadWaits {
  /** Those that have run lately, as folders of /proc. */
  active: string[] = [];
  private readonly times = new Map<string, Times>();
  private readonly moved = new Set<string>();
  private sinceListed = Infinity;

  constructor(private readonly members: Members) {}

  get areInSight(): boolean {
    return this.times.size > 0;
  }

  /** The seconds that they waited in the last `seconds`, in which the container ran for `ran`. */
  waited(seconds: number, ran: number): number {
    const total = { ran: 0, waited: 0 };
    for (const thread of this.active) this.advance(thread, seconds, total);
    const isDue = (this.sinceListed += seconds) >= LIST_LASTS;
    if (!isDue && total.ran >= COVERAGE * ran - 0.005) return total.waited;

    const [listed, wereRead] = [threadsOf(this.members), new Set(this.active)];
    this.active = listed.filter((thread) => wereRead.has(thread) || this.advance(thread, seconds, total));
    if (isDue) this.dropSleepers(new Set(listed));
    return total.waited;
  }

  /** The scheduler counts a wait only when it ends, so it never tells of a thread that gets no CPU at all. */
  countRunnable(): number {
    return this.active.filter((thread) => stateOf(thread) === "R").length;
  }

  private dropSleepers(listed: ReadonlySet<string>): void {
    for (const thread of this.times.keys()) if (!listed.has(thread)) this.times.delete(thread);
    this.active = this.active.filter((thread) => this.moved.has(thread) || stateOf(thread) === "R");
    this.moved.clear();
    this.sinceListed = 0;
  }

  /** Adds what the thread did since it was last read, and says whether it ran. */
  private advance(thread: string, seconds: number, total: Times): boolean {
    const [ran, waited] = readKernelFile(`${thread}/schedstat`)?.split(" ") ?? [];
    if (waited === undefined) return false;
    const [before, now] = [this.times.get(thread), { ran: Number(ran) / 1e9, waited: Number(waited) / 1e9 }];
    this.times.set(thread, now);
    // All that a young thread has done falls within this reading.
    const from = before ?? (now.ran + now.waited <= seconds ? { ran: 0, waited: 0 } : now);
    if (before && now.ran <= before.ran) return false;
    total.ran += now.ran - from.ran;
    total.waited += Math.min(seconds, Math.max(0, now.waited - from.waited));
    this.moved.add(thread);
    return true;
  }
}
