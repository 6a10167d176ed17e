import type { Random } from "../../base/random.js";
import { RESOURCES } from "../../cluster/snapshot.js";
import type { Draft, Solution } from "../model/draft.js";
import { DIMENSIONS, type Problem } from "../model/problem.js";
import { actionNumber, locationsOf } from "./paper.js";
import { WINDOW_CELLS, WINDOW_PARTS, windowOffsets } from "./views/window.js";
import { type Observation, PlacementLearner } from "./whole-placement.js";

/** Four containers on four nodes, five on three, or eight on two. */
const MOST_ACTIONS = 256;

export function isSmall({ openNodes, movable }: Problem): boolean {
  return movable.length > 0 && openNodes.length ** movable.length <= MOST_ACTIONS;
}

/** Makes the draft that placement of the movable tasks on the open nodes, if the rules allow it. */
function adopt(draft: Draft, locations: readonly number[]): boolean {
  const { movable, openNodes, home } = draft.problem;
  draft.load();
  for (const [container, task] of movable.entries()) {
    const node = openNodes[locations[container]!]!;
    if (node === home[task]) continue;
    if (!draft.layout.admits(task, node)) return false;
    draft.move(task, node);
  }
  return draft.settle();
}

/** Each open node's utilisation in each part of the window. */
function nodeMetrics({ layout, problem }: Draft, offsets: Float64Array): number[] {
  const byNode = new Float64Array(problem.nodeCount * WINDOW_CELLS);
  layout.at.forEach((node, task) => {
    for (let cell = 0; cell < WINDOW_CELLS; cell++)
      byNode[node * WINDOW_CELLS + cell]! += offsets[task * WINDOW_CELLS + cell]!;
  });
  return [...problem.openNodes].flatMap((node) =>
    Array.from({ length: WINDOW_CELLS }, (_, cell) => {
      const kind = Math.floor(cell / WINDOW_PARTS);
      const used = layout.use[node * DIMENSIONS + kind]! + byNode[node * WINDOW_CELLS + cell]!;
      return Math.min(1, used / problem.snapshot.nodes[node]![RESOURCES[kind]!]);
    }),
  );
}

/** The network's shape depends on the cluster, so it learns here and now, on the snapshot. */
export function planWholePlacement(draft: Draft, random: Random, deadline: number): Solution {
  const { movable, openNodes, home } = draft.problem;
  const [nodes, containers] = [openNodes.length, movable.length];
  const offsets = windowOffsets(draft.problem);
  const seen = new Map<number, Observation | undefined>();
  const place = (locations: number[]): Observation | undefined => {
    const action = actionNumber(locations, nodes);
    if (!seen.has(action))
      seen.set(
        action,
        adopt(draft, locations) ? { value: -draft.total, metrics: nodeMetrics(draft, offsets) } : undefined,
      );
    return seen.get(action);
  };
  const learner = new PlacementLearner({ nodes, containers, place }, random);
  learner.learn(deadline);
  const today = Array.from(movable, (task) => openNodes.indexOf(home[task]!));
  adopt(draft, locationsOf(learner.choose(actionNumber(today, nodes)), nodes, containers));
  return draft.save();
}
