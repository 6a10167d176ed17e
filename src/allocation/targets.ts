import { Tape } from "../learning/tape.js";
import { graphOf } from "./features.js";
import { EVEN_TARGET } from "./loop/types.js";
import type { AlphaR } from "./model.js";
import type { Observation, Targets } from "./types.js";

/** Whatever a model says, no service is promised no waiting at all, and none is left unprotected. */
export const TARGET_RANGE = { least: 0.02, most: 0.8 };

/** A priority divides the odds of waiting, which is the time spent waiting over the time spent running. */
export function targetAt(priority: number): number {
  const odds = (EVEN_TARGET / (1 - EVEN_TARGET)) * Math.exp(-priority);
  // Weights that overflow give no number.
  if (!Number.isFinite(odds)) return EVEN_TARGET;
  return Math.min(TARGET_RANGE.most, Math.max(TARGET_RANGE.least, odds / (1 + odds)));
}

export function evenTargets(services: Iterable<string>, target = EVEN_TARGET): Targets {
  return new Map([...services].map((service) => [service, target]));
}

/** The next target of each protected service among `services`, which `priorities` is in the order of. */
export function targetsFrom(services: readonly string[], priorities: ArrayLike<number>, inForce: Targets): Targets {
  return new Map(
    services.flatMap((service, row) => (inForce.has(service) ? [[service, targetAt(priorities[row]!)] as const] : [])),
  );
}

/** AlphaR's decision. */
export function decideTargets(observation: Observation, model: AlphaR): Targets {
  const graph = graphOf(observation);
  return targetsFrom(graph.services, model.priorities(Tape.off, graph).data, observation.targets);
}
