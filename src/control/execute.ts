import { rest } from "../base/rest.js";
import { SECOND } from "../base/units.js";
import type { Move } from "../cluster/plan.js";
import type { Instructions } from "../cluster/plan-file.js";
import type { Snapshot } from "../cluster/snapshot.js";
import { actionContext, type Controller } from "./controller.js";
import { type Lease, withLease } from "./actions/lease.js";
import { move as moveAction } from "./actions/move/action.js";
import { type FullRequest, moveWithData } from "./actions/move-with-data/action.js";
import { recover } from "./actions/recover.js";
import { runAction } from "./actions/runner.js";
import type { Observation } from "./observing/observer.js";
import { recheck, withCpuOf } from "./recheck.js";

/** `aborted` marks a move that a signal, a pause or a deploy ended, which is no fault. */
export type MoveResult = Move & { ok: boolean; aborted?: boolean; message: string; milliseconds: number };

export type Execution = {
  results: MoveResult[];
  /** Why the plan was not finished. Every move leaves the swarm whole, so it may stop anywhere. */
  stopped?: string;
};

export type ExecutionHooks = {
  /** A further reason not to make the next move, of which `done` have been made. */
  guard?: (observation: Observation, done: number, next: Move) => string | undefined;
  onStart?: (move: Move, index: number) => void;
  /** Only a move with data tells of its progress. */
  onProgress?: FullRequest["onProgress"];
  onResult?: (result: MoveResult) => void;
};

/** Swarm takes a moment to finish with a move, so a fault just after one is looked at again. */
const SECOND_LOOKS = 5;

/** Gives each snapshot the CPU load of the first, until that is stale. Memory, which kills, is always fresh. */
function cpuKeeper(staleAfter: number): (observation: Observation) => Snapshot {
  let first: Observation | undefined;
  return (observation) => {
    if (!first || observation.now - first.now > staleAfter) first = observation;
    return withCpuOf(first.snapshot, observation.snapshot);
  };
}

async function checkNextMove(
  { observer, settings, signal }: Controller,
  plan: Instructions,
  done: number,
  guard: ExecutionHooks["guard"],
  steadied: (observation: Observation) => Snapshot,
): Promise<ReturnType<typeof recheck>> {
  const planSettings = { ...settings, plan: { ...settings.plan, allowRestart: plan.allowRestart } };
  const next = plan.moves[done]!;
  for (let look = 0; ; look++) {
    const observation = await observer.observe(planSettings, { services: [next.service], before: "move" });
    if (signal?.aborted) return { fault: "Stopped on request." };
    const objection = observation.paused ?? observation.unsteady ?? guard?.(observation, done, next);
    if (objection !== undefined) return { fault: objection };
    const verdict = recheck(steadied(observation), plan.moves.slice(0, done), plan.moves.slice(done));
    if (!("fault" in verdict) || done === 0 || look === SECOND_LOOKS) return verdict;
    await rest(SECOND, signal);
  }
}

/** A copy can outlast a maintenance window, so an unattended move asks again before it stops the service. */
function dataRequest(
  { observer, settings }: Controller,
  move: Move,
  index: number,
  { guard, onProgress }: ExecutionHooks,
): Omit<FullRequest, "from" | "to"> {
  const objection = guard && (async () => guard(await observer.observe(settings), index + 1, move));
  return { service: move.service, observer, settings, objection, onProgress, isUnattended: guard !== undefined };
}

async function makeMoves(
  controller: Controller,
  lease: Lease,
  plan: Instructions,
  hooks: ExecutionHooks,
): Promise<Execution> {
  const { store, settings, signal } = controller;
  // A plan's moves are recorded with the plan, below.
  const context = { ...actionContext(controller, lease), record: undefined };
  const results: MoveResult[] = [];
  const steadied = cpuKeeper(settings.load.staleAfter);
  for (const [index, move] of plan.moves.entries()) {
    const checked = await checkNextMove(controller, plan, index, hooks.guard, steadied);
    if ("fault" in checked) return { results, stopped: checked.fault };
    if (index === 0 && plan.id !== undefined) store.plans.setStatus(plan.id, "started");
    hooks.onStart?.(move, index);
    const { settles, method, ...how } = checked;
    const at = Date.now();
    const route = { from: move.from, to: move.to };
    const { status, message } =
      method === "with-data"
        ? await runAction(context, moveWithData, { ...route, ...dataRequest(controller, move, index, hooks) })
        : await runAction(context, moveAction, { ...route, ...how, method });
    const aborted = status === "aborted" || undefined;
    const result = { ...move, ok: status === "landed", aborted, message, milliseconds: Date.now() - at };
    results.push(result);
    hooks.onResult?.(result);
    store.plans.recordMove({ ...result, planId: plan.id, at });
    if (!result.ok) return { results, stopped: message };
    if (settles && index + 1 < plan.moves.length) await rest(settings.move.settle, signal);
  }
  return { results };
}

/** Carries a plan out under the lease, one replica at a time, through the gate before each. */
export async function execute(
  controller: Controller,
  plan: Instructions,
  hooks: ExecutionHooks = {},
): Promise<Execution> {
  const { swarm, store, actor } = controller;
  return withLease(swarm, actor, async (lease) => {
    await recover(actionContext(controller, lease));
    const execution = await makeMoves(controller, lease, plan, hooks);
    if (plan.id !== undefined && execution.results.length > 0)
      store.plans.setStatus(plan.id, execution.stopped === undefined ? "applied" : "stopped");
    return execution;
  });
}
