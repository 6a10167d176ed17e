import { once } from "node:events";
import { schedule } from "node-cron";
import { messageOf } from "../base/errors.js";
import type { Log } from "../base/log.js";
import { MINUTE } from "../base/units.js";
import type { Plan } from "../cluster/plan.js";
import { retentionOf } from "../config/settings.js";
import type { Controller } from "./controller.js";
import { execute } from "./execute.js";
import { LeaseHeldError } from "./moving/lease.js";
import { decide, policyGuard, repairIfNeeded } from "./round.js";

function summaryOf({ id, verdict, planner, goal, moves, gain, before, after }: Plan): object {
  return { plan: id, verdict, planner, goal, moves: moves.length, gain, before, after };
}

async function repair(controller: Controller, log: Log): Promise<void> {
  for (const action of await repairIfNeeded(controller)) log.warn({ action }, "repaired an interrupted move");
}

async function round(controller: Controller, log: Log): Promise<void> {
  const { store, settings, signal } = controller;
  await repair(controller, log);
  const decision = await decide(controller);
  if (signal?.aborted) return;
  const plan = store.plans.save(decision.plan, "daemon");
  if (decision.objection) {
    const { reason, alarming } = decision.objection;
    return log[alarming ? "warn" : "info"]({ ...summaryOf(plan), reason }, "holding still");
  }
  if (settings.daemon.mode === "recommend") {
    const steps = plan.moves.map(({ service, reason }) => `${service}: ${reason}`);
    return log.info({ ...summaryOf(plan), steps, next: `swarmopt apply ${plan.id}` }, "recommending a plan");
  }
  log.info(summaryOf(plan), "applying a plan");
  const { results, stopped } = await execute(controller, plan, {
    guard: policyGuard(controller),
    onResult: ({ ok, service, reason, message, milliseconds }) =>
      log[ok ? "info" : "error"](
        { plan: plan.id, service, reason, outcome: message, milliseconds },
        ok ? "moved" : "move failed",
      ),
  });
  const moved = results.filter((result) => result.ok).length;
  if (stopped === undefined) log.info({ plan: plan.id, moved }, "plan applied");
  else log.warn({ plan: plan.id, moved, reason: stopped }, "plan stopped");
}

/** A fault, such as Docker restarting, costs one round and never the daemon. */
async function survive(what: string, log: Log, work: () => unknown): Promise<void> {
  try {
    await work();
  } catch (error) {
    if (error instanceof LeaseHeldError) log.info({ reason: error.message }, "holding still");
    else log.error({ reason: messageOf(error) }, `${what} failed`);
  }
}

/** Plans on the schedule and keeps the database tidy until the signal aborts, and then lets a move end safely. */
export async function runDaemon(controller: Controller & { signal: AbortSignal }, log: Log): Promise<void> {
  const { store, settings, signal } = controller;
  const retention = retentionOf(settings);
  const upkeep = setInterval(() => void survive("upkeep", log, () => store.tidy(retention, Date.now())), MINUTE);

  // A crash in the middle of a move should not wait for the first round.
  let busy: Promise<void> | undefined = survive("repair", log, () => repair(controller, log)).finally(
    () => (busy = undefined),
  );
  const rounds = schedule(
    settings.daemon.schedule,
    () => {
      busy ??= survive("round", log, () => round(controller, log)).finally(() => (busy = undefined));
    },
    { missedExecutionTolerance: MINUTE, suppressMissedWarning: true },
  );

  if (!signal.aborted) await once(signal, "abort");
  clearInterval(upkeep);
  await rounds.destroy();
  await busy;
}
