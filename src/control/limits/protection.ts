import { groupBy, indexBy } from "../../base/collections.js";
import { formatLimit } from "../../cluster/limits.js";
import { isServing } from "../../cluster/swarm.js";
import type { HoldStatus } from "../../protocol/limits.js";
import type { ServiceTarget } from "../../store/limits.js";
import { type Evidence, NODE_OPTED_OUT, silenceOf } from "./overview.js";

/** One protected service. `target` is the share of its active time that it may spend waiting. */
export type TargetRow = Pick<ServiceTarget, "service"> &
  Partial<Pick<ServiceTarget, "target" | "source">> & {
    state: "in force" | "pending" | "failed" | "unknown" | "off" | "recommended";
    reason: string;
  };

/** What a node's fast loop has set on one task. Where `victim` is its own service, it is favoured and not held back. */
export type HoldRow = Omit<HoldStatus, "taskId"> & { task: string; slot?: number; node: string; how: string };

type Standing = Pick<TargetRow, "state" | "reason">;
const WORST_FIRST: TargetRow["state"][] = ["failed", "unknown", "pending", "in force", "off"];

function standingOn(nodeId: string, evidence: Evidence): Standing {
  if (evidence.requests.closedNodes.has(nodeId)) return { state: "off", reason: NODE_OPTED_OUT };
  const word = evidence.nodes.get(nodeId);
  const [silence, loop] = [silenceOf(word, evidence), word?.limits?.loop];
  if (silence !== undefined) return { state: "unknown", reason: silence };
  if (!loop) return { state: "pending", reason: "not confirmed yet; an agent of 0.2.0 or before never confirms it" };
  return loop.fault === undefined ? { state: "in force", reason: "" } : { state: "failed", reason: loop.fault };
}

/** Every service that has `limits=auto`, or is called by one that has, by name. */
export function targetRows(evidence: Evidence): TargetRow[] {
  const { state, requests, decision } = evidence;
  const decided = indexBy(decision?.targets ?? [], ({ service }) => service);
  const asked = indexBy(requests.requests, ({ service }) => service.name);
  const tasksOf = groupBy(state.tasks.filter(isServing), ({ serviceId }) => serviceId);
  const hostnames = new Map(state.nodes.map(({ id, hostname }) => [id, hostname]));
  const hasDaemon = silenceOf(evidence.nodes.get(state.localNodeId), evidence) === undefined;

  const standingOf = (serviceId: string): Standing => {
    const hosts = new Set(tasksOf.get(serviceId)?.flatMap(({ nodeId }) => nodeId ?? []));
    const standings = [...hosts].map((id) => ({ ...standingOn(id, evidence), node: hostnames.get(id) ?? id }));
    const [worst] = standings.sort((a, b) => WORST_FIRST.indexOf(a.state) - WORST_FIRST.indexOf(b.state));
    if (!worst) return { state: "off", reason: "no task is running" };
    return { state: worst.state, reason: worst.reason && `${worst.node}: ${worst.reason}` };
  };

  const services = state.services.toSorted((a, b) => (a.name < b.name ? -1 : 1));
  return services.flatMap(({ id, name: service }): TargetRow[] => {
    const [request, found] = [asked.get(service), decided.get(service)];
    if (!request?.auto && found?.calledBy === undefined) return [];
    if (request?.held !== undefined) return [{ service, state: "off", reason: request.held }];
    if (decision?.paused) return [{ service, state: "off", reason: "swarmopt is paused" }];
    if (!found && hasDaemon) return [{ service, state: "pending", reason: "the daemon has yet to set its target" }];
    if (!found) return [{ service, state: "unknown", reason: "no daemon on this manager has set its target" }];
    const { target, source, calledBy } = found;
    const standing: Standing = decision!.enforced ? standingOf(id) : { state: "recommended", reason: "" };
    const reason = [calledBy && `${calledBy} calls it`, standing.reason].filter(Boolean).join("; ");
    return [{ service, target, source, state: standing.state, reason }];
  });
}

function describeHold({ idle, cpuWeight, cpuset, readBps, writeBps, readIops, writeIops }: HoldStatus): string {
  const [bytes, operations] = [writeBps ?? readBps, writeIops ?? readIops];
  return [
    idle && "only idle CPU",
    cpuWeight !== undefined && `cpu-weight ${cpuWeight}`,
    cpuset !== undefined && `cpuset ${cpuset}`,
    bytes !== undefined && `disk ${formatLimit("writeBps", bytes)}`,
    operations !== undefined && `${Math.round(operations)} operations/s`,
  ]
    .filter(Boolean)
    .join(", ");
}

export const isHeldBack = ({ service, victim }: Pick<HoldRow, "service" | "victim">): boolean => service !== victim;

/** What the nodes that still report have set, those held back first. */
export function holdRows(evidence: Evidence): HoldRow[] {
  const { state, nodes } = evidence;
  const slots = new Map(state.tasks.map(({ id, slot }) => [id, slot]));
  const rows = state.nodes.flatMap(({ id, hostname: node }) => {
    const word = nodes.get(id);
    const holds = silenceOf(word, evidence) === undefined ? (word?.limits?.loop?.holds ?? []) : [];
    return holds.map((hold): HoldRow => {
      const { taskId: task, ...set } = hold;
      return { ...set, task, slot: slots.get(task), node, how: describeHold(hold) };
    });
  });
  return rows.sort(
    (a, b) =>
      Number(isHeldBack(b)) - Number(isHeldBack(a)) ||
      a.service.localeCompare(b.service) ||
      (a.slot ?? 0) - (b.slot ?? 0),
  );
}
