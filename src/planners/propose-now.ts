import type { Snapshot } from "../cluster/snapshot.js";
import type { PlanOptions, Proposal } from "./planner.js";
import { portfolio } from "./portfolio/portfolio.js";
import { JobRunner } from "./portfolio/jobs.js";

/** Plans on the calling thread, for simulations and tests. */
export function proposeNow(snapshot: Snapshot, options: PlanOptions): Proposal {
  const work = portfolio(options, 1, performance.now());
  const runner = new JobRunner(snapshot, options);
  let step = work.next();
  while (!step.done) step = work.next(step.value.map((job) => runner.perform(job)));
  return step.value;
}
