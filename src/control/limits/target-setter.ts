import { FailureLog } from "../../agent/failure-log.js";
import { Guard } from "../../allocation/live/guard.js";
import { EVEN_TARGET } from "../../allocation/loop/types.js";
import { ALPHAR_MODEL, loadAlphaR } from "../../allocation/model.js";
import { decideTargets, evenTargets } from "../../allocation/targets.js";
import type { Observation, Targets } from "../../allocation/types.js";
import { messageOf } from "../../base/errors.js";
import type { Log } from "../../base/log.js";
import { nameList, percent } from "../../base/text.js";
import { formatDuration, SECOND } from "../../base/units.js";
import type { Settings } from "../../config/settings.js";
import type { Roster } from "../../docker/roster.js";
import { modelPath } from "../../learning/model-file.js";
import type { Report } from "../../protocol/report.js";
import type { ServiceTarget } from "../../store/limits.js";
import type { Store } from "../../store/store.js";
import { RecentLoad } from "./recent-load.js";
import { isProtected, type Requests } from "./requests.js";
import { calleesOf, describeGraphs, describeResponses, readWorkload, type Workload } from "./workload.js";

/** OpenTelemetry's exporters hold spans for five seconds, and counting them takes one more. */
const SPAN_LAG = 6 * SECOND;
/** A target is in the timeline again once it has moved by this factor. */
const WORTH_RECORDING = 2;

/** Gives each protected service the target that the agents' fast loop holds it to: an even one, or AlphaR's. */
export class TargetSetter {
  /** Whether this daemon sees any application's spans. */
  traced = false;
  private readonly window: number;
  private readonly load: RecentLoad;
  private readonly guard: Guard;
  private readonly failureLog: FailureLog;
  private targets: ServiceTarget[] = [];
  private recorded: Targets = new Map();
  /** Who asked for protection at the last decision, and whether the swarm was paused. */
  private askedBy = "";
  private dueAt = 0;
  /** From when a whole window of load has been seen. Undefined while no service is protected. */
  private measuredAt: number | undefined;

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

  get enforced(): Targets {
    return new Map(this.enforces ? this.targets.map(({ service, target }) => [service, target]) : []);
  }

  note(report: Report, now = Date.now()): void {
    if (this.measuredAt !== undefined) this.load.note(report, now);
  }

  /** Decides again if it is time to, or if the labels have changed. */
  step(requests: Requests, roster: Roster, paused: boolean, now = Date.now()): void {
    const labelled = requests.requests.filter(isProtected).map(({ service }) => service.name);
    const askedBy = JSON.stringify([labelled, paused]);
    if (askedBy === this.askedBy && (now < this.dueAt || labelled.length === 0)) return;
    this.askedBy = askedBy;
    this.dueAt = now + this.settings.limits.interval;
    if (labelled.length === 0 || paused) {
      [this.targets, this.traced, this.measuredAt] = [[], false, undefined];
      return this.save(paused ? ["swarmopt is paused, so no service is protected."] : [], paused, now);
    }
    this.measuredAt ??= now + this.window;
    const inForce = this.enforced;
    // Whatever fails from here on, even targets still protect.
    this.targets = labelled.map((service) => ({ service, target: EVEN_TARGET, source: "even" }));
    let notes: string[];
    try {
      notes = this.decide(requests, roster, inForce, now);
      this.failureLog.cleared();
    } catch (error) {
      this.failureLog.failed(error);
      notes = [`AlphaR cannot decide, so targets are even: ${messageOf(error)}`];
    }
    this.recordChanges(now);
    this.save([...notes, ...this.standing(roster)], false, now);
  }

  private get enforces(): boolean {
    return this.settings.limits.mode === "enforce";
  }

  private decide(requests: Requests, roster: Roster, inForce: Targets, now: number): string[] {
    const { store, settings } = this;
    const to = now - Math.min(SPAN_LAG, this.window / 2);
    const workload = readWorkload(store, settings, requests.requests, roster, { from: to - this.window, to });
    this.traced = workload.traced;
    for (const [service, calledBy] of calleesOf(workload, requests))
      this.targets.push({ service, target: EVEN_TARGET, source: "even", calledBy });
    const open = roster.nodes.flatMap(({ id }) => (requests.closedNodes.has(id) ? [] : id));
    const nodes = this.load.nodes(new Set(open), now);
    if (settings.limits.targets === "even" || now < this.measuredAt!) return describeResponses(workload);
    const targets = new Map(this.targets.map(({ service }) => [service, inForce.get(service) ?? EVEN_TARGET]));
    return this.askAlphaR(workload, { applications: workload.applications, nodes, targets }, now);
  }

  private askAlphaR(workload: Workload, observation: Observation, now: number): string[] {
    const { plan, limits } = this.settings;
    // It is read each time, so that what `swarmopt train` keeps is used at once.
    const model = loadAlphaR(plan.modelDir);
    const harms = this.guard.judge(observation.applications, observation.targets, now);
    if (harms.length > 0) {
      const cure = `no target there is looser than even for ${formatDuration(limits.cooldown)}`;
      this.record("undone", `${nameList(harms, 3)}, so ${cure}`, now);
    }
    const decided = this.guard.allow(decideTargets(observation, model), now);
    this.targets = this.targets.map((each) => {
      const target = Math.round(1000 * (decided.get(each.service) ?? EVEN_TARGET)) / 1000;
      return { ...each, target, source: "alphar" };
    });
    const outdated = `The model ${modelPath(ALPHAR_MODEL, plan.modelDir)} was trained by an earlier release, for another task. Delete it, or run \`swarmopt train --model alphar\`.`;
    return [...describeResponses(workload), ...describeGraphs(workload), ...(model.isMigrated ? [outdated] : [])];
  }

  private recordChanges(now: number): void {
    const [before, after] = [this.recorded, new Map(evenTargets(this.enforced.keys()))];
    const changes = [...this.enforced].flatMap(([service, target]) => {
      const was = before.get(service) ?? EVEN_TARGET;
      const hasMoved = Math.max(target / was, was / target) >= WORTH_RECORDING;
      after.set(service, hasMoved ? target : was);
      return hasMoved ? `${service} ${percent(was)} → ${percent(target)}` : [];
    });
    this.recorded = after;
    if (changes.length > 0) this.record("changed", `the targets for waiting: ${nameList(changes, 8)}`, now);
  }

  private standing({ nodes }: Roster): string[] {
    const { managers } = this.load;
    const others = nodes.flatMap(({ id, hostname }) => (id !== this.manager && managers.has(id) ? hostname : []));
    return [
      ...(this.enforces ? [] : ["Targets are only recommended. Set limits.mode to enforce to apply them."]),
      ...(others.length > 0 ? [`Agents follow the daemon on ${nameList(others)}: its reasons are there.`] : []),
    ];
  }

  private save(notes: string[], paused: boolean, at: number): void {
    this.store.limits.saveDecision({ at, enforced: this.enforces, targets: this.targets, paused, notes });
  }

  private record(kind: "changed" | "undone", message: string, at: number): void {
    this.log[kind === "undone" ? "warn" : "info"]({ change: message }, `learned limits ${kind}`);
    this.store.events.add({ at, topic: "limits", kind, message });
  }
}
