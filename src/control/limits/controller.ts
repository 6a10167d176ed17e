import { setTimeout as sleep } from "node:timers/promises";
import { FailureLog } from "../../agent/failure-log.js";
import type { Log } from "../../base/log.js";
import { SECOND } from "../../base/units.js";
import type { Swarm } from "../../cluster/swarm.js";
import type { Settings } from "../../config/settings.js";
import type { Roster } from "../../docker/roster.js";
import type { Orders } from "../../protocol/limits.js";
import type { Report } from "../../protocol/report.js";
import type { Store } from "../../store/store.js";
import { readLedger } from "../actions/ledger.js";
import { isInForce } from "../actions/pause.js";
import { HoldEvents } from "./hold-events.js";
import { readResets } from "./resets.js";
import { ordersFor, type Requests, requestsOf } from "./requests.js";
import { TargetSetter } from "./target-setter.js";

/** How often labels are read, unless agents report more often than that. */
export const LABELS_INTERVAL = 5 * SECOND;

export type LimitsOptions = {
  swarm: Swarm;
  readRoster: () => Promise<Roster>;
  /** This manager's node id. */
  manager: string;
  settings: Settings;
  log: Log;
  store: Store;
};

/** The daemon's side of limits: it follows the services' labels, and has orders ready for every node. */
export class LimitsController {
  private known: { requests: Requests; at: number } | undefined;
  private faults = new Set<string>();
  private localAgent: { limits: Report["limits"]; at: number } | undefined;
  private hostnames = new Map<string, string>();
  private readonly targets: TargetSetter;
  private readonly holdEvents: HoldEvents;

  constructor(private readonly options: LimitsOptions) {
    const { store, settings, manager, log } = options;
    this.targets = new TargetSetter(store, settings, manager, log);
    this.holdEvents = new HoldEvents(store);
  }

  /** For the agent that sent `report`. */
  replyTo(report: Report): Orders | undefined {
    if (report.nodeId === this.options.manager) this.localAgent = { limits: report.limits, at: Date.now() };
    this.note(report);
    return this.orders(report.nodeId);
  }

  /** Takes the daemon's own report. Where an agent runs on this node too, it measures and enforces, and its word stands. */
  noteOwn(report: Report): Report {
    if (this.hasLocalAgent) return { ...report, samples: [], limits: this.localAgent?.limits };
    this.note(report);
    return report;
  }

  /** After each reading of the labels, `onOrders` gets the orders for this node, and whether an agent has them too. */
  async run(signal: AbortSignal, onOrders: (orders: Orders | undefined, standBy: boolean) => void): Promise<void> {
    const { settings, log } = this.options;
    const failureLog = new FailureLog(log, { failed: "cannot work out limits", recovered: "working out limits again" });
    while (!signal.aborted) {
      await this.refresh().then(
        () => failureLog.cleared(),
        (error: unknown) => failureLog.failed(error),
      );
      onOrders(this.orders(this.options.manager), this.hasLocalAgent);
      await sleep(Math.min(LABELS_INTERVAL, settings.agent.interval), undefined, { signal }).catch(() => {});
    }
  }

  private note(report: Report): void {
    this.targets.note(report);
    this.holdEvents.note(report, this.hostnames.get(report.nodeId));
  }

  private get hasLocalAgent(): boolean {
    const longestWait = Math.max(3 * this.options.settings.agent.interval, 2 * LABELS_INTERVAL);
    return this.localAgent !== undefined && Date.now() - this.localAgent.at < longestWait;
  }

  /** Never so short that limits would lapse between two reports. */
  private get lapseAfter(): number {
    const { limits, agent } = this.options.settings;
    return Math.max(limits.lapseAfter, 3 * agent.interval);
  }

  /** A manager that has lost sight of the swarm falls silent, so that another can take over. */
  private orders(node: string): Orders | undefined {
    const { known, lapseAfter, options } = this;
    if (!known || Date.now() - known.at > lapseAfter) return undefined;
    const sender = { manager: options.manager, traced: this.targets.traced, lapseAfter };
    return ordersFor(node, known.requests, sender, this.targets.enforced);
  }

  private async refresh(): Promise<void> {
    const { swarm, readRoster, settings } = this.options;
    const [roster, resets, { pause }] = await Promise.all([readRoster(), readResets(swarm), readLedger(swarm)]);
    const requests = requestsOf(roster, resets, settings);
    this.known = { requests, at: Date.now() };
    this.warnOfNewFaults(requests);
    this.hostnames = new Map(roster.nodes.map(({ id, hostname }) => [id, hostname]));
    this.targets.step(requests, roster, isInForce(pause, Date.now()));
  }

  private warnOfNewFaults({ requests }: Requests): void {
    const before = this.faults;
    this.faults = new Set();
    for (const { service, faults } of requests)
      for (const fault of faults) {
        const key = `${service.id} ${fault}`;
        if (!before.has(key)) this.options.log.warn({ service: service.name, fault }, "a limit cannot be read");
        this.faults.add(key);
      }
  }
}
