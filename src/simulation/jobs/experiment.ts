import type { Random } from "../../base/random.js";
import {
  DecompositionAgent,
  MonitoringAgent,
  ResponseAgent,
  type Result,
  SchedulingAgent,
  type Strategy,
  UserAgent,
} from "./job-agents.js";
import { ResourceAgent, ResourceSearchAgent } from "./resource-agents.js";
import type { Job, Resource } from "./workload.js";

export type Experiment = {
  jobs: readonly Job[];
  resources: readonly Resource[];
  strategy: Strategy;
  /** The seconds between two rounds of scheduling. */
  period?: number;
  /** The most work in one piece of a job. By default jobs stay whole. */
  grain?: number;
};

/** The run ends so many seconds after the last release, since a resource may never finish anything. */
const LONGEST_WAIT = 24 * 3600;

/** Runs a job stream through the paper's seven agents. A job that never ended has no result. */
export function runJobs(
  { jobs, resources, strategy, period = 1, grain = Infinity }: Experiment,
  random: Random,
): { results: Result[]; transfers: number } {
  const workers = resources.map((resource) => new ResourceAgent(resource, random));
  const scheduler = new SchedulingAgent(new ResourceSearchAgent(workers), strategy);
  const responder = new ResponseAgent(new DecompositionAgent(scheduler, grain));
  const monitor = new MonitoringAgent(scheduler, responder);
  const user = new UserAgent(jobs, responder);
  const end = (jobs.at(-1)?.release ?? 0) + LONGEST_WAIT;
  for (let time = 0; user.results.length < jobs.length && time < end; time += period) {
    user.submitDue(time);
    scheduler.schedule(time);
    for (const worker of workers) worker.advance(time, period, monitor);
  }
  return { results: user.results, transfers: monitor.transfers };
}
