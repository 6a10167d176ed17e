import { DAY } from "../../../base/units.js";
import type { Replacement } from "../../../cluster/pins.js";
import { type Override, TARGET_LABEL, type UpdateConfig } from "../../../cluster/specs.js";
import { newId } from "../ids.js";
import type { MoveJournal } from "./run.js";

/** The temporary specs that make Swarm's updater do what a move needs. docs/contributing/moving.md gives the reasoning. */

/** In nanoseconds. Long enough that a move whose process has died takes no second task before someone recovers it. */
const STANDSTILL = 90 * DAY * 1e6;

const avoid = (nodeIds: Iterable<string>): string[] => [...new Set(nodeIds)].map((id) => `node.id != ${id}`);

const NO_PLATFORM = [{ Architecture: "swarmopt", OS: "none" }];

/** Every field is set, so that none of the owner's, least of all a rollback on failure, acts during the move. */
function updateConfig(method: Replacement, parallelism: number): UpdateConfig {
  return {
    Parallelism: parallelism,
    Delay: STANDSTILL,
    FailureAction: "pause",
    Monitor: STANDSTILL,
    MaxFailureRatio: 0,
    Order: method === "overlap" ? "start-first" : "stop-first",
  };
}

export const trialTag = (moveId: string): string => `${moveId}-trial`;

/** Rules out no node, so Swarm replaces only the tasks that it finds outdated anyway, and by ones that never start. */
export function trial(moveId: string, undoByRollback: boolean): Override {
  const placement = { Platforms: NO_PLATFORM };
  return { move: moveId, tag: trialTag(moveId), placement, update: updateConfig("overlap", 0), undoByRollback };
}

/** Replaces one task on the source. The target wins as the only empty node left, or as the emptier side of its label. */
export function steering(
  { id, from, method }: Pick<MoveJournal, "id" | "from" | "method">,
  emptyNodes: string[],
  byLabel: boolean,
): Override {
  const Preferences = byLabel ? [{ Spread: { SpreadDescriptor: `node.labels.${TARGET_LABEL}` } }] : undefined;
  return {
    move: id,
    tag: id,
    placement: { Constraints: avoid([from, ...emptyNodes]), Preferences },
    update: updateConfig(method, 1),
  };
}

/**
 * Makes the updater drop replacements that have not taken over, and keep the tasks that they were to replace.
 *
 * Of two tasks in a slot it keeps the one that meets the constraints, so the replacements' nodes are ruled out. That
 * outdates the service's other replicas there too. But they are replaced start-first, by tasks for a platform that no
 * node has: those never start, and lose once the owner's spec is back. All slots go at once, as their order is random.
 * The tag is new each time, because a waiting task whose placement equals the service's would win its slot.
 */
export function withdrawal(moveId: string, nodeIds: string[]): Override {
  const placement = { Constraints: avoid(nodeIds), Platforms: NO_PLATFORM };
  return { move: moveId, tag: `${moveId}-undo-${newId()}`, placement, update: updateConfig("overlap", 0) };
}

/** Takes a replacement that does not start off its node, stop-first, and onto one where the service has run. */
export function homecoming(moveId: string, nodeIds: string[]): Override {
  const placement = { Constraints: avoid(nodeIds), Preferences: undefined };
  return { move: moveId, tag: `${moveId}-back`, placement, update: updateConfig("restart", 1) };
}
