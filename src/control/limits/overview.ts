import { groupBy, indexBy } from "../../base/collections.js";
import { formatDuration } from "../../base/units.js";
import { entriesOf, LIMIT_KINDS, type LimitKind, type LimitValue } from "../../cluster/limits.js";
import { isServing, type LiveTask, type SwarmState } from "../../cluster/swarm.js";
import type { LimitStatus } from "../../protocol/limits.js";
import type { LimitDecision } from "../../store/limits.js";
import type { NodeFacts } from "../../store/samples.js";
import type { ServiceRequest, Requests } from "./requests.js";

/** One limit of one task, wanted against actual. */
export type LimitRow = {
  service: string;
  /** Absent when the service has no running task. */
  task?: string;
  slot?: number;
  /** The hostname. */
  node?: string;
  limit: LimitKind;
  origin: LimitStatus["origin"];
  wanted: LimitValue;
  actual?: LimitValue;
  state: "in force" | "pending" | "failed" | "unknown" | "off";
  reason: string;
};

/** What a node's enforcer last said, and when. An `unattended` node has none, and was looked at instead. */
export type NodeWord = Pick<NodeFacts, "limits" | "reportedAt"> & { unattended?: boolean };

const NO_ENFORCER = "no daemon or agent reports from this node";
export const NODE_OPTED_OUT = "the node is opted out by swarmopt.enable";

export type Evidence = {
  state: SwarmState;
  requests: Requests;
  nodes: ReadonlyMap<string, NodeWord>;
  /** Absent when there is none, or none recent. */
  decision: LimitDecision | undefined;
  staleAfter: number;
  now: number;
};

type Verdict = Pick<LimitRow, "actual" | "state" | "reason">;
type Aim = Pick<LimitRow, "origin" | "wanted"> & { why: string };

function aimOf(kind: LimitKind, request: ServiceRequest | undefined): Aim | undefined {
  const fixed = request?.fixed[kind];
  if (fixed === undefined) return undefined;
  const capped = kind === "memory" && fixed === request?.service.limits.memory;
  return { origin: "fixed", wanted: fixed, why: capped ? "the most that the service's spec allows" : "" };
}

/** Why nothing is known of a node. */
export function silenceOf(word: NodeWord | undefined, { now, staleAfter }: Evidence): string | undefined {
  if (!word || word.unattended) return NO_ENFORCER;
  const age = now - word.reportedAt;
  return age > staleAfter ? `this node last reported ${formatDuration(age)} ago` : undefined;
}

function verdictOn(aim: Aim, status: LimitStatus | undefined): Verdict {
  if (status?.wanted !== aim.wanted || status.origin !== aim.origin)
    return { actual: status?.actual, state: "pending", reason: "the node has not confirmed it yet" };
  if (!status.inForce) return { actual: status.actual, state: "failed", reason: status.note ?? "" };
  return { actual: status.actual, state: "in force", reason: [aim.why, status.note].filter(Boolean).join("; ") };
}

/** A limit that the node has, and that this manager does not want. */
function leftover(
  { origin, wanted, actual, inForce, note }: LimitStatus,
  foreign: boolean,
): Verdict & Omit<Aim, "why"> {
  if (!inForce) return { origin, wanted, actual, state: "failed", reason: note ?? "" };
  if (foreign) return { origin, wanted, actual, state: "in force", reason: "set by the daemon of another manager" };
  return { origin, wanted, actual, state: "pending", reason: "no longer wanted, and about to be lifted" };
}

type Placed = {
  task: LiveTask;
  service: string;
  request?: ServiceRequest;
  statuses: LimitStatus[];
};

function rowsOfTask({ task, service, request, statuses }: Placed, evidence: Evidence): LimitRow[] {
  const { state, requests, nodes } = evidence;
  const nodeId = task.nodeId ?? "";
  const word = nodes.get(nodeId);
  const held = request?.held ?? (requests.closedNodes.has(nodeId) ? NODE_OPTED_OUT : undefined);
  const node = state.nodes.find(({ id }) => id === nodeId)?.hostname;
  const foreign = word?.limits?.manager !== state.localNodeId;
  const rows = LIMIT_KINDS.flatMap((limit): LimitRow[] => {
    const place = { service, task: task.id, slot: task.slot, node, limit };
    const status = statuses.find(({ kind }) => kind === limit);
    const aim = aimOf(limit, request);
    if (!aim || held !== undefined) {
      if (status) return [{ ...place, ...leftover(status, foreign) }];
      if (!aim) return [];
    }
    const row = { ...place, origin: aim.origin, wanted: aim.wanted };
    if (held !== undefined) return [{ ...row, state: "off", reason: held }];
    return [{ ...row, ...verdictOn(aim, status) }];
  });
  const silence = silenceOf(word, evidence);
  const doubtful = word?.unattended ? ["pending"] : ["pending", "in force", "failed"];
  return rows.map((row) =>
    silence && doubtful.includes(row.state) ? { ...row, state: "unknown", reason: silence } : row,
  );
}

/** Every fixed limit that is wanted or in force, by service and slot. */
export function limitRows(evidence: Evidence): LimitRow[] {
  const { state, requests, nodes } = evidence;
  const requestOf = indexBy(requests.requests, ({ service }) => service.id);
  const reported = [...nodes.values()].flatMap(({ limits }) => limits?.statuses ?? []);
  const statusesOf = groupBy(reported, ({ taskId }) => taskId);
  const tasksOf = groupBy(state.tasks.filter(isServing), ({ serviceId }) => serviceId);
  const services = state.services.toSorted((a, b) => (a.name < b.name ? -1 : 1));
  return services.flatMap(({ id, name: service }): LimitRow[] => {
    const [request, tasks] = [requestOf.get(id), tasksOf.get(id)];
    const unplaced = { service, origin: "fixed", state: "off", reason: request?.held ?? "no task is running" } as const;
    if (!tasks) return entriesOf(request?.fixed ?? {}).map(([limit, wanted]) => ({ ...unplaced, limit, wanted }));
    return tasks
      .sort((a, b) => (a.slot ?? 0) - (b.slot ?? 0))
      .flatMap((task) => {
        const statuses = statusesOf.get(task.id) ?? [];
        return request || statuses.length > 0 ? rowsOfTask({ task, service, request, statuses }, evidence) : [];
      });
  });
}
