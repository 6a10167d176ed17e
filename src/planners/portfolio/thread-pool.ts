import { once } from "node:events";
import { availableParallelism } from "node:os";
import { setFlagsFromString } from "node:v8";
import { Worker } from "node:worker_threads";
import { messageOf } from "../../base/errors.js";
import type { Snapshot } from "../../cluster/snapshot.js";
import type { PlanOptions } from "../planner.js";
import type { Job, JobResult } from "./jobs.js";

/** A thread cannot load TypeScript, so this names the built file, from src/ and from dist/ alike. */
const WORKER = new URL("../../../dist/planners/portfolio/worker.js", import.meta.url);

const MOST_THREADS = 4;
/** With fewer tasks than this for each, another thread takes longer to start than it saves. */
const TASKS_PER_THREAD = 32;
/** In bytes: what all threads may take, and what one takes for itself, each task, and each pair of service and node. */
const MEMORY = { all: 300e6, thread: 30e6, task: 2000, pair: 16 };
/** The search makes little garbage, and V8's default nursery would add 48 MB to each thread. */
const NURSERY_MB = 8;

export type WorkerData = { snapshot: Snapshot; options: PlanOptions };

export function threadsFor({ nodes, services, tasks }: Snapshot, cores = availableParallelism()): number {
  const each = MEMORY.thread + MEMORY.task * tasks.length + MEMORY.pair * services.length * nodes.length;
  const useful = Math.ceil(tasks.length / TASKS_PER_THREAD);
  return Math.max(1, Math.min(cores, MOST_THREADS, useful, Math.floor(MEMORY.all / each)));
}

/** Worker threads that each hold the problem, and take jobs as they come free. One that dies fails only its job. */
export class ThreadPool {
  private readonly workers = new Set<Worker>();
  private lastDeath = "no thread is left";

  constructor(
    workerData: WorkerData,
    threads: number,
    private readonly signal?: AbortSignal,
  ) {
    // Node 20 can abort the whole process if a thread ends while V8 is optimising for it in the background.
    // The flag applies to threads that start after it is set.
    setFlagsFromString("--no-concurrent-recompilation");
    const resourceLimits = { maxYoungGenerationSizeMb: NURSERY_MB };
    while (this.workers.size < threads) {
      const worker = new Worker(WORKER, { workerData: workerData, execArgv: [], resourceLimits });
      worker.on("error", (error) => {
        this.lastDeath = messageOf(error);
        this.workers.delete(worker);
      });
      this.workers.add(worker);
    }
  }

  /** The outcomes are in the order of the jobs, whichever thread did each. */
  async perform(jobs: readonly Job[]): Promise<JobResult[]> {
    const outcomes = new Map<Job, JobResult>();
    const waiting = [...jobs];
    const work = async (worker: Worker): Promise<void> => {
      while (waiting.length > 0 && this.workers.has(worker)) {
        const job = waiting.shift()!;
        worker.postMessage(job);
        try {
          const [outcome] = (await once(worker, "message", { signal: this.signal })) as [JobResult];
          outcomes.set(job, outcome);
        } catch (error) {
          if (this.signal?.aborted) throw error;
        }
      }
    };
    await Promise.all([...this.workers].map(work));
    return jobs.map((job) => outcomes.get(job) ?? { failure: this.lastDeath, curable: false });
  }

  async close(): Promise<void> {
    await Promise.all([...this.workers].map((worker) => worker.terminate()));
  }
}
