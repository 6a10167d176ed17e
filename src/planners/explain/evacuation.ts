import { groupBy } from "../../base/collections.js";
import { percent } from "../../base/text.js";
import type { Blocker } from "../../cluster/blocker.js";
import { sourceRefusals } from "../../cluster/gate.js";
import { moveMethod } from "../../cluster/pins.js";
import { isOpen, Placement } from "../../cluster/placement.js";
import type { Move } from "../../cluster/plan.js";
import { type Node, RESOURCES, type Snapshot, type Task } from "../../cluster/snapshot.js";
import type { PlanOptions } from "../planner.js";
import { proposeNow } from "../propose-now.js";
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

type Search = Pick<PlanOptions, "planner" | "seed" | "timeLimit" | "iterations" | "polish" | "modelDir">;

/** One node's tasks make a small search. */
const ITERATIONS = 5;

/**
 * Plans to empty a node, and to leave the others as even as they can be. The planners' model of the rules is a little
 * stricter than the gate, so the gate is asked about each task that they leave, and gives the reason if it must stay.
 */
export function planEvacuation(live: Snapshot, nodeId: string, search: Search): Evacuation {
  const snapshot = withNodeLeaving(live, nodeId);
  const { iterations = ITERATIONS } = search;
  const brief = { goal: { balance: 1 }, maxMoves: snapshot.tasks.length, minGain: 0 };
  const planned = proposeNow(snapshot, { ...search, ...brief, iterations }).moves;
  const [now, scratch] = [new Placement(snapshot), new Placement(snapshot)];
  const source = now.nodes.get(nodeId)!;
  const targets = snapshot.nodes.filter((node) => isOpen(node) && node !== source);
  const heatWith = (task: Task, node: Node): number =>
    Math.max(...RESOURCES.map((resource) => now.utilisation(node, resource) + task[resource] / node[resource]));
  const moves: Move[] = [];
  const play = (task: Task, target: Node): void => {
    const { service, slot } = task;
    const method = moveMethod(now.services.get(service)!, now.replicas(service));
    const reason = `leaves ${target.hostname} at ${percent(heatWith(task, target))}`;
    const move = { task: task.id, service, slot, from: nodeId, to: target.id, method, reason };
    moves.push(move);
    for (const placement of [now, scratch]) placement.play(move);
  };
  const left = [...now.tasks.values()].filter(
    ({ id, node }) => node === nodeId && !planned.some(({ task }) => task === id),
  );
  for (const { task, to } of planned) play(now.tasks.get(task)!, now.nodes.get(to)!);

  const stuck: (Blocker & { service: string })[] = [];
  for (const task of left) {
    const [pinned] = sourceRefusals(now, task);
    const options = pinned
      ? []
      : targets.map((node) => ({ node, refusal: [...whyNotMoved(now, scratch, task, node)][0] }));
    const target = options.find(({ refusal }) => !refusal)?.node;
    if (target) play(task, target);
    else stuck.push({ service: task.service, ...(pinned ?? noRoom(options.flatMap(({ refusal }) => refusal ?? []))) });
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
