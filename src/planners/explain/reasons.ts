import { sum } from "../../base/collections.js";
import { percent } from "../../base/text.js";
import { formatBytes } from "../../base/units.js";
import { RESOURCE_NAMES } from "../../cluster/gate.js";
import { groupsOf, performanceWeight, priceOf } from "../../cluster/labels.js";
import { moveMethod } from "../../cluster/pins.js";
import { Placement, type Relocation } from "../../cluster/placement.js";
import type { Move } from "../../cluster/plan.js";
import { distance, type Goal, type GoalMix, goalsIn } from "../../cluster/scores.js";
import { type Node, RESOURCES, type Snapshot, type Task } from "../../cluster/snapshot.js";

/** A move as its turn comes, and the placement once the whole plan has run. */
type Turn = { now: Placement; end: Placement; task: Task; from: Node; to: Node };
/** What the move does for one goal, if anything. */
type Reason = (turn: Turn) => string | undefined;

const relieves: Reason = ({ now, task, from, to }) => {
  const benefits = RESOURCES.map((resource) => ({
    resource,
    worth:
      (now.utilisation(from, resource) / from[resource] - now.utilisation(to, resource) / to[resource]) *
      task[resource],
    downhill: now.utilisation(from, resource) > now.utilisation(to, resource),
  }));
  const best = benefits.filter(({ downhill }) => downhill).sort((a, b) => b.worth - a.worth)[0];
  if (!best) return undefined;
  const { resource } = best;
  const change = (node: Node, sign: number): string => {
    const before = now.utilisation(node, resource);
    return `${percent(before)} → ${percent(Math.max(0, before + (sign * task[resource]) / node[resource]))}`;
  };
  return `${from.hostname} ${RESOURCE_NAMES[resource]} ${change(from, -1)}, ${to.hostname} ${change(to, 1)}`;
};

const savesTraffic: Reason = ({ end, task, from, to }) => {
  const savings = end.snapshot.traffic.flatMap((edge) => {
    if (edge.from !== task.service && edge.to !== task.service) return [];
    const peer = edge.from === task.service ? edge.to : edge.from;
    const nearer = [...end.hosts(peer)].map(([id, count]) => {
      const host = end.nodes.get(id)!;
      return count * (distance(from, host) - distance(to, host));
    });
    return {
      peer,
      bytes: (edge.bytesPerSecond * sum(nearer)) / (end.replicas(peer) * end.replicas(task.service) || 1),
    };
  });
  const best = savings.sort((a, b) => b.bytes - a.bytes)[0];
  if (!best || best.bytes <= 0) return undefined;
  return `joins ${best.peer}${best.bytes < 1 ? "" : `: ${formatBytes(best.bytes)}/s less between nodes`}`;
};

const empties: Reason = ({ end, from }) => {
  const stays = [...end.guests(from.id).keys()].some((name) => !end.services.get(name)!.mode.startsWith("global"));
  return stays ? undefined : `helps to empty ${from.hostname}`;
};

const failsLess: Reason = ({ from, to }) => {
  const rate = (node: Node): string => `${Number((node.failureRate * 100).toPrecision(2))}%`;
  return to.failureRate < from.failureRate ? `failure rate ${rate(from)} → ${rate(to)}` : undefined;
};

const suitsBetter: Reason = ({ now, task, from, to }) => {
  if (priceOf(to) < priceOf(from) && performanceWeight(now.services.get(task.service)!) < 1)
    return `price ${priceOf(from)} → ${priceOf(to)}`;
  return `a better share of speed for the price on ${to.hostname}`;
};

const joinsGroup: Reason = ({ end, task, to }) => {
  const mates = [...end.guests(to.id).keys()].filter((name) => name !== task.service);
  const group = groupsOf(end.services.get(task.service)!, "together").find((wanted) =>
    mates.some((name) => groupsOf(end.services.get(name)!, "together").includes(wanted)),
  );
  return group && `joins its together group ${group}`;
};

const REASONS: Record<Goal, Reason> = {
  balance: relieves,
  traffic: savesTraffic,
  pack: empties,
  reliability: failsLess,
  cost: suitsBetter,
};

/** Gives each move the first reason that holds for it, trying the weightiest goal first. */
export function explainMoves(snapshot: Snapshot, moves: readonly Relocation[], mix: GoalMix, end: Placement): Move[] {
  const now = new Placement(snapshot);
  const goals = goalsIn(mix).sort((a, b) => mix[b]! - mix[a]!);
  const reasons = [joinsGroup, ...goals.map((goal) => REASONS[goal])];
  const targets = new Set(moves.map((move) => move.to));
  return moves.map((move) => {
    const task = now.tasks.get(move.task)!;
    const turn = { now, end, task, from: now.nodes.get(move.from)!, to: now.nodes.get(move.to)! };
    const reason =
      reasons.reduce<string | undefined>((found, next) => found ?? next(turn), undefined) ??
      (targets.has(move.from) ? `makes room on ${turn.from.hostname}` : "lets another move stay within the rules");
    const method = moveMethod(now.services.get(task.service)!, now.replicas(task.service));
    now.play(move);
    return { task: task.id, service: task.service, slot: task.slot, from: move.from, to: move.to, method, reason };
  });
}
