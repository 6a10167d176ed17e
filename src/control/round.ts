import { availableParallelism } from "node:os";
import { setImmediate as nextTurn } from "node:timers/promises";
import { collectGarbage } from "../base/heap.js";
import { printable } from "../base/text.js";
import { blockerText, stopsAPlan } from "../cluster/blocker.js";
import { threadsFor } from "../planners/portfolio/thread-pool.js";
import { propose } from "../planners/propose.js";
import { type Decision, objectionTo, Round, type RoundOptions, type Situation } from "../policy/decision.js";
import { unknownImageBlocker } from "../policy/policy.js";
import type { Controller } from "./controller.js";
import { tiesNeedWork } from "./draining/upkeep.js";
import type { ExecutionHooks } from "./execute.js";
import { type Planned, planWithImages } from "./image-planning.js";
import { LeaseHeldError, withLease } from "./moving/lease.js";
import { readLedger } from "./moving/ledger.js";
import { removeOrphanedCopies } from "./moving/previous-spec.js";
import { needsRecovery, recover } from "./moving/recover.js";
import type { Observation } from "./observing/observer.js";
import { historyFrom } from "./observing/replica-history.js";

/** One unattended round, as the daemon and `rebalance` both run it. */

export type { Decision, RoundOptions };

/** With fewer tasks, a stage leaves too little behind to be worth a collection. */
const MANY_TASKS = 2000;
/** In bytes, for all planner threads. It is less than `plan` takes, since a round shares its process with the agents' reports. */
const THREAD_MEMORY = 150e6;

/** Leaves out Swarm's own account of every task, which would otherwise be held for the whole search. */
function situationOf({ state: _state, ledger: _ledger, ...situation }: Observation): Situation {
  return situation;
}

async function decideOnce(controller: Controller, options: RoundOptions): Promise<Planned & { decision: Decision }> {
  const { observer, store, settings, signal } = controller;
  const situation = await observer.observe(settings).then(situationOf);
  const { snapshot, now } = situation;
  // Waiting reports are taken between the stages, and a large swarm's peak is then that of one stage, not their sum.
  const endStage = async (): Promise<void> => {
    await nextTurn();
    if (snapshot.tasks.length >= MANY_TASKS) collectGarbage();
  };
  await endStage();
  const round = new Round(situation, historyFrom(store, settings, snapshot, now), settings, options);
  await endStage();
  const threads = threadsFor(snapshot, availableParallelism(), THREAD_MEMORY);
  const decision = await round.decide((held, planOptions) => propose(held, planOptions, { signal, threads }));
  return { decision, snapshot, moves: decision.plan.moves };
}

/** Plans within the policy, and says why the plan should not be carried out, if it should not. It writes nothing. */
export async function decide(controller: Controller, options: RoundOptions = {}): Promise<Decision> {
  return (await planWithImages(controller, () => decideOnce(controller, options))).decision;
}

/** Asks the policy again under the lease, since another actor may have moved while this one planned. */
export function policyGuard(controller: Controller, options: RoundOptions = {}): ExecutionHooks["guard"] {
  return (observation, done, next) => {
    const objection = objectionTo(observation, controller.settings, options);
    if (objection && (done === 0 || stopsAPlan(objection))) return objection.reason;
    const service = observation.snapshot.services.find(({ name }) => name === next.service);
    const hold = service && unknownImageBlocker(service, [next.to]);
    return hold && printable(`${next.service} stays where it is: ${blockerText(hold)}.`);
  };
}

/** Repairs a move that a dead process left open, and says what was done. A move in progress is left to its owner. */
export async function repairIfNeeded({ swarm, actor, settings, signal }: Controller): Promise<string[]> {
  const state = await swarm.read();
  await removeOrphanedCopies(swarm, state);
  if (!needsRecovery(state, await readLedger(swarm)) && !(await tiesNeedWork(swarm, state))) return [];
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
