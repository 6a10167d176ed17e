import { type Load, RESOURCES } from "../../cluster/snapshot.js";
import { type Contender, type ReplayScore, replay, type Shift } from "./replay.js";
import type { Scenario } from "./scenario.js";

/** A node is underused below `low` in every resource, and overused above `high` in any. */
export type Thresholds = { low: number; high: number };

const highest = ({ cpu, memory }: Load): number => Math.max(cpu, memory);

/**
 * In the manner of the Kubernetes descheduler's LowNodeUtilization: it evicts from overused nodes, the fullest first,
 * until they are no longer so or the underused nodes have no room. It is favoured in four ways. It sees real usage,
 * evicts the largest replica that fits, has it land on the emptiest underused node, and obeys no cap or cool-down.
 * Like the planners, it leaves the `pinned` services where they are.
 */
export function evictor(
  { swarm: { nodes }, replicas }: Scenario,
  { low, high }: Thresholds,
  pinned: ReadonlySet<string> = new Set(),
): Contender {
  const movable = [...replicas.keys()].filter((replica) => !pinned.has(replicas[replica]!.service));
  return ({ step, at, loads: measured }) => {
    const loads = measured.map((load) => ({ ...load }));
    const fullestFirst = [...nodes.keys()].sort((a, b) => highest(loads[b]!) - highest(loads[a]!));
    const underused = fullestFirst.filter((node) => highest(loads[node]!) < low);
    const loadWith = (node: number, replica: number, sign: number): Load => ({
      cpu: loads[node]!.cpu + (sign * replicas[replica]!.cpu[step]!) / nodes[node]!.cpu,
      memory: loads[node]!.memory + (sign * replicas[replica]!.memory[step]!) / nodes[node]!.memory,
    });
    const shifts: Shift[] = [];
    for (const source of fullestFirst)
      for (const resource of RESOURCES) {
        if (loads[source]![resource] <= high || underused.length === 0) continue;
        const size = (replica: number): number => replicas[replica]![resource][step]!;
        const guests = movable.filter((replica) => at[replica] === source && size(replica) > 0);
        for (const replica of guests.sort((a, b) => size(b) - size(a))) {
          if (loads[source]![resource] <= high) break;
          const after = (node: number): number => highest(loadWith(node, replica, 1));
          const to = underused.reduce((a, b) => (after(b) < after(a) ? b : a));
          if (after(to) > high || shifts.some((shift) => shift.replica === replica)) continue;
          loads[to] = loadWith(to, replica, 1);
          loads[source] = loadWith(source, replica, -1);
          shifts.push({ replica, to });
        }
      }
    return shifts;
  };
}

/** How far `high` lies below the hot threshold, and `low` below `high`. */
const MARGINS = [0, 0.025, 0.05, 0.075, 0.1, 0.15, 0.2, 0.3];
const GAPS = [0, 0.05, 0.1, 0.2, 0.35];

export type Trial = { thresholds: Thresholds; outcome: ReplayScore };

/** The evictor under every pair of thresholds, best first in hindsight: least overload, then fewest moves. */
export async function evictorTrials(
  scenario: Scenario,
  hot: number,
  pinned: ReadonlySet<string>,
  onShare?: (done: number) => void,
): Promise<Trial[]> {
  const pairs = MARGINS.flatMap((margin) => GAPS.map((gap) => ({ low: hot - margin - gap, high: hot - margin })));
  const trials: Trial[] = [];
  for (const thresholds of pairs) {
    trials.push({ thresholds, outcome: await replay(scenario, evictor(scenario, thresholds, pinned), hot) });
    onShare?.(trials.length / pairs.length);
  }
  return trials.sort(({ outcome: a }, { outcome: b }) => a.overloadHours - b.overloadHours || a.moves - b.moves);
}

/** The trials that no other matches in both overload and moves, from the least overload to the fewest moves. */
export function frontierOf(bestFirst: readonly Trial[]): Trial[] {
  const frontier: Trial[] = [];
  for (const trial of bestFirst)
    if (trial.outcome.moves < (frontier.at(-1)?.outcome.moves ?? Infinity)) frontier.push(trial);
  return frontier;
}
