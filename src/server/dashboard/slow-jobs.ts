/** The answers that take seconds on a large swarm. Each is the CLI's own function, on the daemon's database. */
import { type Evidence, growthRange, outlookOf, refuseIfTooLarge, spareOf } from "../../capacity/report.js";
import type { SwarmState } from "../../cluster/swarm.js";
import { sizeBothWays } from "../../control/sizing.js";
import type { PlanSettings } from "../../planners/make-plan.js";
import { USUAL_WINDOW } from "../../sizing/words.js";
import type { Store } from "../../store/store.js";

export const SLOW_JOBS = {
  sizes(store: Store, state: SwarmState): ReturnType<typeof sizeBothWays> {
    const [to, { since, minHistory }] = [Date.now(), USUAL_WINDOW];
    return sizeBothWays(store, state, { from: to - since, to, minHistory });
  },
  outlook(store: Store, evidence: Evidence): ReturnType<typeof outlookOf> {
    refuseIfTooLarge(evidence.snapshot);
    return outlookOf({ ...evidence, history: store.nodeUse(growthRange(evidence.now)) }, {});
  },
  spare(_: Store, { plan, ...evidence }: Evidence & { plan: PlanSettings }): ReturnType<typeof spareOf> {
    refuseIfTooLarge(evidence.snapshot);
    return spareOf(evidence, plan);
  },
};

export type SlowJob = keyof typeof SLOW_JOBS;
export type InputOf<Job extends SlowJob> = Parameters<(typeof SLOW_JOBS)[Job]>[1];
export type OutputOf<Job extends SlowJob> = Awaited<ReturnType<(typeof SLOW_JOBS)[Job]>>;
export type SlowRequest = { job: SlowJob; dataDir: string; input: unknown };
export type SlowReply = { value: unknown } | { fault: string };
