import type { Highs } from "highs";
import type { Draft, Solution } from "../model/draft.js";
import { NodesUsed } from "../model/terms/nodes-used.js";
import { Assignment } from "./assignment.js";
import { NodesToKeep } from "./nodes-to-keep.js";
import { packingOf } from "./packing.js";

/** With more pairs of a service and a kept node, the solver only bounds the problem. */
const MOST_CELLS = 4000;
/** Beyond this, even the bound would take the time of the search. */
export const MOST_NODES = 200;
/** One set of nodes may take this part of the time that is left. */
const SHARE_OF_A_TRY = 0.4;

/** No legal plan leaves fewer than `leastNodes` in use. `solution` uses fewer than the plan that was given. */
export type Packed = { leastNodes: number; solution?: Solution };

/**
 * Logic-based Benders decomposition: one small program proposes the fewest nodes that the totals allow, and another
 * tries to put the tasks on them. A set that is proven impossible is ruled out, which can raise the bound.
 */
export function packExactly(solver: Highs, draft: Draft, start: Solution, deadline: number): Packed {
  const packing = packingOf(draft.problem);
  const sets = new NodesToKeep(packing, draft);
  draft.load(start);
  const reached = new NodesUsed(draft.layout).measure();
  const soon = (): number => performance.now() + SHARE_OF_A_TRY * (deadline - performance.now());
  let [leastNodes, isProof] = [0, true];
  do {
    const { least, kept } = sets.next(solver, deadline);
    if (isProof) leastNodes = Math.max(leastNodes, Math.min(least, reached));
    if (!kept || kept.length >= reached || kept.length * packing.groups.length > MOST_CELLS) break;
    if (!new Assignment(packing, kept, "possible", draft.brief.maxMoves).isImpossible(solver, deadline)) {
      for (const strictness of ["fill", "shuffle"] as const)
        if (
          new Assignment(packing, kept, strictness, draft.budget).solveInto(draft, solver, soon()) &&
          draft.paysItsWay
        )
          return { leastNodes, solution: draft.save() };
      // This set may be possible after all, so what is ruled out from here on proves nothing.
      isProof = false;
    }
    sets.ruleOut(kept);
  } while (performance.now() < deadline);
  return { leastNodes };
}
