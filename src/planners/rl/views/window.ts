import { groupBy } from "../../../base/collections.js";
import { type Load, type Resource, RESOURCES } from "../../../cluster/snapshot.js";
import type { Problem } from "../../model/problem.js";

/** A history of any length is read as this many equal parts. */
export const WINDOW_PARTS = 3;
export const WINDOW_CELLS = RESOURCES.length * WINDOW_PARTS;

function meanOfPart(history: readonly Load[], resource: Resource, part: number): number {
  const first = Math.floor((part * history.length) / WINDOW_PARTS);
  const end = Math.max(first + 1, Math.floor(((part + 1) * history.length) / WINDOW_PARTS));
  let total = 0;
  for (let index = first; index < end; index++) total += history[index]![resource];
  return total / (end - first);
}

/**
 * By task, resource and part of the window: how far the load was from the figure that the snapshot plans with. A task
 * with no history was steady. Twins share their mean, as they do their load.
 */
export function windowOffsets({ tasks, serviceOf, home, nodeCount }: Problem): Float64Array {
  const offsets = new Float64Array(tasks.length * WINDOW_CELLS);
  const recorded = [...tasks.keys()].filter((task) => tasks[task]!.history?.length);
  for (const twins of groupBy(recorded, (task) => serviceOf[task]! * nodeCount + home[task]!).values())
    for (let cell = 0; cell < WINDOW_CELLS; cell++) {
      const resource = RESOURCES[Math.floor(cell / WINDOW_PARTS)]!;
      let total = 0;
      for (const twin of twins)
        total += meanOfPart(tasks[twin]!.history!, resource, cell % WINDOW_PARTS) - tasks[twin]![resource];
      for (const twin of twins) offsets[twin * WINDOW_CELLS + cell] = total / twins.length;
    }
  return offsets;
}
