import { parentPort, workerData } from "node:worker_threads";
import type { Snapshot } from "../cluster/snapshot.js";
import type { PlanOptions } from "./planner.js";
import { proposeNow } from "./propose-now.js";

/** `askedAt` is by `Date.now()`, so that the thread's start counts against the time limit. */
export type Job = { snapshot: Snapshot; options: PlanOptions; askedAt: number };

const { snapshot, options, askedAt } = workerData as Job;
parentPort!.postMessage(proposeNow(snapshot, options, Math.max(0, Date.now() - askedAt)));
