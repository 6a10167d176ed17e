import { groupBy } from "../../base/collections.js";
import { percent } from "../../base/text.js";
import type { Blocker } from "../../cluster/blocker.js";
import { sourceRefusals } from "../../cluster/gate.js";
import { moveMethod } from "../../cluster/pins.js";
import { isOpen, Placement } from "../../cluster/placement.js";
import type { Move } from "../../cluster/plan.js";
import { type Node, RESOURCES, type Snapshot, type Task } from "../../cluster/snapshot.js";
import { whyNotMoved } from "./left-alone.js";

/** Replicas that cannot be moved off, and why. */
export type Remainder = { service: string; replicas: number; reason: string; remedy?: string };
export type Evacuation = { moves: Move[]; remaining: Remainder[] };

export function withNodeLeaving(snapshot: Snapshot, nodeId: string): Snapshot {
  return { ...snapshot, nodes: snapshot.nodes.map((node) => (node.id === nodeId ? { ...node, leaving: true } : node)) };
}

function noRoom(refusals: Blocker[]): Blocker {
  const kinds = [...groupBy(refusals, (refusal) => refusal.code).values()].map(([first]) => first!.reason);
  return { code: "no-room", reason: `will not fit: ${kinds.join(", and ") || "no other node is open"}` };
}

/** Plans to empty a node: the heaviest task first, each to the allowed node that it leaves coolest. */
export function planEvacuation(live: Snapshot, nodeId: string): Evacuation {
  const snapshot = withNodeLeaving(live, nodeId);
  const [now, scratch] = [new Placement(snapshot), new Placement(snapshot)];
  const source = now.nodes.get(nodeId)!;
  const targets = snapshot.nodes.filter((node) => isOpen(node) && node !== source);
  const heatWith = (task: Task, node: Node): number =>
    Math.max(...RESOURCES.map((resource) => now.utilisation(node, resource) + task[resource] / node[resource]));
  const tasks = [...now.tasks.values()].filter((task) => task.node === nodeId);
  const size = (task: Task): number => task.cpu / source.cpu + task.memory / source.memory;

  const moves: Move[] = [];
  const stuck: (Blocker & { service: string })[] = [];
  for (const task of tasks.sort((a, b) => size(b) - size(a))) {
    const { service, slot } = task;
    const [pinned] = sourceRefusals(now, task);
    const options = pinned
      ? []
      : targets.map((node) => ({ node, refusal: [...whyNotMoved(now, scratch, task, node)][0] }));
    const allowed = options.flatMap(({ node, refusal }) => (refusal ? [] : node));
    const [target] = allowed.sort((a, b) => heatWith(task, a) - heatWith(task, b));
    if (!target) {
      stuck.push({ service, ...(pinned ?? noRoom(options.flatMap(({ refusal }) => refusal ?? []))) });
      continue;
    }
    const method = moveMethod(now.services.get(service)!, now.replicas(service));
    const reason = `leaves ${target.hostname} at ${percent(heatWith(task, target))}`;
    const move = { task: task.id, service, slot, from: nodeId, to: target.id, method, reason };
    moves.push(move);
    for (const placement of [now, scratch]) placement.play(move);
  }
  const remaining = [...groupBy(stuck, (entry) => entry.service)].map(([service, [first, ...twins]]) => {
    return {
      service,
      replicas: twins.length + 1,
      reason: first!.reason,
      remedy: first!.remedy,
    };
  });
  return { moves, remaining };
}
