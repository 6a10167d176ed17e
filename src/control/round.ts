import type { Plan } from "../cluster/plan.js";
import { makePlan } from "../planners/make-plan.js";
import {
  movesLeftThisHour,
  whyDataIsUnfit,
  whyNotWorthIt,
  whyResting,
  withPolicyHolds,
  withUnmeasuredHeld,
} from "../policy/policy.js";
import type { Controller } from "./controller.js";
import type { ExecutionHooks } from "./execute.js";
import { LeaseHeldError, withLease } from "./moving/lease.js";
import { readLedger } from "./moving/ledger.js";
import { needsRecovery, recover } from "./moving/recover.js";
import type { Observation } from "./observing/observer.js";

/** One unattended round, as the daemon and `rebalance` both run it. */

/** `alarming` marks an objection that will not pass by itself, or that says the swarm is unwell. */
export type Objection = { reason: string; alarming: boolean };
export type Decision = { plan: Plan; objection?: Objection };
export type RoundOptions = { allowEstimates?: boolean };

function objectionTo(observation: Observation, { settings }: Controller, options: RoundOptions): Objection | undefined {
  const { snapshot, past, now, unsteady } = observation;
  const alarm = unsteady ?? (options.allowEstimates ? undefined : whyDataIsUnfit(snapshot));
  const reason = alarm ?? whyResting(past, settings.policy, now);
  return reason === undefined ? undefined : { reason, alarming: alarm !== undefined };
}

/** Plans within the policy, and says why the plan should not be carried out, if it should not. It writes nothing. */
export async function decide(controller: Controller, options: RoundOptions = {}): Promise<Decision> {
  const { observer, settings, signal } = controller;
  const observation = await observer.observe(settings);
  const { past, now } = observation;
  const objection = objectionTo(observation, controller, options);
  let snapshot = withPolicyHolds(observation.snapshot, past, settings.policy, now);
  // A round that will not act anyway still shows the best plan that its data allows.
  if (!options.allowEstimates && !objection?.alarming) snapshot = withUnmeasuredHeld(snapshot);
  const maxMoves = Math.min(settings.plan.maxMoves, movesLeftThisHour(past, settings.policy, now) || Infinity);
  const plan = await makePlan(snapshot, { ...settings.plan, maxMoves }, signal);
  const reason = whyNotWorthIt(plan, snapshot, settings.policy);
  return { plan, objection: objection ?? (reason === undefined ? undefined : { reason, alarming: false }) };
}

/** Asks the policy again under the lease, since another actor may have moved while this one planned. */
export function policyGuard(controller: Controller, options: RoundOptions = {}): ExecutionHooks["guard"] {
  return (observation, done) => {
    const objection = objectionTo(observation, controller, options);
    return objection && (done === 0 || objection.alarming) ? objection.reason : undefined;
  };
}

/** Repairs a move that a dead process left open, and says what was done. A move in progress is left to its owner. */
export async function repairIfNeeded({ swarm, actor, settings, signal }: Controller): Promise<string[]> {
  if (!needsRecovery(await swarm.read(), await readLedger(swarm))) return [];
  try {
    return await withLease(
      swarm,
      actor,
      async (lease) => (await recover(swarm, lease, { timeoutMs: settings.move.timeout, signal })).actions,
    );
  } catch (error) {
    if (error instanceof LeaseHeldError) return [];
    throw error;
  }
}
