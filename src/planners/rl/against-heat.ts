import type { Draft, Solution } from "../model/draft.js";

/**
 * Against heat, the objective is itself the value that Q-learning has learned for the swarm after an action. So Q of a
 * move is that value and the move's cost, Q of waiting is the value as it stands, and the agent takes the least.
 */
export function planAgainstHeat(draft: Draft, deadline: number): Solution {
  const { layout, problem } = draft;
  const waiting = new Set(draft.candidates);
  while (draft.moves < draft.budget && performance.now() < deadline) {
    let best = { task: -1, node: -1, change: 0 };
    for (const task of waiting)
      for (const node of problem.allowed[problem.serviceOf[task]!]!.targets) {
        const change = layout.fits(task, node) ? draft.change(task, node) : 0;
        if (change < best.change) best = { task, node, change };
      }
    if (!waiting.delete(best.task)) break;
    draft.attempt(best.task, best.node);
  }
  return draft.save();
}
