import type { Snapshot } from "../cluster/snapshot.js";
import type { PlanOptions, Proposal } from "./planner.js";
import { portfolio } from "./portfolio/portfolio.js";
import { Workshop } from "./portfolio/workshop.js";

/** Plans on the calling thread, for simulations and tests. */
export function proposeNow(snapshot: Snapshot, options: PlanOptions): Proposal {
  const work = portfolio(options, 1, performance.now());
  const workshop = new Workshop(snapshot, options);
  let step = work.next();
  while (!step.done) step = work.next(step.value.map((job) => workshop.perform(job)));
  return step.value;
}
