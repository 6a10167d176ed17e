import { once } from "node:events";
import { availableParallelism } from "node:os";
import { Worker } from "node:worker_threads";

/** A replay is bounded by work and not by time, so running several at once changes no result. */
export async function runAll(script, jobs, onResult) {
  const waiting = [...jobs];
  const work = async () => {
    const worker = new Worker(script);
    try {
      for (let job; (job = waiting.shift());) {
        worker.postMessage(job);
        const [result] = await once(worker, "message");
        onResult(Object.assign(job, result));
      }
    } finally {
      await worker.terminate();
    }
  };
  await Promise.all(Array.from({ length: Math.min(availableParallelism(), jobs.length) }, work));
}
