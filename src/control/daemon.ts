import { once } from "node:events";
import { schedule } from "node-cron";
import { messageOf } from "../base/errors.js";
import type { Log } from "../base/log.js";
import { MINUTE, SECOND } from "../base/units.js";
import { isAlarming } from "../cluster/blocker.js";
import type { Plan } from "../cluster/plan.js";
import type { Settings } from "../config/settings.js";
import { noteNodeStates } from "../store/node-states.js";
import type { Controller } from "./controller.js";
import { execute } from "./execute.js";
import { Health } from "./health.js";
import { Jobs } from "./jobs.js";
import { readLedger } from "./actions/ledger.js";
import { Standstill } from "./notify/standstill.js";
import { judgePastPlans } from "./outcomes.js";
import { prune } from "./retention.js";
import { decide, policyGuard, repairIfNeeded } from "./round.js";
import { notifySystemd } from "./systemd.js";

const WATCH_INTERVAL = 5 * SECOND;

function summaryOf({ id, verdict, planner, goal, moves, gain, before, after }: Plan): object {
  return { plan: id, verdict, planner, goal, moves: moves.length, gain, before, after };
}

async function repair(controller: Controller, log: Log): Promise<void> {
  for (const action of await repairIfNeeded(controller)) log.warn({ action }, "repaired an interrupted move");
}

/** `onMove` is called before each move. */
async function round(controller: Controller, log: Log, standstill: Standstill, onMove: () => void): Promise<void> {
  const { store, settings, signal } = controller;
  await repair(controller, log);
  for (const outcome of await judgePastPlans(controller)) log.info(outcome, "measured a plan's gain");
  const decision = await decide(controller);
  if (signal?.aborted) return;
  const plan = store.plans.save({ ...decision.plan, held: decision.objection?.reason }, "daemon");
  standstill.note(settings.daemon.mode === "apply" ? decision.objection : undefined, Date.now());
  if (decision.objection) {
    const { reason } = decision.objection;
    const alarming = isAlarming(decision.objection);
    return log[alarming ? "warn" : "info"]({ ...summaryOf(plan), reason }, "holding still");
  }
  if (settings.daemon.mode === "recommend") {
    const steps = plan.moves.map(({ service, reason }) => `${service}: ${reason}`);
    return log.info({ ...summaryOf(plan), steps, next: `swarmopt apply ${plan.id}` }, "recommending a plan");
  }
  const { results, stopped } = await execute(controller, plan, {
    guard: policyGuard(controller),
    onStart: (_, index) => {
      onMove();
      if (index === 0) log.info(summaryOf(plan), "applying a plan");
    },
    // A copy can take hours, which is no hang.
    onProgress: onMove,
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

/** Longer than planning takes, or a move with its undoing. */
function longestStep({ move, plan }: Settings): number {
  return 3 * move.timeout + move.settle + plan.timeLimit * SECOND + 10 * MINUTE;
}

/** Plans on the schedule and keeps the database tidy until the signal aborts, and then lets a move end safely. */
export async function runDaemon(
  controller: Controller & { signal: AbortSignal },
  log: Log,
  health = new Health(),
): Promise<void> {
  const { swarm, store, settings, signal } = controller;
  const jobs = new Jobs(health, log);
  const standstill = new Standstill(store);
  const repairNow = (onMove: () => void): Promise<void> => {
    onMove();
    return repair(controller, log);
  };

  const upkeep = (): void => {
    try {
      health.track("upkeep", () => prune(store, settings));
    } catch (error) {
      log.error({ reason: messageOf(error) }, "upkeep failed");
    }
  };
  const watchSwarm = async (): Promise<void> => {
    const { journal } = await readLedger(swarm);
    if (signal.aborted) return;
    // A move whose process has died holds a node paused, so it is not left for the next round.
    if (journal || health.faultOf("recovery")) jobs.unlessBusy("repair", repairNow);
    const nodes = await swarm.nodes();
    if (signal.aborted) return;
    health.worked("swarm");
    watchStore(() => noteNodeStates(store.database, nodes, Date.now()));
  };
  const watchStore = (write = (): void => {}): void => {
    try {
      store.check();
      write();
      health.worked("database");
    } catch (error) {
      health.failed("database", error);
    }
  };
  const watch = (): void => {
    jobs.checkProgress(longestStep(settings));
    watchSwarm().catch((error: unknown) => {
      if (signal.aborted) return;
      health.failed("swarm", error);
      watchStore();
    });
  };

  if (signal.aborted) return;
  const timers = [setInterval(upkeep, MINUTE), setInterval(watch, WATCH_INTERVAL)];
  jobs.unlessBusy("repair", repairNow);
  watch();
  const startRound = (): void => {
    if (!signal.aborted) jobs.unlessBusy("round", (onMove) => round(controller, log, standstill, onMove));
  };
  const rounds = schedule(settings.daemon.schedule, startRound, {
    missedExecutionTolerance: MINUTE,
    suppressMissedWarning: true,
  });
  notifySystemd("READY=1");

  await once(signal, "abort");
  timers.forEach(clearInterval);
  await rounds.destroy();
  await jobs.idle();
}
