import { parentPort, workerData } from "node:worker_threads";
import { loadSolver } from "../exact/program.js";
import type { WorkerData } from "./thread-pool.js";
import { type Job, JobRunner } from "./jobs.js";

const { snapshot, options } = workerData as WorkerData;
const runner = new JobRunner(snapshot, options);

async function answer(job: Job): Promise<void> {
  if (job.kind === "exact") runner.solver ??= await loadSolver();
  parentPort!.postMessage(runner.perform(job));
}
parentPort!.on("message", (job: Job) => void answer(job));
