import { groupBy } from "../../base/collections.js";
import { eligibleNodes, fairShare } from "../../cluster/eligibility.js";
import { DIMENSIONS, type Problem } from "../model/problem.js";
import { anchoredNodes } from "../model/terms/nodes-used.js";

/** The movable replicas of one service. Tables are by node. */
export type Group = {
  service: number;
  tasks: number[];
  tasksOn: Map<number, number[]>;
  /** Replicas of the service that cannot move. */
  fixed: Int32Array;
  /** The most of `tasks` that the gate lets a node end with. The search's own model may allow fewer. */
  most: Int32Array;
  /** By dimension: the least and the most that one of `tasks` takes. */
  lightest: number[];
  heaviest: number[];
};

/** A problem as the solver sees it under `pack`. */
export type Packing = {
  problem: Problem;
  groups: Group[];
  anchored: Uint8Array;
  /** By node and dimension: what is left for movable tasks. */
  room: Float64Array;
};

export const EACH_DIMENSION = [...Array(DIMENSIONS).keys()];

function groupOf(problem: Problem, service: number, tasks: number[]): Group {
  const { snapshot, nodeCount, home, demand, allowed, firstTask, isMovable } = problem;
  const spec = snapshot.services[service]!;
  const tasksOn = groupBy(tasks, (task) => home[task]!);
  const fixed = new Int32Array(nodeCount);
  for (let task = firstTask[service]!; task < firstTask[service + 1]!; task++)
    if (!isMovable[task]) fixed[home[task]!]!++;
  const eligible = new Set(eligibleNodes(snapshot.nodes, spec));
  const share = fairShare([...eligible], problem.replicas(service));
  const onePerNode = spec.hostPorts.some(({ port }) => port !== 0);
  const most = Int32Array.from(snapshot.nodes, (node, index) => {
    // Another task may give its generic resources up.
    const isTarget = spec.genericResources ? eligible.has(node) : allowed[service]!.limit[index]! > 0;
    const limit = isTarget ? Math.min(share(node), spec.maxReplicasPerNode || Infinity, onePerNode ? 1 : Infinity) : 0;
    return Math.max(limit - fixed[index]!, tasksOn.get(index)?.length ?? 0);
  });
  const extreme = (pick: (...values: number[]) => number): number[] =>
    EACH_DIMENSION.map((dimension) => pick(...tasks.map((task) => demand[task * DIMENSIONS + dimension]!)));
  return { service, tasks, tasksOn, fixed, most, lightest: extreme(Math.min), heaviest: extreme(Math.max) };
}

export function packingOf(problem: Problem): Packing {
  const { movable, serviceOf, home, demand, startUse, endCeiling } = problem;
  const room = endCeiling.map((ceiling, cell) => Math.max(0, ceiling - startUse[cell]!));
  for (const task of movable)
    for (const dimension of EACH_DIMENSION)
      room[home[task]! * DIMENSIONS + dimension]! += demand[task * DIMENSIONS + dimension]!;
  const groups = [...groupBy(movable, (task) => serviceOf[task]!)].map(([service, tasks]) =>
    groupOf(problem, service, tasks),
  );
  return { problem, groups, anchored: anchoredNodes(problem), room };
}

/** The gap between zones that a plan may leave for a spread preference. */
export function allowedSkew({ fixed, tasksOn }: Group, zoneOf: Int32Array, zones: number): number {
  const counts = Array<number>(zones).fill(0);
  zoneOf.forEach((zone, node) => {
    if (zone >= 0) counts[zone]! += fixed[node]! + (tasksOn.get(node)?.length ?? 0);
  });
  return Math.max(1, Math.max(...counts) - Math.min(...counts));
}
