import { groupBy } from "../base/collections.js";
import { UserError } from "../base/errors.js";
import { DAY, HOUR } from "../base/units.js";
import type { Node, Service, Snapshot } from "../cluster/snapshot.js";
import { Scheduler, type SchedulerFacts } from "../planners/explain/scheduler.js";
import { type Domain, failureDomains } from "../planners/explain/survival.js";
import type { PlanSettings } from "../planners/make-plan.js";
import { type Forecast, forecast, MOST_DAYS } from "./growth.js";
import { type LossReport, reportLoss } from "./losses.js";
import { type Headroom, headroomOf } from "./replicas.js";
import { type SpareNodes, spareNodes } from "./spare-nodes.js";

/** A node's use by the hour, oldest first. */
export type UseOverTime = readonly { at: number; memory?: number; disk?: { used: number; total: number } }[];

/** `used` and `total` are bytes, and absent when never measured. */
export type Growth = Forecast & {
  node: string;
  hostname: string;
  resource: "memory" | "disk";
  used?: number;
  total?: number;
};

export type Evidence = {
  snapshot: Snapshot;
  facts?: SchedulerFacts;
  /** By node id. A snapshot file has none. */
  history?: ReadonlyMap<string, UseOverTime>;
  now: number;
};

/** A question about one service, or about the loss of certain nodes, leaves out the other parts. */
export type Question = { service?: Service; without?: Domain };

export type CapacityReport = {
  version: 1;
  window?: Snapshot["window"];
  losses: LossReport[];
  spare?: SpareNodes;
  replicas?: Headroom[];
  growth?: Growth[];
  /** Services that may have an anonymous volume which nothing has seen. */
  uninspected: string[];
};

/** The work grows with nodes times tasks: this is 500 nodes with 10,000. */
const MOST_NODES_TIMES_TASKS = 5_000_000;

export function refuseIfTooLarge({ nodes, tasks }: Snapshot): void {
  if (nodes.length * tasks.length > MOST_NODES_TIMES_TASKS)
    throw new UserError(
      `${nodes.length} nodes with ${tasks.length} tasks are too many to try the loss of each. Name one with --without NODE.`,
    );
}

/** The history that growth is judged by. */
export function growthRange(now: number): { from: number; to: number; step: number } {
  return { from: now - MOST_DAYS * DAY, to: now, step: HOUR };
}

function growthOf(node: Node, { history, now }: Evidence): Growth[] {
  const hours = history?.get(node.id) ?? [];
  const series = {
    memory: hours.flatMap(({ at, memory }) => (memory === undefined ? [] : { at, used: memory, total: node.memory })),
    disk: hours.flatMap(({ at, disk }) => (disk ? { at, ...disk } : [])),
  };
  return (["memory", "disk"] as const).map((resource) => {
    const { used, total } = series[resource].at(-1) ?? {};
    const found: Forecast = history
      ? forecast(series[resource], total ?? 0, now)
      : { trend: "unknown", days: 0, reason: "a snapshot holds no history" };
    return { node: node.id, hostname: node.hostname, resource, used, total, ...found };
  });
}

/** The report without the search for spare nodes, which can take the planners' whole time limit. */
export function outlookOf(evidence: Evidence, { service, without }: Question): CapacityReport {
  const { snapshot, facts } = evidence;
  const scheduler = new Scheduler(snapshot, facts);
  const tasksOf = groupBy(snapshot.tasks, (task) => task.service);
  const services = service ? [service] : snapshot.services;
  const isWhole = !service && !without;
  const holdsIt = ({ members }: Domain): boolean =>
    !service || members.some(({ id }) => scheduler.placement.count(service.name, id) > 0);
  const domains = without ? [without] : failureDomains(snapshot).filter(holdsIt);
  const replicated = services.filter(({ mode }) => mode === "replicated");
  return {
    version: 1,
    window: snapshot.window,
    losses: domains.map((domain) => reportLoss(scheduler, domain)),
    replicas: without ? undefined : replicated.map((each) => headroomOf(scheduler, each, tasksOf.get(each.name) ?? [])),
    growth: isWhole
      ? snapshot.nodes.filter(({ state }) => state !== "down").flatMap((node) => growthOf(node, evidence))
      : undefined,
    uninspected: replicated.filter(({ name, inspected }) => !inspected && tasksOf.has(name)).map(({ name }) => name),
  };
}

export function spareOf({ snapshot, facts }: Evidence, settings: PlanSettings): Promise<SpareNodes> {
  return spareNodes(new Scheduler(snapshot, facts), settings);
}

export async function capacityOf(
  evidence: Evidence,
  question: Question,
  settings: PlanSettings,
): Promise<CapacityReport> {
  const isWhole = !question.service && !question.without;
  return { ...outlookOf(evidence, question), spare: isWhole ? await spareOf(evidence, settings) : undefined };
}
