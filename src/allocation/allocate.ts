import { Tape } from "../learning/tape.js";
import { claimsOf, type Claims } from "./claims.js";
import { graphOf } from "./features.js";
import type { AlphaR } from "./model.js";
import { eachResource, RESOURCES, type Allocation, type Observation, type Resources } from "./types.js";

/** What each claim gets when the headroom goes by `fractions`, which has a row a claim and a column a resource. */
export function amountsOf({ claims, headroom }: Claims, fractions: ArrayLike<number>): Resources[] {
  return claims.map(({ secured }, row) =>
    eachResource(
      (resource, column) => secured[resource] + headroom[resource] * fractions[row * RESOURCES.length + column]!,
    ),
  );
}

/** AlphaR's decision. `leanings`, by application name, are the online adjustment's. */
export function allocate(observation: Observation, model: AlphaR, leanings?: ReadonlyMap<string, number>): Allocation {
  const { applications } = observation;
  const claims = claimsOf(observation);
  const graph = graphOf(observation, claims);
  const fractions = model.divide(Tape.off, graph, leanings && applications.map(({ name }) => leanings.get(name) ?? 0));
  const amounts = amountsOf(claims, fractions.data);
  const { budget } = claims;
  return new Map(
    claims.claims.map(({ service, application, secured }, row) => {
      const amount = amounts[row]!;
      const share = eachResource((resource) =>
        budget[resource] > 0 ? amount[resource] / budget[resource] : 1 / amounts.length,
      );
      return [service, { application: applications[application]!.name, share, amount, secured }];
    }),
  );
}
