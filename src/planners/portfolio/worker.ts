import { parentPort, workerData } from "node:worker_threads";
import type { WorkerData } from "./thread-pool.js";
import { type Job, JobRunner } from "./jobs.js";

const { snapshot, options } = workerData as WorkerData;
const runner = new JobRunner(snapshot, options);
parentPort!.on("message", (job: Job) => parentPort!.postMessage(runner.perform(job)));
