import { FailureLog } from "../../agent/failure-log.js";
import { Guard, healthOf } from "../../allocation/live/guard.js";
import type { NodeLoad } from "../../allocation/live/node-load.js";
import { observationOf } from "../../allocation/live/observe.js";
import { project } from "../../allocation/live/project.js";
import { divideNodes } from "../../allocation/live/shares.js";
import { loadAlphaR } from "../../allocation/model.js";
import { OnlineAlphaR } from "../../allocation/online.js";
import { isTraced } from "../../allocation/reward.js";
import type { Allocation } from "../../allocation/types.js";
import { groupBy } from "../../base/collections.js";
import { messageOf } from "../../base/errors.js";
import type { Log } from "../../base/log.js";
import { nameList } from "../../base/text.js";
import { SECOND } from "../../base/units.js";
import { servicesOf } from "../../cluster/application.js";
import type { LearnedLimits } from "../../cluster/limits.js";
import type { Settings } from "../../config/settings.js";
import type { Roster } from "../../docker/roster.js";
import type { Report } from "../../protocol/report.js";
import type { Store } from "../../store/store.js";
import { describeChange } from "./changes.js";
import { RecentLoad } from "./recent-load.js";
import { describeWorkload, isGoverned, readWorkload, type Workload } from "./workload.js";
import type { Requests } from "./requests.js";

/** OpenTelemetry's exporters hold spans for five seconds, and counting them takes one more. */
const SPAN_LAG = 6 * SECOND;

type Round = {
  workload: Workload;
  nodes: NodeLoad[];
  closed: ReadonlySet<string>;
  hostnames: Map<string, string>;
  now: number;
};

/** AlphaR's live loop: observe, allocate, project onto the nodes, and take back what hurt. */
export class Learner {
  /** Whether this daemon sees any application's spans. */
  traced = false;
  private readonly window: number;
  private readonly load: RecentLoad;
  private readonly failureLog: FailureLog;
  private guard: Guard;
  private policy: OnlineAlphaR | undefined;
  private allocation: Allocation | undefined;
  /** Undefined while no service is governed. */
  private dueAt: number | undefined;

  constructor(
    private readonly store: Store,
    private readonly settings: Settings,
    private readonly manager: string,
    private readonly log: Log,
  ) {
    this.window = Math.max(settings.limits.interval, 2 * settings.agent.interval);
    this.load = new RecentLoad(this.window);
    this.guard = new Guard(settings.limits);
    this.failureLog = new FailureLog(log, { failed: "AlphaR cannot decide", recovered: "AlphaR decides again" });
  }

  get enforced(): readonly LearnedLimits[] {
    return this.enforces ? this.guard.limits : [];
  }

  note(report: Report, now = Date.now()): void {
    this.load.noteDiskSpeed(report);
    if (this.dueAt !== undefined) this.load.note(report, now);
  }

  /** Decides again if it is time to. A failure lifts every learned limit, since nothing would be watching them. */
  step({ requests, closedNodes: closed }: Requests, roster: Roster, now = Date.now()): void {
    if (!requests.some(isGoverned)) {
      this.dueAt = undefined;
      return this.forget();
    }
    this.dueAt ??= now + this.window;
    if (now < this.dueAt) return;
    this.dueAt = now + this.settings.limits.interval;
    try {
      const to = now - Math.min(SPAN_LAG, this.window / 2);
      const range = { from: to - this.window, to };
      const hostnames = new Map(roster.nodes.map(({ id, hostname }) => [id, hostname]));
      const workload = readWorkload(this.store, this.settings, requests, roster, range);
      const round = { workload, nodes: this.load.nodes(new Set(hostnames.keys()), now), closed, hostnames, now };
      this.traced = workload.traced.length > 0;
      // A change reaches an agent with the reply to its next report.
      if (this.enforces) this.enforce(round, range.from - this.settings.agent.interval);
      else this.guard.limits = this.decide(round);
      this.save([...describeWorkload(workload), ...this.standing(round)], now);
      this.failureLog.cleared();
    } catch (error) {
      this.forget();
      this.failureLog.failed(error);
      this.save([`AlphaR cannot decide: ${messageOf(error)}`], now);
    }
  }

  private get enforces(): boolean {
    return this.settings.limits.mode === "enforce";
  }

  private forget(): void {
    this.guard = new Guard(this.settings.limits);
    this.allocation = undefined;
    this.traced = false;
  }

  private enforce(round: Round, measuredSince: number): void {
    const { guard } = this;
    const before = guard.limits;
    const undoing = guard.judge(healthOf(round.workload.traced, round.nodes, before), measuredSince, round.now);
    if (undoing) {
      this.policy?.fallBack();
      this.allocation = undefined;
      const restored = describeChange(before, guard.limits, round.hostnames);
      return this.record("undone", `${nameList(undoing.reasons, 3)}, so: ${restored}`, round.now);
    }
    if (guard.isTrying) return;
    const wanted = this.decide(round);
    if (guard.propose(wanted, healthOf(round.workload.traced, round.nodes, wanted), round.now).size > 0)
      this.record("changed", describeChange(before, guard.limits, round.hostnames), round.now);
  }

  private decide({ workload: { applications, bounds }, nodes, closed }: Round): LearnedLimits[] {
    const policy = (this.policy ??= new OnlineAlphaR(loadAlphaR(this.settings.plan.modelDir)));
    const open = nodes.filter(({ id }) => !closed.has(id));
    const observation = observationOf(applications, open, this.allocation);
    if (this.allocation) {
      const adjustment = policy.learn(observation);
      if (adjustment.kind !== "none") this.log.info(adjustment, "adjusting AlphaR to a missed SLO");
    }
    const allocation = policy.allocate(observation);
    if (this.enforces) this.allocation = allocation;
    const inForce = groupBy(this.enforced, ({ node }) => node);
    const traced = new Set(applications.filter(isTraced).flatMap(servicesOf));
    return divideNodes(open, allocation, traced).flatMap((division) => {
      const before = (inForce.get(division.node.id) ?? []).map(({ service, limits }) => [service, limits] as const);
      return project(division, bounds, new Map(before));
    });
  }

  private standing({ hostnames, now }: Round): string[] {
    const named = (ids: Iterable<string>): string => nameList([...ids].map((id) => hostnames.get(id) ?? id));
    const paused = this.guard.pausedNodes(now);
    const others = [...this.load.managers].filter((id) => id !== this.manager);
    return [
      ...(this.enforces ? [] : ["Learned limits are only recommended. Set limits.mode to enforce to apply them."]),
      ...(paused.size > 0 ? [`Holding still on ${named(paused)}, after undoing a change.`] : []),
      ...(others.length > 0 ? [`Agents follow the daemon on ${named(others)}: its reasons are there.`] : []),
    ];
  }

  private save(notes: string[], at: number): void {
    this.store.limits.saveDecision({ at, enforced: this.enforces, limits: [...this.guard.limits], notes });
  }

  private record(kind: "changed" | "undone", message: string, at: number): void {
    this.log[kind === "undone" ? "warn" : "info"]({ change: message }, `learned limits ${kind}`);
    this.store.events.add({ at, topic: "limits", kind, message });
  }
}
