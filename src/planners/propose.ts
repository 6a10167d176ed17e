import { once } from "node:events";
import { Worker } from "node:worker_threads";
import type { Snapshot } from "../cluster/snapshot.js";
import type { PlanOptions, Proposal } from "./planner.js";
import type { Job } from "./worker.js";

export { proposeNow } from "./propose-now.js";
export { unlockGains } from "./unlock-gains.js";

/** A thread cannot load TypeScript, so this names the built file, from src/ and from dist/ alike. */
const WORKER = new URL("../../dist/planners/worker.js", import.meta.url);

/** Plans in a worker thread. The moves pass the gate. An abort ends the thread and rejects with an `AbortError`. */
export async function propose(
  snapshot: Snapshot,
  options: PlanOptions,
  { signal }: { signal?: AbortSignal } = {},
): Promise<Proposal> {
  signal?.throwIfAborted();
  const worker = new Worker(WORKER, {
    workerData: { snapshot, options, askedAt: Date.now() } satisfies Job,
    execArgv: [],
  });
  try {
    const [proposal] = (await once(worker, "message", { signal })) as [Proposal];
    return proposal;
  } finally {
    await worker.terminate();
  }
}
