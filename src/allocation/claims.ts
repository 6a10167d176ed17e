import { sum } from "../base/collections.js";
import { servicesOf } from "../cluster/application.js";
import { isTraced } from "./reward.js";
import { eachResource, type Observation, type Resource, type Resources, type ServiceLoad } from "./types.js";

/** Use never secures the whole budget, or nothing could grow. */
const MOST_SECURED = 0.95;
/** What untraced services may secure of the CPU and disk that traced ones leave unused. */
const UNTRACED_PART = { besideTraced: 0.55, alone: 0.8 };
/** The part of the headroom that is split evenly, so that an idle service can wake. */
const EVEN_PART = 0.02;

/** A service, and what is its due before any policy has a say. */
export type Claim = ServiceLoad & { service: string; application: number; traced: boolean; secured: Resources };

export type Claims = { claims: Claim[]; budget: Resources; headroom: Resources };

/** A measurement that is negative or not a number counts as none. */
export function measured(value: number | undefined): number {
  return value !== undefined && value > 0 && value < Infinity ? value : 0;
}

/** The highest level such that `wants`, each cut off there, fit in `supply`. Infinity when all fit. */
export function waterLevel(wants: readonly number[], supply: number): number {
  let [left, count] = [supply, wants.length];
  for (const want of Float64Array.from(wants).sort()) {
    if (want * count > left) return left / count;
    left -= want;
    count--;
  }
  return Infinity;
}

/**
 * What each service secures of one resource. A traced one keeps what it uses. An untraced one may be a hog, whose use
 * is only what it was given last time, so those share a bounded part, the smallest first.
 */
export function secure(
  resource: Resource,
  services: readonly { traced: boolean; use: Resources }[],
  budget: number,
): number[] {
  const firm = ({ traced }: { traced: boolean }): boolean => traced || resource === "memory";
  const firmUse = sum(services.filter(firm).map(({ use }) => use[resource]));
  const scale = firmUse > MOST_SECURED * budget ? (MOST_SECURED * budget) / firmUse : 1;
  const part = services.some(firm) ? UNTRACED_PART.besideTraced : UNTRACED_PART.alone;
  const wants = services.filter((service) => !firm(service)).map(({ use }) => use[resource]);
  const level = waterLevel(wants, part * (budget - firmUse * scale));
  return services.map((service) =>
    firm(service) ? service.use[resource] * scale : Math.min(service.use[resource], level),
  );
}

/** The services of an observation, application by application, API services first. */
export function claimsOf(observation: Observation): Claims {
  const claims = observation.applications.flatMap((application, index) =>
    servicesOf(application).map((service): Claim => {
      const load = observation.services.get(service);
      return {
        service,
        application: index,
        traced: isTraced(application),
        use: eachResource((resource) => measured(load?.use[resource])),
        waiting: load?.waiting,
        allocation: load?.allocation,
        secured: { cpu: 0, memory: 0, disk: 0 },
      };
    }),
  );
  const budget = eachResource((resource) => measured(observation.budget[resource]));
  const headroom = eachResource((resource) => {
    const secured = secure(resource, claims, budget[resource]);
    const left = budget[resource] - sum(secured);
    claims.forEach((claim, index) => (claim.secured[resource] = secured[index]! + (EVEN_PART * left) / claims.length));
    return (1 - EVEN_PART) * left;
  });
  return { claims, budget, headroom };
}
