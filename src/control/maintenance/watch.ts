import { rest } from "../../base/rest.js";
import { messageOf } from "../../base/errors.js";
import type { Log } from "../../base/log.js";
import { printable } from "../../base/text.js";
import { DAY, HOUR, SECOND } from "../../base/units.js";
import { SwarmError } from "../../cluster/swarm.js";
import { activate } from "../actions/activate/action.js";
import { LeaseHeldError, withLease } from "../actions/lease.js";
import { runAction } from "../actions/runner.js";
import { actionContext, type Controller } from "../controller.js";
import { recorderOf } from "../timeline.js";
import { ClaimHeldError, withClaim } from "./claim.js";
import { RebootWatch } from "./reboot.js";
import { type Maintenance, readMaintenance, withCommandDone } from "./record.js";
import { describeDrained, doneCommand, type Drained, drainedNodes, isAbandoned, whyAbandoned } from "./status.js";

/** The daemon's part: it reports nodes that stay drained, and brings back one whose reboot ended `maintain` itself. */

const INTERVAL = 5 * SECOND;
/** A runner that has not written for this long, while the swarm answered, is dead. */
const SILENCE = 30 * SECOND;
const LONG = 2 * HOUR;
const REMINDER = DAY;
const TOPIC = "maintenance";

export class MaintenanceWatch {
  private beat: { aliveAt?: number; seenAt: number } | undefined;
  private reboots = new Map<string, RebootWatch>();
  /** When each hostname was last reported as left drained. It is read from the database, so a restart repeats nothing. */
  private reported: Map<string, number> | undefined;

  constructor(
    private readonly controller: Controller,
    private readonly log: Log,
  ) {}

  private reportedSoFar(): Map<string, number> {
    const reported = new Map<string, number>();
    for (const { kind, subject = "", at } of this.controller.store.events.latest(1000, TOPIC).reverse())
      if (kind === "left-drained") reported.set(subject, at);
      else reported.delete(subject);
    return reported;
  }

  private report(kind: "left-drained" | "back", subject: string, text: string, at: number): void {
    const message = printable(text);
    recorderOf(this.controller.store)({ topic: TOPIC, kind, subject, message, at });
    if (kind === "back") this.reported!.delete(subject);
    else this.reported!.set(subject, at);
    this.log[kind === "back" ? "info" : "warn"]({ node: subject, reason: message }, `node ${kind.replace("-", " ")}`);
  }

  private isRunnerAlive({ runner }: Maintenance, clock: number): boolean {
    if (!this.beat || this.beat.aliveAt !== runner?.aliveAt) this.beat = { aliveAt: runner?.aliveAt, seenAt: clock };
    return runner !== undefined && clock - this.beat.seenAt < SILENCE;
  }

  /** Only makes it active. The refill and the other nodes wait for whoever resumes. */
  private async bringBack({ entry, node }: Drained): Promise<void> {
    const { controller } = this;
    await withClaim(controller.swarm, async (claim) => {
      // Someone may have resumed meanwhile.
      if (JSON.stringify(claim.entry(node.id)) !== JSON.stringify(entry)) return;
      const { ok, message } = await withLease(controller.swarm, controller.actor, (lease) =>
        runAction(actionContext(controller, lease), activate, { node }),
      );
      if (ok) await claim.change((state) => withCommandDone(state, node.id, "refill"));
      this.log[ok ? "info" : "debug"]({ node: node.hostname, outcome: message }, "bringing a rebooted node back");
    });
  }

  /** `now` is the time of day, and `clock` a monotonic one. */
  async look(now: number, clock: number): Promise<void> {
    const { swarm } = this.controller;
    const reported = (this.reported ??= this.reportedSoFar());
    const maintenance = await readMaintenance(swarm);
    const isAlive = this.isRunnerAlive(maintenance, clock);
    if (maintenance.nodes.length === 0 && reported.size === 0) return;
    const nodes = await swarm.nodes();
    for (const hostname of reported.keys()) {
      const node = nodes.find((each) => each.hostname === hostname);
      if (node?.availability !== "drain")
        this.report("back", hostname, `${hostname} ${node ? "is no longer drained" : "has left the swarm"}.`, now);
    }

    const watches = new Map<string, RebootWatch>();
    const rebooted: Drained[] = [];
    for (const drained of drainedNodes(maintenance, { nodes, services: [], tasks: [] })) {
      const { entry, node } = drained;
      const abandoned = isAbandoned(entry, maintenance, isAlive);
      const last = reported.get(node.hostname) ?? -Infinity;
      if ((abandoned || now - entry.since > LONG) && (last < entry.since || now - last > REMINDER)) {
        // Tasks are read only now, since a large swarm's take long.
        const [full = drained] = drainedNodes({ nodes: [entry] }, await swarm.read());
        const cause = abandoned ? ` ${whyAbandoned(entry)}` : "";
        const message = `${describeDrained(full, now)}${cause} To bring it back: ${doneCommand(node)}`;
        this.report("left-drained", node.hostname, message, Math.max(now, entry.since));
      }
      const { reboot, phase, stopped } = entry;
      if (!abandoned || stopped || !reboot?.isLocal || (phase !== "command" && phase !== "reboot")) continue;
      const key = `${node.id} ${entry.owner}`;
      const watch = this.reboots.get(key) ?? new RebootWatch(node.id, reboot);
      if (!this.reboots.has(key)) watch.commandEnded(clock);
      watches.set(key, watch);
      watch.see(nodes, clock);
      if (watch.awaited(clock) === undefined && (watch.hasRestarted || phase === "reboot")) rebooted.push(drained);
    }
    this.reboots = watches;
    for (const drained of rebooted) await this.bringBack(drained);
  }

  /** No runner can write, and no node be seen, while the swarm does not answer. */
  missedSwarm(clock: number): void {
    this.beat = undefined;
    for (const watch of this.reboots.values()) watch.see([], clock);
  }
}

/** Runs until the controller's signal aborts. */
export async function watchMaintenance(controller: Controller & { signal: AbortSignal }, log: Log): Promise<void> {
  const { signal } = controller;
  const watch = new MaintenanceWatch(controller, log);
  let lastFailure: string | undefined;
  while (!signal.aborted) {
    try {
      await watch.look(Date.now(), performance.now());
      lastFailure = undefined;
    } catch (error) {
      const reason = messageOf(error);
      // Rounds log whatever keeps the swarm out of reach.
      if (SwarmError.is(error, "unavailable")) watch.missedSwarm(performance.now());
      else if (!(error instanceof LeaseHeldError || error instanceof ClaimHeldError) && reason !== lastFailure)
        log.error({ reason }, "watching maintenance failed");
      lastFailure = reason;
    }
    await rest(INTERVAL, signal);
  }
}
