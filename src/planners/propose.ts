import type { Snapshot } from "../cluster/snapshot.js";
import type { PlanOptions, Proposal } from "./planner.js";
import { ThreadPool, threadsFor } from "./portfolio/thread-pool.js";
import { portfolio } from "./portfolio/portfolio.js";

export { proposeNow } from "./propose-now.js";
export { unlockGains } from "./unlock-gains.js";

/** Plans in worker threads. The moves pass the gate. An abort ends the threads and rejects with an `AbortError`. */
export async function propose(
  snapshot: Snapshot,
  options: PlanOptions,
  { signal, threads = threadsFor(snapshot) }: { signal?: AbortSignal; threads?: number } = {},
): Promise<Proposal> {
  signal?.throwIfAborted();
  const work = portfolio(options, threads, performance.now());
  const pool = new ThreadPool({ snapshot, options }, threads, signal);
  try {
    let step = work.next();
    while (!step.done) step = work.next(await pool.perform(step.value));
    return step.value;
  } finally {
    await pool.close();
  }
}
