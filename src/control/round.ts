import { MINUTE } from "../base/units.js";
import { propose } from "../planners/propose.js";
import { type Decision, objectionTo, Round, type RoundOptions } from "../policy/decision.js";
import type { Recall } from "../policy/heat.js";
import { readLoadHistory } from "../store/load-history.js";
import { seriesKey } from "../store/samples.js";
import type { Controller } from "./controller.js";
import type { ExecutionHooks } from "./execute.js";
import { LeaseHeldError, withLease } from "./moving/lease.js";
import { readLedger } from "./moving/ledger.js";
import { needsRecovery, recover } from "./moving/recover.js";
import type { Observation } from "./observing/observer.js";

/** One unattended round, as the daemon and `rebalance` both run it. */

export type { Decision, RoundOptions };

/** The stretch of samples that stands for the present. */
const LATELY = 5 * MINUTE;

/** A replica keeps its slot when it moves, and so its history. A global task has no slot, and counts as it is now. */
function recallFrom(
  { store, settings }: Pick<Controller, "store" | "settings">,
  { snapshot, now }: Observation,
): Recall {
  const { window, percentile } = settings.load;
  const nodeIds = new Set(snapshot.nodes.map((node) => node.id));
  const latest = store.loadWindow({ from: now - Math.min(LATELY, window), to: now, percentile, nodeIds }).tasks;
  const { replicas } = readLoadHistory(store.database, now - settings.policy.lookBack, now);
  const earlier = new Map(replicas.map((replica) => [`${replica.slot} ${replica.service}`, replica]));
  return ({ service, slot, node }) => ({
    latest: latest.get(seriesKey(service, slot, node)),
    earlier: slot ? earlier.get(`${slot} ${service}`) : undefined,
  });
}

/** Plans within the policy, and says why the plan should not be carried out, if it should not. It writes nothing. */
export async function decide(controller: Controller, options: RoundOptions = {}): Promise<Decision> {
  const { observer, settings, signal } = controller;
  const observation = await observer.observe(settings);
  const round = new Round(observation, recallFrom(controller, observation), settings, options);
  return round.decide((snapshot, planOptions) => propose(snapshot, planOptions, { signal }));
}

/** Asks the policy again under the lease, since another actor may have moved while this one planned. */
export function policyGuard(controller: Controller, options: RoundOptions = {}): ExecutionHooks["guard"] {
  return (observation, done) => {
    const objection = objectionTo(observation, controller.settings, options);
    return objection && (done === 0 || objection.binding) ? objection.reason : undefined;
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
