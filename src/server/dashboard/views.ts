import { hostname as ownHostname } from "node:os";
import { groupBy } from "../../base/collections.js";
import { SECOND } from "../../base/units.js";
import { formatLimit } from "../../cluster/limits.js";
import { whyClosed } from "../../cluster/eligibility.js";
import { STACK_LABEL } from "../../cluster/labels.js";
import { meanLoad, planningLoad } from "../../cluster/load-words.js";
import { pinsOf } from "../../cluster/pins.js";
import { Placement } from "../../cluster/placement.js";
import { DATA_WORDS, replicaName, verdictLine } from "../../cluster/plan-words.js";
import { crossingBytes, scoresOf } from "../../cluster/scores.js";
import type { Controller } from "../../control/controller.js";
import { describeFault, type Health } from "../../control/health.js";
import { limitRows } from "../../control/limits/overview.js";
import { recentDecision } from "../../control/limits/recent-decision.js";
import { readResets } from "../../control/limits/resets.js";
import { requestsOf } from "../../control/limits/requests.js";
import { loadOverTime } from "../../control/load/over-time.js";
import { alertsOf, type Observation } from "../../control/observing/observer.js";
import { readApplications } from "../../control/traces/applications.js";
import type { LimitsView, LoadView, Overview, PlanView } from "../../dashboard/api.js";
import { whyDataIsUnfit } from "../../policy/policy.js";
import { readHistory } from "../../store/history.js";

export type Source = Pick<Controller, "swarm" | "store" | "observer" | "settings"> & {
  health: Health;
  simulated?: boolean;
};

const RESPONSE_WINDOW = 300 * SECOND;

function planView({ store, settings, simulated }: Source, now: number): PlanView | undefined {
  const stored = store.plans.latest();
  if (!stored) return undefined;
  const { plan, status } = stored;
  const at = Date.parse(plan.createdAt);
  const hostnames = new Map(plan.nodes.map((node) => [node.id, node.hostname]));
  const isPending = status === "proposed" && plan.moves.length > 0 && now - at <= settings.plan.maxAge;
  return {
    id: plan.id,
    at,
    status,
    headline: verdictLine(plan),
    held: plan.moves.length > 0 ? plan.held : undefined,
    command: isPending ? `swarmopt apply ${simulated ? "NUMBER" : plan.id}` : undefined,
    nodes: plan.nodes,
    moves: plan.moves.map((move) => ({
      replica: replicaName(move),
      from: hostnames.get(move.from)!,
      to: hostnames.get(move.to)!,
      reason: move.reason,
    })),
    skipped: plan.skipped,
    unlocks: plan.unlocks,
    warnings: plan.warnings,
  };
}

/** An open move of this very process is at work, and needs no recovery. */
function ownMove({ ledger: { journal, holder } }: Observation): string | undefined {
  return holder?.pid === process.pid && holder.hostname === ownHostname() ? journal?.service : undefined;
}

export function overviewOf(source: Source, observation: Observation): Overview {
  const { snapshot, now } = observation;
  const { daemon } = source.settings;
  const placement = new Placement(snapshot);
  const tasksOn = groupBy(snapshot.tasks, (task) => task.node);
  const { imbalance, peak } = scoresOf(placement);
  const moving = ownMove(observation);
  const alerts = alertsOf(observation, moving !== undefined);
  return {
    at: now,
    mode: source.simulated ? `${daemon.mode}, on a simulated swarm` : daemon.mode,
    basis: `Load is ${planningLoad(snapshot.window!)}.`,
    alerts: source.health
      .faults()
      .map(describeFault)
      .concat(alerts, whyDataIsUnfit(snapshot) ?? []),
    moving,
    imbalance,
    peak,
    nodes: snapshot.nodes.map((node) => ({
      id: node.id,
      hostname: node.hostname,
      role: node.role,
      status: whyClosed(node)?.replace(`${node.hostname} is `, "") ?? DATA_WORDS[node.data],
      size: { cpu: node.cpu, memory: node.memory },
      used: { cpu: placement.utilisation(node, "cpu"), memory: placement.utilisation(node, "memory") },
      tasks: (tasksOn.get(node.id) ?? []).map((task) => ({
        name: replicaName(task),
        service: task.service,
        cpu: task.cpu,
        memory: task.memory,
      })),
    })),
    services: snapshot.services.map((service) => {
      const { [STACK_LABEL]: _stack, ...labels } = service.labels;
      return { name: service.name, labels, pin: pinsOf(service, placement.replicas(service.name))[0]?.reason };
    }),
    traffic: snapshot.traffic.map((edge) => ({
      ...edge,
      crossing: crossingBytes(placement, { ...edge, bytesPerSecond: 1 }),
    })),
    plan: planView(source, now),
  };
}

/** `hostnames` is by node id, in the order to show them. */
export function loadOf({ store, settings }: Source, hostnames: ReadonlyMap<string, string>, range: number): LoadView {
  const from = Date.now() - range;
  const { times, nodes, step } = loadOverTime({ store, settings }, hostnames, range);
  return {
    basis: meanLoad(step),
    times,
    nodes,
    moves: readHistory(store.database, { from }).moves.map(({ at, ok, message }) => ({ at, ok, message })),
  };
}

export async function limitsOf({ swarm, store, settings }: Source, { state, now }: Observation): Promise<LimitsView> {
  const requests = requestsOf(state, await readResets(swarm), settings);
  const decision = recentDecision({ store, settings }, now);
  const rows = limitRows({
    state,
    requests,
    nodes: store.nodeFacts(),
    decision,
    staleAfter: settings.load.staleAfter,
    now,
  });
  const traced = readApplications(
    { store, settings, services: state.services },
    { from: now - RESPONSE_WINDOW, to: now },
  );
  return {
    limits: rows.map(({ service, slot, node = "", limit, origin, wanted, actual, state: standing, reason }) => ({
      service: replicaName({ service, slot }),
      node,
      limit,
      origin,
      wanted: formatLimit(limit, wanted),
      actual: actual === undefined ? "" : formatLimit(limit, actual),
      state: standing,
      reason,
    })),
    notes: decision?.notes ?? [],
    responses: traced.applications.flatMap(({ name: application, apis }) =>
      apis.flatMap(({ service, requestsPerSecond: perSecond, response }) =>
        response?.count ? { application, service, perSecond, mean: response.mean, p95: response.p95 } : [],
      ),
    ),
    unmapped: traced.unmapped.map(({ name }) => name),
  };
}
