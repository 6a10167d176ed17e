import type { Relocation } from "../../cluster/placement.js";
import type { Draft, Solution } from "./draft.js";
import { TRACE } from "./layout.js";
import { DIMENSIONS } from "./problem.js";

/** A long plan is ranked anew after each such part of what remains, rather than after each move. */
const BATCH = 1 / 32;

/**
 * Puts a solution's moves in the order of execution: of those whose target has room for all that it still awaits, the
 * one that gains most. `OrderCheck` has made sure that there always is one. Leaves the draft with the moves made.
 */
export function sequence(draft: Draft, solution: Solution): Relocation[] {
  const { layout, problem } = draft;
  const { demand, turnCeiling, snapshot } = problem;
  draft.load(solution);
  const awaited = layout.arrived.slice();
  draft.load();
  draft.guide(1);

  const isReady = (task: number, node: number): boolean => {
    for (let cell = node * DIMENSIONS; cell < (node + 1) * DIMENSIONS; cell++)
      if (awaited[cell]! > TRACE && layout.use[cell]! + awaited[cell]! > turnCeiling[cell]!) return false;
    return layout.admits(task, node);
  };
  const waiting = new Map(Array.from(solution.tasks, (task, index) => [task, solution.nodes[index]!]));
  const moves: Relocation[] = [];
  while (waiting.size > 0) {
    const ready = [...waiting]
      .filter(([task, node]) => isReady(task, node))
      .map(([task, node]) => ({ task, node, change: draft.change(task, node) }))
      .sort((a, b) => a.change - b.change || a.task - b.task);
    if (ready.length === 0) throw new Error("A plan's moves wait for each other.");
    for (const { task, node } of ready.slice(0, Math.ceil(waiting.size * BATCH))) {
      draft.move(task, node);
      waiting.delete(task);
      for (let dimension = 0; dimension < DIMENSIONS; dimension++)
        awaited[node * DIMENSIONS + dimension]! -= demand[task * DIMENSIONS + dimension]!;
      moves.push({ task: problem.tasks[task]!.id, from: problem.tasks[task]!.node, to: snapshot.nodes[node]!.id });
    }
  }
  draft.load(solution);
  draft.guide(0);
  return moves;
}
