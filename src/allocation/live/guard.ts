import { isDeepStrictEqual } from "node:util";
import { groupBy } from "../../base/collections.js";
import { percent } from "../../base/text.js";
import { type Application, type ResponseTimes, servicesOf } from "../../cluster/application.js";
import type { LearnedLimits } from "../../cluster/limits.js";
import type { NodeLoad } from "./node-load.js";

/** Fewer requests than this have no p95 worth the name. */
const LEAST_REQUESTS = 20;
/** Smaller rises are noise, whatever their ratio: milliseconds of p95, and a share of the time spent waiting. */
const LEAST_RISE = { p95: 1, waiting: 0.1 };

/** A trial is drawn out by at most this many intervals, while this many times the requests end as did before it. */
const DRAINING = { intervals: 4, requests: 1.1 };

/** How one application, or one service without traces, fared in an interval. */
export type Health = { name: string; nodes: string[] } & ({ response: ResponseTimes } | { waiting: number });

/**
 * Every traced application counts, governed or not. A governed service without traces is judged by its wait for a CPU,
 * unless it is a hog.
 */
export function healthOf(
  traced: readonly Application[],
  nodes: readonly NodeLoad[],
  learned: readonly LearnedLimits[],
): Health[] {
  const tenants = nodes.flatMap(({ id, tenants: own }) => own.map((tenant) => ({ ...tenant, node: id })));
  const tenantsOf = groupBy(tenants, ({ service }) => service);
  const answered = traced.flatMap((application) => {
    const { name, response } = application;
    const hosts = servicesOf(application).flatMap((service) => (tenantsOf.get(service) ?? []).map(({ node }) => node));
    return response && response.count >= LEAST_REQUESTS ? { name, nodes: [...new Set(hosts)], response } : [];
  });
  const seen = new Set(traced.flatMap(servicesOf));
  const judged = new Set(learned.flatMap(({ service, node, isHog }) => (isHog ? [] : `${service}\n${node}`)));
  const unseen = tenants.flatMap(({ service, node, waiting }) =>
    waiting === undefined || seen.has(service) || !judged.has(`${service}\n${node}`)
      ? []
      : { name: service, nodes: [node], waiting },
  );
  return [...answered, ...unseen];
}

function harmBetween(before: Health, after: Health, tolerance: number): string | undefined {
  const rose = (from: number, to: number, least: number): boolean => to > from * (1 + tolerance) && to - from > least;
  if ("response" in before && "response" in after) {
    const [was, is] = [before.response, after.response];
    const isWorse = rose(was.p95, is.p95, LEAST_RISE.p95) && rose(was.mean, is.mean, 0);
    return isWorse
      ? `the p95 of ${after.name} rose from ${was.p95.toFixed(1)} ms to ${is.p95.toFixed(1)} ms`
      : undefined;
  }
  if ("waiting" in before && "waiting" in after && rose(before.waiting, after.waiting, LEAST_RISE.waiting))
    return `the CPU waiting time of ${after.name} rose from ${percent(before.waiting)} to ${percent(after.waiting)}`;
  return undefined;
}

/** A backlog from before the change ends under it, and looks like harm: more requests end, and they are the oldest. */
function isDraining(before: Health, after: Health): boolean {
  if (!("response" in before && "response" in after)) return false;
  return after.response.count > DRAINING.requests * before.response.count;
}

const keyOf = (health: Health): string => ("response" in health ? health.name : `${health.name}\n${health.nodes[0]}`);

/** The nodes on which any limit differs. */
function changedNodes(before: readonly LearnedLimits[], after: readonly LearnedLimits[]): Set<string> {
  const byNode = (all: readonly LearnedLimits[]): Map<string, LearnedLimits[]> => groupBy(all, ({ node }) => node);
  const values = (own: LearnedLimits[] = []): object => new Map(own.map(({ service, limits }) => [service, limits]));
  const [was, is] = [byNode(before), byNode(after)];
  const nodes = [...was.keys(), ...is.keys()];
  return new Set(nodes.filter((node) => !isDeepStrictEqual(values(was.get(node)), values(is.get(node)))));
}

export type Undoing = { nodes: Set<string>; reasons: string[] };
export type GuardOptions = { tolerance: number; interval: number; cooldown: number };

type Trial = {
  at: number;
  nodes: Set<string>;
  before: readonly LearnedLimits[];
  health: Map<string, Health>;
  looks: number;
};

/**
 * Lets one change through at a time, and takes it back on the nodes of whatever fared worse after it. The cause may
 * have been a burst of load, so the first pause is short; it doubles with each undoing in a row, up to `cooldown`.
 */
export class Guard {
  /** The limits that hold. */
  limits: readonly LearnedLimits[] = [];
  private trial: Trial | undefined;
  private readonly pauses = new Map<string, { until: number; length: number }>();

  constructor(private readonly options: GuardOptions) {}

  get isTrying(): boolean {
    return this.trial !== undefined;
  }

  pausedNodes(now: number): Set<string> {
    return new Set([...this.pauses].flatMap(([node, { until }]) => (now < until ? node : [])));
  }

  /** Takes `wanted`, except on paused nodes, and returns the nodes on which that changes anything. */
  propose(wanted: readonly LearnedLimits[], health: readonly Health[], now: number): Set<string> {
    const before = this.limits;
    this.limits = mixed(wanted, before, this.pausedNodes(now));
    const nodes = changedNodes(before, this.limits);
    if (nodes.size > 0)
      this.trial = { at: now, nodes, before, health: new Map(health.map((h) => [keyOf(h), h])), looks: 0 };
    return nodes;
  }

  /** Ends the trial, if the change was made by `since`, from when on `health` was measured. */
  judge(health: readonly Health[], since: number, now: number): Undoing | undefined {
    const { trial } = this;
    if (!trial || trial.at > since) return undefined;
    const undoing: Undoing = { nodes: new Set(), reasons: [] };
    let isClear = ++trial.looks > DRAINING.intervals;
    for (const after of health) {
      const [before, touched] = [trial.health.get(keyOf(after)), after.nodes.filter((node) => trial.nodes.has(node))];
      const harm = before && touched.length > 0 ? harmBetween(before, after, this.options.tolerance) : undefined;
      if (!before || harm === undefined) continue;
      isClear ||= !isDraining(before, after);
      undoing.reasons.push(harm);
      for (const node of touched) undoing.nodes.add(node);
    }
    if (undoing.nodes.size > 0 && !isClear) return undefined;
    this.trial = undefined;
    for (const node of trial.nodes) this.pause(node, undoing.nodes.has(node), now);
    this.limits = mixed(this.limits, trial.before, undoing.nodes);
    return undoing.nodes.size > 0 ? undoing : undefined;
  }

  private pause(node: string, wasUndone: boolean, now: number): void {
    const { interval, cooldown } = this.options;
    const length = Math.min(cooldown, 2 * (this.pauses.get(node)?.length ?? interval));
    if (wasUndone) this.pauses.set(node, { until: now + length, length });
    else this.pauses.delete(node);
  }
}

/** `usual`, but `special` on `nodes`. */
function mixed(
  usual: readonly LearnedLimits[],
  special: readonly LearnedLimits[],
  nodes: Set<string>,
): LearnedLimits[] {
  return [...usual.filter(({ node }) => !nodes.has(node)), ...special.filter(({ node }) => nodes.has(node))];
}
