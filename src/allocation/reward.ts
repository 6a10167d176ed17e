import { sum } from "../base/collections.js";
import type { Observation, ObservedApplication } from "./types.js";

/** Milliseconds. The paper allows a standard value for want of a stated one, and cites Nielsen's tenth of a second. */
export const DEFAULT_SLO = 100;

/** The weights a and b of eq. 4, which the paper leaves open: an application that misses its SLO counts half. */
export const REWARD_WEIGHTS = { met: 1, missed: 0.5 };

export function isTraced({ response }: ObservedApplication): boolean {
  return response !== undefined && response.count > 0 && response.mean > 0;
}

/** The SLO over the mean response time, so 1 or more meets it. Undefined when no request was traced. */
export function normalisedProduct(application: ObservedApplication): number | undefined {
  return isTraced(application) ? (application.slo ?? DEFAULT_SLO) / application.response!.mean : undefined;
}

/** Eq. 4. GNP is the same sum without the weights. */
export function reward(products: readonly number[]): number {
  return sum(products.map((product) => product * (product >= 1 ? REWARD_WEIGHTS.met : REWARD_WEIGHTS.missed)));
}

/** The reward that the traced applications of an observation earned. */
export function rewardSeen({ applications }: Observation): number {
  return reward(applications.flatMap((application) => normalisedProduct(application) ?? []));
}
