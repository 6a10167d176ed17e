import { groupBy } from "../../base/collections.js";
import type { Draft } from "../model/draft.js";
import { undoMoves } from "./rebuild.js";

/** Moves that may only be worth dropping together: all that leave a node, all of a service, all between two nodes. */
function bundles({ layout: { at, moved }, problem: { home, serviceOf, nodeCount } }: Draft): number[][] {
  const keys = [
    (task: number) => home[task]!,
    (task: number) => serviceOf[task]!,
    (task: number) => Math.min(home[task]!, at[task]!) * nodeCount + Math.max(home[task]!, at[task]!),
  ];
  const groups = keys.flatMap((key) => [...groupBy(moved, key).values()].filter((group) => group.length > 1));
  return [...moved.map((task) => [task]), ...groups];
}

/** What each move of a bundle buys, or Infinity when the plan cannot do without it. Leaves the bundle undone. */
function undoAndValue(draft: Draft, bundle: readonly number[]): number {
  const { cost, moves } = draft;
  undoMoves(draft, bundle);
  return draft.moves < moves && draft.isLegal() ? (draft.cost - cost) / (moves - draft.moves) : Infinity;
}

/** Drops the least valuable moves for as long as they buy next to nothing, or the plan misses the least gain. */
function dropCheapest(draft: Draft): boolean {
  const valued = bundles(draft).map((bundle) => {
    const value = undoAndValue(draft, bundle);
    draft.undo();
    return { bundle, value };
  });
  const droppable = valued.filter(({ value }) => value < Infinity).sort((a, b) => a.value - b.value);
  // Values go stale as moves are dropped, so one pass takes only the cheapest part.
  const bar = droppable[Math.floor(droppable.length / 16)]?.value ?? 0;
  const before = draft.moves;
  for (const { bundle, value } of droppable) {
    const most = draft.paysItsWay ? draft.price : Math.max(draft.price, bar + 1e-12);
    if (value >= most) break;
    if (undoAndValue(draft, bundle) < most) draft.settle();
    else draft.undo();
  }
  return draft.moves < before;
}

/** Cuts the draft down to a plan that is worth its moves, which may be the empty one. */
export function trim(draft: Draft): void {
  while (dropCheapest(draft));
  if (!draft.paysItsWay || draft.total >= draft.startCost) draft.load();
}
