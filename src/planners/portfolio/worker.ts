import { parentPort, workerData } from "node:worker_threads";
import type { Commission } from "./crew.js";
import { type Job, Workshop } from "./workshop.js";

const { snapshot, options } = workerData as Commission;
const workshop = new Workshop(snapshot, options);
parentPort!.on("message", (job: Job) => parentPort!.postMessage(workshop.perform(job)));
