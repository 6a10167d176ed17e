import { percent, plural } from "../../base/text.js";
import { formatDuration, HOUR } from "../../base/units.js";
import type { Comparison } from "../../simulation/replay/compare.js";
import type { Thresholds } from "../../simulation/replay/evictor.js";

/** The words and figures that the terminal and the page share. */

export const COLUMNS = ["Planner", "Overload", "Of node time", "Cut", "Imbalance", "Moves", "Returns"];
export const FRONTIER_COLUMNS = ["Evictor's thresholds", "Overload", "Cut", "Moves", "Returns"];

export const hoursText = (hours: number): string => `${hours.toFixed(1)} h`;
const cutText = (cut: number | null): string => (cut === null ? "-" : `${(100 * cut).toFixed(1)}%`);
const level = (share: number): string => `${Number((100 * Math.max(0, share)).toFixed(1))}%`;

export const thresholdsText = ({ low, high }: Thresholds): string => `above ${level(high)} to below ${level(low)}`;

export function rowsOf({ results }: Comparison): string[][] {
  return results.map(({ name, overloadHours, overloadShare, overloadCut, imbalance, moves, returns }, index) => [
    name,
    hoursText(overloadHours),
    `${(100 * overloadShare).toFixed(2)}%`,
    cutText(index === 0 ? null : overloadCut),
    imbalance.toFixed(3),
    String(moves),
    String(returns),
  ]);
}

export function frontierRowsOf({ evictorFrontier }: Comparison): string[][] {
  return evictorFrontier.map(({ thresholds, overloadHours, overloadCut, moves, returns }) => [
    thresholdsText(thresholds),
    hoursText(overloadHours),
    cutText(overloadCut),
    String(moves),
    String(returns),
  ]);
}

export function headline({ hours, nodes, replicas }: Comparison, source: string): string {
  return `${formatDuration(hours * HOUR)} of ${source}: ${plural(replicas, "replica")} on ${plural(nodes, "node")}.`;
}

export function legend({ hot }: Comparison): string {
  return `Overload is the time that nodes spent above ${percent(hot)} CPU or memory. Returns are moves back to a node within the hour. The planners obey every rule and cool-down, and the evictor only the pins.`;
}

/** What the names of the two peers stand for, and how much any contender was free to move. */
export function peerNotes({ results, replicas, pinnedReplicas, evenReplicas, polish }: Comparison): string[] {
  const { low, high } = results[1]!.thresholds!;
  return [
    pinnedReplicas > 0
      ? `The config pins ${pinnedReplicas} of ${plural(replicas, "replica")}, for the evictor too.`
      : "No replica is pinned. On a real swarm most are, so pin those with the config's services rules.",
    ...(evenReplicas > 0
      ? [
          `${evenReplicas} of the replicas belong to services with as many on every node, which the planners may not bunch up. For a trace, try other --nodes.`,
        ]
      : []),
    polish
      ? "Local search polished each planner's plans; --no-polish leaves it out."
      : "The planners ran without local search.",
    "spread: the first placement, left alone, as Swarm leaves it.",
    `evictor: moves replicas from nodes above ${level(high)} to nodes below ${level(low)}, which gave it the least overload in hindsight. The second table shows how much overload it leaves with fewer moves.`,
  ];
}

/** For each contender whose moves came from several methods, how many came from each. */
export function plannerNotes({ results }: Comparison): string[] {
  return results.flatMap(({ name, movesBy }) => {
    const counts = Object.entries(movesBy).sort(([, a], [, b]) => b - a);
    if (counts.every(([planner]) => planner === name)) return [];
    const parts = counts.map(([planner, moves]) => `${moves} by ${planner === "search" ? "local search" : planner}`);
    return `${name}: of its moves, ${parts.join(", ")}.`;
  });
}
