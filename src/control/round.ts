import { setImmediate as nextTurn } from "node:timers/promises";
import { collectGarbage } from "../base/heap.js";
import { printable } from "../base/text.js";
import { blockerText, stopsAPlan } from "../cluster/blocker.js";
import { loadHeatModel, weightsOf } from "../planners/model/heat-network.js";
import type { Proposer } from "../planners/planner.js";
import { propose } from "../planners/propose.js";
import { type Decision, objectionTo, Round, type RoundOptions, type Situation } from "../policy/decision.js";
import { unknownImageBlocker } from "../policy/policy.js";
import { actionContext, type Controller } from "./controller.js";
import type { ExecutionHooks } from "./execute.js";
import { type Planned, planWithImages } from "./image-planning.js";
import { LeaseHeldError, withLease } from "./actions/lease.js";
import { readLedger } from "./actions/ledger.js";
import { removeOrphanedCopies } from "./actions/previous-spec.js";
import { hasWorkToRecover, recover } from "./actions/recover.js";
import type { Observation } from "./observing/observer.js";
import { historyFrom } from "./load/replica-history.js";

/** One unattended round, as the daemon and `rebalance` both run it. */

export type { Decision, RoundOptions };

/** With fewer tasks, a stage leaves too little behind to be worth a collection. */
const MANY_TASKS = 2000;

/** Leaves out Swarm's own account of every task, which would otherwise be held for the whole search. */
function situationOf({ state: _state, ledger: _ledger, ...situation }: Observation): Situation {
  return situation;
}

async function decideOnce(controller: Controller, options: RoundOptions): Promise<Planned & { decision: Decision }> {
  const { observer, store, settings, signal, pheromones } = controller;
  const situation = await observer.observe(settings).then(situationOf);
  const { snapshot, now } = situation;
  // Waiting reports are taken between the stages, and a large swarm's peak is then that of one stage, not their sum.
  const endStage = async (): Promise<void> => {
    await nextTurn();
    if (snapshot.tasks.length >= MANY_TASKS) collectGarbage();
  };
  await endStage();
  const heatWeights = weightsOf(loadHeatModel(settings.plan.modelDir, controller.warn));
  const round = new Round(situation, historyFrom(store, settings, snapshot, now), settings, {
    ...options,
    heatWeights,
  });
  await endStage();
  // One thread leaves the other cores to Docker, and the memory to the agents' reports.
  const inThread: Proposer = (held, planOptions) => propose(held, planOptions, { signal, threads: 1 });
  const decision = await round.decide(pheromones?.around(inThread) ?? inThread);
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
    const window = observation.safetyChecks.holds.get(next.service);
    const hold = window?.code === "window" ? window : service && unknownImageBlocker(service, [next.to]);
    return hold && printable(`${next.service} stays where it is: ${blockerText(hold)}.`);
  };
}

/** Repairs what a dead process left open, and says what was done. An action in progress is left to its owner. */
export async function repairIfNeeded(controller: Controller): Promise<string[]> {
  const { swarm, actor } = controller;
  const state = await swarm.read();
  await removeOrphanedCopies(swarm, state);
  if (!(await hasWorkToRecover(swarm, state, await readLedger(swarm)))) return [];
  try {
    return await withLease(swarm, actor, async (lease) => (await recover(actionContext(controller, lease))).actions);
  } catch (error) {
    if (error instanceof LeaseHeldError) return [];
    throw error;
  }
}
