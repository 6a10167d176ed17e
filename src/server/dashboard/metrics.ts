import { Gauge, Registry } from "prom-client";
import { groupBy, sum } from "../../base/collections.js";
import { printable } from "../../base/text.js";
import { HOUR, SECOND } from "../../base/units.js";
import { VERSION } from "../../base/version.js";
import { isOpen, Placement } from "../../cluster/placement.js";
import { scoresOf } from "../../cluster/scores.js";
import { RESOURCES } from "../../cluster/snapshot.js";
import { PARTS } from "../../control/health.js";
import { needsRecovery } from "../../control/actions/move/leftovers.js";
import type { Observation } from "../../control/observing/observer.js";
import type { LimitsView } from "../../dashboard/api.js";
import type { Source } from "./source.js";

type Series = [labels: Record<string, string>, value: number][];
type Metric = [name: string, help: string, values: Series | number | boolean | undefined];

function swarmMetrics(observation: Observation): Metric[] {
  const { snapshot, state, ledger, paused, unsteady, safetyChecks, now } = observation;
  const placement = new Placement(snapshot);
  const scores = scoresOf(placement);
  const open = snapshot.nodes.filter(isOpen);
  const named = ({ id, hostname }: (typeof open)[number]): Record<string, string> => ({ node: hostname, node_id: id });
  const tasksOf = [...groupBy(snapshot.tasks, (task) => task.service)];
  const byService = (resource: "cpu" | "memory"): Series =>
    tasksOf.map(([service, tasks]) => [{ service }, sum(tasks.map((task) => task[resource]))]);
  const recent = ledger.moves.filter((move) => now - move.at < HOUR);
  const moves: Series = [
    [{ outcome: "landed" }, recent.filter((move) => move.ok).length],
    [{ outcome: "failed" }, recent.filter((move) => !move.ok && !move.aborted).length],
    [{ outcome: "aborted" }, recent.filter((move) => move.aborted).length],
  ];
  return [
    ["imbalance_ratio", "The standard deviation of the open nodes' utilisation.", scores.imbalance],
    ["cross_traffic_ratio", "The share of bytes between services that cross nodes.", scores.crossTraffic],
    ["load_percentile", "Planning takes this percentile of each task's load.", snapshot.window?.percentile],
    ["load_window_seconds", "The time that the percentile is taken over, at most.", snapshot.window?.seconds],
    [
      "node_utilisation_ratio",
      "An open node's load, as planning sees it: the sum of each task's percentile.",
      open.flatMap((node) =>
        RESOURCES.map((resource): Series[number] => [
          { ...named(node), resource },
          placement.utilisation(node, resource),
        ]),
      ),
    ],
    [
      "node_measured",
      "1 if an open node's data is fit to act on.",
      open.map((node) => [named(node), Number(node.data === "measured")]),
    ],
    ["service_cpu_cores", "A service's CPU, as planning sees it.", byService("cpu")],
    ["service_memory_bytes", "A service's memory, as planning sees it.", byService("memory")],
    ["recent_moves", "Moves by any actor in the last hour.", moves],
    ["move_open", "1 while a move is under way, or has been interrupted.", needsRecovery(state, ledger)],
    ["paused", "1 after swarmopt pause.", paused !== undefined],
    [
      "halted",
      "1 while failed moves, flapping nodes or the quorum stop unattended runs.",
      (unsteady ?? safetyChecks.alarm) !== undefined,
    ],
  ];
}

function limitMetrics({ limits, protections, responses }: LimitsView): Metric[] {
  return [
    [
      "limits_failed",
      "Limits that an agent could not put in force.",
      [...limits, ...protections].filter((row) => row.state === "failed").length,
    ],
    [
      "response_p95_seconds",
      "An entry service's 95th percentile, over five minutes.",
      responses.map(({ service, p95 }) => [{ service }, p95 / SECOND]),
    ],
  ];
}

function planMetrics({ store, health }: Source): Metric[] {
  let latest;
  try {
    latest = store.plans.latest("daemon");
  } catch (error) {
    health.failed("database", error);
    return [];
  }
  const pending = latest?.status === "proposed" ? latest.plan : undefined;
  return [
    [
      "last_plan_timestamp_seconds",
      "When the daemon last planned.",
      latest && Date.parse(latest.plan.createdAt) / SECOND,
    ],
    ["pending_moves", "Moves in the daemon's latest plan, if that was not carried out.", pending?.moves.length ?? 0],
    ["pending_gain_ratio", "The share of the objective that those moves would remove.", pending?.gain ?? 0],
  ];
}

function healthMetrics({ health }: Source): Metric[] {
  return [
    ["healthy", "1 while no part of the daemon's work fails.", health.faults().length === 0],
    [
      "failing",
      "1 while this part of the daemon's work fails.",
      PARTS.map((part) => [{ part }, Number(health.faultOf(part) !== undefined)]),
    ],
  ];
}

/** The text format has no escape for a control character. */
function asText(labels: Record<string, string>): Record<string, string> {
  return Object.fromEntries(Object.entries(labels).map(([name, value]) => [name, printable(value)]));
}

/** `seen` is absent while Docker is out of reach, and the scrape then says so instead of failing. */
export function renderMetrics(
  source: Source,
  seen?: { observation: Observation; limits: LimitsView },
): Promise<string> {
  const metrics: Metric[] = [
    [
      "build_info",
      "The release and mode of the daemon.",
      [[{ version: VERSION, mode: source.settings.daemon.mode }, 1]],
    ],
    ["swarm_up", "1 if the manager answered.", seen !== undefined],
    ...planMetrics(source),
    ...healthMetrics(source),
    ...(seen ? [...swarmMetrics(seen.observation), ...limitMetrics(seen.limits)] : []),
  ];
  const registry = new Registry();
  for (const [name, help, values] of metrics) {
    const series: Series = values === undefined ? [] : Array.isArray(values) ? values : [[{}, Number(values)]];
    if (series.length === 0) continue;
    const gauge = new Gauge({
      name: `swarmopt_${name}`,
      help,
      labelNames: Object.keys(series[0]![0]),
      registers: [registry],
    });
    for (const [labels, value] of series) gauge.set(asText(labels), value);
  }
  return registry.metrics();
}
