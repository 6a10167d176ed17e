import { groupBy } from "../base/collections.js";
import type { Snapshot } from "../cluster/snapshot.js";
import { type Brief, Draft } from "./model/draft.js";
import { Problem } from "./model/problem.js";
import { bestTarget, evacuate } from "./search/rebuild.js";

/** The moves that are priced for all services together. Past that, each replica tries an even sample of the nodes. */
const MOST_PRICINGS = 2e6;
const FEWEST_TARGETS = 32;

/** What the unsettled moves gain, if they make a plan that would be proposed. Joining a group counts as all. */
function gainSoFar(draft: Draft): number {
  return draft.moves > 0 && draft.paysItsWay && draft.isLegal() ? Math.min(1, draft.startCost - draft.cost) : 0;
}

/** Moves the replicas greedily, the most promising first. */
function gainByMoving(draft: Draft, replicas: readonly number[], sight: number): number {
  const ranked = replicas
    .map((task) => ({ task, node: bestTarget(draft, task, sight, task) }))
    .filter(({ node }) => node >= 0)
    .map((move) => ({ ...move, change: draft.change(move.task, move.node) }))
    .filter(({ change }) => change < 0)
    .sort((a, b) => a.change - b.change);
  let gain = 0;
  for (const { task, node: first } of ranked) {
    if (draft.moves >= draft.budget) break;
    const node = draft.moves === 0 ? first : bestTarget(draft, task, sight, task);
    if (node < 0 || draft.change(task, node) >= 0) continue;
    draft.move(task, node);
    gain = Math.max(gain, gainSoFar(draft));
  }
  draft.undo();
  return gain;
}

/** Under `pack` a pinned replica holds its node, and freeing it pays only once the node's other tasks leave too. */
function gainByEmptying(draft: Draft, replicas: readonly number[], isPinned: (task: number) => boolean): number {
  const { home, natives } = draft.problem;
  let gain = 0;
  for (const node of new Set(replicas.map((task) => home[task]!))) {
    const residents = draft.layout.residents[node]!;
    if (natives[node]!.some(isPinned) || draft.moves + residents.length > draft.budget) continue;
    if (!evacuate(draft, node)) break;
    gain = Math.max(gain, gainSoFar(draft));
  }
  draft.undo();
  return gain;
}

/** For each of the named pinned services, the share of the objective that could be removed if it alone were freed. */
export function unlockGains(snapshot: Snapshot, options: Brief, services: readonly string[]): Map<string, number> {
  if (services.length === 0) return new Map();
  const freed = new Set(services);
  const draft = new Draft(new Problem(snapshot, freed), options);
  const { tasks, movable } = draft.problem;
  const candidates = movable.filter((task) => freed.has(tasks[task]!.service));
  const replicasOf = groupBy(candidates, (task) => tasks[task]!.service);
  const sight = Math.max(FEWEST_TARGETS, MOST_PRICINGS / (2 * candidates.length));
  draft.guide(1);
  return new Map(
    services.map((name) => {
      const replicas = replicasOf.get(name) ?? [];
      const isPinned = (task: number): boolean => tasks[task]!.service !== name && freed.has(tasks[task]!.service);
      const byEmptying = options.goal.pack ? gainByEmptying(draft, replicas, isPinned) : 0;
      return [name, Math.max(byEmptying, gainByMoving(draft, replicas, sight))];
    }),
  );
}
