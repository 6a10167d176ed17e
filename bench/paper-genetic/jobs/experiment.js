import { DecompositionAgent, MonitoringAgent, ResponseAgent, SchedulingAgent, UserAgent } from "./job-agents.js";
import { ResourceAgent, ResourceSearchAgent } from "./resource-agents.js";

/** The run ends so many seconds after the last release, since a resource may never finish anything. */
const LONGEST_WAIT = 24 * 3600;

/** Runs a job stream through the paper's seven agents. A job that never ended has no result. */
export function runJobs({ jobs, resources, strategy, period = 1, grain = Infinity }, random) {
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
