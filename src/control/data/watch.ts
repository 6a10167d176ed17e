import { rest } from "../../base/rest.js";
import { messageOf } from "../../base/errors.js";
import type { Log } from "../../base/log.js";
import { MINUTE, SECOND } from "../../base/units.js";
import { SwarmError } from "../../cluster/swarm.js";
import { LeaseHeldError, withLease } from "../actions/lease.js";
import { readLedger } from "../actions/ledger.js";
import { isInForce } from "../actions/pause.js";
import { actionContext, type Controller } from "../controller.js";
import { recorderOf } from "../timeline.js";
import { checkDaily, isCheckDue, keepNew, keepsNewServices, newGroups } from "./automatic.js";
import { Followers } from "./follow.js";
import type { Inventory } from "./holdings.js";
import { readInventory } from "./moving.js";
import { ReturningNodes } from "./returning.js";
import { worstRisks } from "./risks.js";
import { dataNeedsWork, keptServices, tendData } from "./upkeep.js";

/** A look reads the whole swarm, so changes bring one forward no further than `soonest`. */
const LOOKS = { usual: 15 * SECOND, soonest: SECOND };
/** A new service is at risk until it is kept, and a new node until it has its guards. That is no news. */
const RISK_SETTLES = 2 * MINUTE;
const MOST_RISKS = 1000;
const RETRY_KEEPING = 10 * MINUTE;

class DataWatch {
  private changed = new AbortController();
  private keptIds = new Set<string>();
  private readonly risks = new Map<string, { since: number; isTold: boolean }>();
  private keepAgainAt = 0;
  /** A new service has no running task when it is announced, so looks stay frequent for a while. */
  private lastChange = -Infinity;
  readonly followers: Followers;
  readonly returning: ReturningNodes;

  constructor(
    private readonly controller: Controller & { signal: AbortSignal },
    private readonly log: Log,
    private readonly onFailure: (error: unknown) => void,
  ) {
    // So that a risk which was cured while no daemon ran still has its end told.
    for (const { subject = "", kind } of controller.store.events.latest(MOST_RISKS, "data").reverse())
      if (kind === "at-risk") this.risks.set(subject, { since: 0, isTold: true });
      else this.risks.delete(subject);
    this.followers = new Followers(controller.swarm, controller.signal, {
      done: (subject, { message, hasStrayed }) =>
        this.tell({ topic: "tie", kind: hasStrayed ? "failed" : "done", subject, message }),
      failed: (error) => this.fail(error),
    });
    this.returning = new ReturningNodes(controller.swarm, {
      done: (message) => this.tell({ topic: "tie", kind: "done", message }),
      failed: (error) => this.fail(error),
    });
  }

  private tell(event: { topic: string; kind: string; subject?: string; message: string }): void {
    this.log[event.kind === "at-risk" ? "warn" : "info"]({ action: event.message }, "tended kept data");
    recorderOf(this.controller.store)(event);
  }

  /** Rounds log whatever keeps the swarm out of reach. */
  private fail(error: unknown): void {
    if (this.controller.signal.aborted || error instanceof LeaseHeldError || SwarmError.is(error, "unavailable"))
      return;
    this.log.error({ reason: messageOf(error) }, "tending kept data failed");
    // A socket proxy may forbid jobs on purpose, and a restart of the daemon would not change that.
    if (!SwarmError.is(error, "forbidden")) this.onFailure(error);
  }

  private rest(milliseconds: number, ...signals: AbortSignal[]): Promise<boolean> {
    return rest(milliseconds, AbortSignal.any([this.controller.signal, ...signals]));
  }

  /** Behind a proxy that forbids events, the regular looks do the work, later. */
  async listen(): Promise<void> {
    const { swarm, signal } = this.controller;
    while (!signal.aborted) {
      try {
        for await (const { of, id } of swarm.changes!(signal)) {
          if (of === "service" && this.keptIds.has(id)) this.followers.look(id);
          if (of === "node") this.returning.look();
          this.lastChange = performance.now();
          this.changed.abort();
        }
      } catch {}
      await this.rest(2 * SECOND);
    }
  }

  private tellRisks(inventory: Inventory): void {
    const found = worstRisks(inventory);
    for (const { service, reason, remedy } of found) {
      const risk = this.risks.get(service) ?? { since: performance.now(), isTold: false };
      this.risks.set(service, risk);
      if (risk.isTold || performance.now() - risk.since < RISK_SETTLES) continue;
      risk.isTold = true;
      this.tell({ topic: "data", kind: "at-risk", subject: service, message: `${service} ${reason}. Cure: ${remedy}` });
    }
    for (const [service, { isTold }] of this.risks)
      if (!found.some((risk) => risk.service === service)) {
        this.risks.delete(service);
        if (isTold)
          this.tell({
            topic: "data",
            kind: "safe",
            subject: service,
            message: `The data of ${service} is no longer at risk.`,
          });
      }
  }

  private async look(): Promise<void> {
    const { controller } = this;
    const { swarm, settings, actor } = controller;
    const [inventory, { journal, pause }] = await Promise.all([readInventory(controller), readLedger(swarm)]);
    const kept = keptServices(inventory.state, inventory.record);
    this.keptIds = new Set(kept.map(({ id }) => id));
    for (const { id, keptOn } of kept) if (keptOn === undefined && !this.followers.has(id)) this.followers.look(id);
    this.tellRisks(inventory);
    if (journal) return;
    const mayAct = !isInForce(pause, Date.now());
    const hasNew = (found: Inventory): boolean =>
      mayAct && keepsNewServices(settings) && performance.now() >= this.keepAgainAt && newGroups(found).length > 0;
    const isDue = mayAct && isCheckDue(inventory);
    if (!isDue && !hasNew(inventory) && !(await dataNeedsWork(swarm, inventory.state))) return;
    await withLease(swarm, actor, async (lease) => {
      if ((await readLedger(swarm)).journal) return;
      const context = actionContext(controller, lease);
      for (const message of await tendData(context)) this.tell({ topic: "tie", kind: "done", message });
      const fresh = await readInventory(controller);
      if (isDue) await checkDaily(context, fresh, settings);
      if (!hasNew(fresh)) return;
      this.keepAgainAt = performance.now() + RETRY_KEEPING;
      const fault = await keepNew(context, fresh, settings);
      if (fault === undefined) this.keepAgainAt = 0;
      else this.log.warn({ reason: fault }, "cannot keep a new service with its data");
    });
  }

  async lookOften(): Promise<void> {
    while (!this.controller.signal.aborted) {
      this.changed = new AbortController();
      const began = performance.now();
      await this.look().catch((error: unknown) => this.fail(error));
      // On a large swarm, looking takes a tenth of the time at most.
      await this.rest(
        Math.min(LOOKS.usual, Math.max(LOOKS.soonest, this.keptIds.size === 0 ? 10 * (performance.now() - began) : 0)),
      );
      const isRecent = performance.now() - this.lastChange < LOOKS.usual;
      await this.rest(isRecent ? LOOKS.soonest : LOOKS.usual, this.changed.signal);
    }
  }
}

/** Keeps services with their data until the signal aborts: after deploys, on new nodes, and for new services. */
export async function watchData(
  controller: Controller & { signal: AbortSignal },
  log: Log,
  onFailure: (error: unknown) => void,
): Promise<void> {
  const watch = new DataWatch(controller, log, onFailure);
  const { swarm, signal } = controller;
  await Promise.all([watch.lookOften(), watch.returning.watch(signal), swarm.changes && watch.listen()]);
  await watch.followers.end();
}
