import { type ResponseTimes, servicesOf } from "../../cluster/application.js";
import { EVEN_TARGET } from "../loop/types.js";
import type { ObservedApplication, Targets } from "../types.js";

/** Fewer requests than this have no p95 worth the name. */
const LEAST_REQUESTS = 20;
/** Milliseconds. A smaller rise is noise, whatever its ratio. */
const LEAST_RISE = 1;

export type GuardOptions = { tolerance: number; cooldown: number };

/** Takes back the leave to wait longer than under even targets, from an application that suffered by it. */
export class Guard {
  /** By application, how it last fared with no target looser than even. */
  private baselines = new Map<string, ResponseTimes>();
  /** By service, until when it is held to the even target or less. */
  private readonly capped = new Map<string, number>();

  constructor(private readonly options: GuardOptions) {}

  /** Takes what was measured under `targets`, and says what has to be undone. */
  judge(applications: readonly ObservedApplication[], targets: Targets, now: number): string[] {
    const before = this.baselines;
    this.baselines = new Map();
    return applications.flatMap((application) => {
      const { name, response, slo = 0 } = application;
      const [was, is] = [before.get(name), response && response.count >= LEAST_REQUESTS ? response : undefined];
      const isLoose = servicesOf(application).some((service) => (targets.get(service) ?? 0) > EVEN_TARGET);
      const baseline = isLoose ? was : (is ?? was);
      if (baseline) this.baselines.set(name, baseline);
      if (!isLoose || !was || !is || is.p95 <= slo || !this.isWorse(was, is)) return [];
      for (const service of servicesOf(application)) this.capped.set(service, now + this.options.cooldown);
      return `the p95 of ${name} rose from ${was.p95.toFixed(1)} ms to ${is.p95.toFixed(1)} ms`;
    });
  }

  allow(wanted: Targets, now: number): Targets {
    for (const [service, until] of this.capped) if (now > until) this.capped.delete(service);
    return new Map(
      [...wanted].map(([service, target]) => [
        service,
        this.capped.has(service) ? Math.min(target, EVEN_TARGET) : target,
      ]),
    );
  }

  private isWorse(was: ResponseTimes, is: ResponseTimes): boolean {
    const most = 1 + this.options.tolerance;
    return is.mean > most * was.mean && is.p95 > Math.max(most * was.p95, was.p95 + LEAST_RISE);
  }
}
