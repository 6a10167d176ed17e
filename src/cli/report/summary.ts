import { percent, plural } from "../../base/text.js";
import { formatDuration, HOUR } from "../../base/units.js";
import type { Comparison } from "../../simulation/replay/compare.js";

/** The words and figures that the terminal and the page share. */

export const COLUMNS = ["Planner", "Overload", "Of node time", "Cut", "Imbalance", "Moves", "Returns"];

export function rowsOf({ results }: Comparison): string[][] {
  return results.map(({ name, overloadHours, overloadShare, overloadCut, imbalance, moves, returns }, index) => [
    name,
    `${overloadHours.toFixed(1)} h`,
    `${(100 * overloadShare).toFixed(2)}%`,
    index === 0 || overloadCut === null ? "-" : `${(100 * overloadCut).toFixed(1)}%`,
    imbalance.toFixed(3),
    String(moves),
    String(returns),
  ]);
}

export function headline({ hours, nodes, replicas }: Comparison, source: string): string {
  return `${formatDuration(hours * HOUR)} of ${source}: ${plural(replicas, "replica")} on ${plural(nodes, "node")}.`;
}

export function legend({ hot }: Comparison): string {
  return `Overload is the time that nodes spent above ${percent(hot)} CPU or memory. Returns are moves back to a node within the hour. The planners obey the gate's rules, and the evictor none: a service with a replica on every node, for one, cannot move without bunching up.`;
}
