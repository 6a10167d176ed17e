import { nameList } from "../../base/text.js";
import type { Blocker, CurableBlocker } from "../../cluster/blocker.js";
import { sourceRefusals } from "../../cluster/gate.js";
import { keepsData } from "../../cluster/pins.js";
import { placementAfter } from "../../cluster/placement.js";
import type { Move } from "../../cluster/plan.js";
import type { Snapshot } from "../../cluster/snapshot.js";
import { withNodeLeaving } from "../../planners/explain/evacuation.js";
import { whyNotMoved } from "../../planners/explain/left-alone.js";

const isAboutRoom = ({ code }: Blocker): boolean => code === "reservation" || code === "overload" || code === "hot";
/** swarmopt heeds these in its own moves, but Swarm's drain does not. */
const isIgnoredBySwarm = ({ code }: Blocker): boolean =>
  ["steering", "apart", "bunching", "zones", "bystander"].includes(code);

/**
 * Refuses if only the lack of room keeps replicas on the node after `moves`. Swarm would then stop them, and either leave
 * them down or start them on a node that cannot bear them.
 */
export function roomBlocker(live: Snapshot, nodeId: string, moves: readonly Move[]): CurableBlocker | undefined {
  const snapshot = withNodeLeaving(live, nodeId);
  const [now, scratch] = [placementAfter(snapshot, moves), placementAfter(snapshot, moves)];
  const moved = new Set(moves.map(({ task }) => task));
  const homeless = new Map<string, Blocker>();
  for (const task of now.tasks.values()) {
    const service = now.services.get(task.service)!;
    if (task.node !== nodeId || moved.has(task.id) || service.mode !== "replicated" || keepsData(service)) continue;
    const canMove = sourceRefusals(now, task).length === 0;
    const options = snapshot.nodes.map((node) => {
      const refusals = [...whyNotMoved(now, scratch, task, node)].filter((each) => !isIgnoredBySwarm(each));
      // A replica that restarts anyway loses nothing by a node that is merely hot.
      return { node, refusals: refusals.filter(({ code }) => canMove || code !== "hot") };
    });
    const target = options.find(({ refusals }) => refusals.length === 0)?.node;
    const full = options.find(({ refusals }) => refusals.every(isAboutRoom));
    if (target) for (const placement of [now, scratch]) placement.play({ task: task.id, from: nodeId, to: target.id });
    else if (full) homeless.set(task.service, full.refusals[0]!);
  }
  const [example] = homeless.values();
  return (
    example && {
      code: "no-room",
      reason: `Without ${now.nodes.get(nodeId)!.hostname} there is no room for ${nameList([...homeless.keys()])}: ${example.reason}`,
      remedy: "add a node or scale something down, or add --allow-overload to leave those replicas to Swarm's drain",
    }
  );
}
