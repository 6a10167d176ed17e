import { once } from "node:events";
import { schedule } from "node-cron";
import { messageOf } from "../base/errors.js";
import type { Log } from "../base/log.js";
import { MINUTE, SECOND } from "../base/units.js";
import type { Plan } from "../cluster/plan.js";
import { retentionOf } from "../config/settings.js";
import { noteNodeStates } from "../store/node-states.js";
import type { Controller } from "./controller.js";
import { execute } from "./execute.js";
import { LeaseHeldError } from "./moving/lease.js";
import { readLedger } from "./moving/ledger.js";
import { judgePastPlans } from "./outcomes.js";
import { decide, policyGuard, repairIfNeeded } from "./round.js";
import { notifySystemd } from "./systemd.js";

const WATCH_INTERVAL = 5 * SECOND;

function summaryOf({ id, verdict, planner, goal, moves, gain, before, after }: Plan): object {
  return { plan: id, verdict, planner, goal, moves: moves.length, gain, before, after };
}

async function repair(controller: Controller, log: Log): Promise<void> {
  for (const action of await repairIfNeeded(controller)) log.warn({ action }, "repaired an interrupted move");
}

async function round(controller: Controller, log: Log): Promise<void> {
  const { store, settings, signal } = controller;
  await repair(controller, log);
  for (const outcome of await judgePastPlans(controller)) log.info(outcome, "measured a plan's gain");
  const decision = await decide(controller);
  if (signal?.aborted) return;
  const plan = store.plans.save({ ...decision.plan, held: decision.objection?.reason }, "daemon");
  if (decision.objection) {
    const { reason, alarming } = decision.objection;
    return log[alarming ? "warn" : "info"]({ ...summaryOf(plan), reason }, "holding still");
  }
  if (settings.daemon.mode === "recommend") {
    const steps = plan.moves.map(({ service, reason }) => `${service}: ${reason}`);
    return log.info({ ...summaryOf(plan), steps, next: `swarmopt apply ${plan.id}` }, "recommending a plan");
  }
  const { results, stopped } = await execute(controller, plan, {
    guard: policyGuard(controller),
    onStart: (_, index) => index === 0 && log.info(summaryOf(plan), "applying a plan"),
    // A move that a signal or a deploy ended is nothing to page anyone for.
    onResult: ({ ok, aborted, service, reason, message, milliseconds }) =>
      log[ok ? "info" : aborted ? "warn" : "error"](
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
    if (error instanceof Error && error.name === "AbortError") return;
    if (error instanceof LeaseHeldError) log.info({ reason: error.message }, "holding still");
    else log.error({ reason: messageOf(error) }, `${what} failed`);
  }
}

/** Plans on the schedule and keeps the database tidy until the signal aborts, and then lets a move end safely. */
export async function runDaemon(controller: Controller & { signal: AbortSignal }, log: Log): Promise<void> {
  const { swarm, store, settings, signal } = controller;
  const retention = retentionOf(settings);
  const upkeep = setInterval(() => void survive("upkeep", log, () => store.tidy(retention, Date.now())), MINUTE);

  let busy: Promise<void> | undefined;
  const unlessBusy = (what: string, work: () => Promise<void>): void => {
    busy ??= survive(what, log, work).finally(() => (busy = undefined));
  };
  // A move whose process has died holds a node paused, so it is not left for the next round.
  const watch = async (): Promise<void> => {
    if ((await readLedger(swarm)).journal && !signal.aborted) unlessBusy("repair", () => repair(controller, log));
    if (!signal.aborted)
      await swarm.nodes().then((nodes) => signal.aborted || noteNodeStates(store.database, nodes, Date.now()));
  };
  // Rounds log whatever keeps the swarm out of reach.
  const watchman = setInterval(() => void watch().catch(() => {}), WATCH_INTERVAL);
  unlessBusy("repair", () => repair(controller, log));
  const rounds = schedule(settings.daemon.schedule, () => unlessBusy("round", () => round(controller, log)), {
    missedExecutionTolerance: MINUTE,
    suppressMissedWarning: true,
  });
  notifySystemd("READY=1");

  if (!signal.aborted) await once(signal, "abort");
  for (const timer of [upkeep, watchman]) clearInterval(timer);
  await rounds.destroy();
  await busy;
}
