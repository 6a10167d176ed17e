import { groupBy, percentile, sum } from "../../base/collections.js";
import type { Node, Task } from "../../cluster/snapshot.js";
import type { LiveTask } from "../../cluster/swarm.js";
import type { NodeFacts } from "../../store/samples.js";

export type NodeRecord = {
  facts: ReadonlyMap<string, NodeFacts>;
  uptime: ReadonlyMap<string, number>;
  /** Ended ones too. */
  attempts: readonly LiveTask[];
  tasks: readonly Task[];
};

/** No node is taken never to fail, or to be worth nothing while it is full. */
const LEAST = 0.01;

/** Gives each node its failure rate, and the genetic algorithm's four factors of credibility. */
export function withTrackRecords(nodes: readonly Node[], { facts, uptime, attempts, tasks }: NodeRecord): Node[] {
  const usualClock =
    percentile(
      [...facts.values()].flatMap(({ host }) => host.speed ?? []),
      50,
    ) || 1;
  const attemptsOn = groupBy(attempts, (task) => task.nodeId);
  const tasksOn = groupBy(tasks, (task) => task.node);
  return nodes.map((node) => {
    const tried = attemptsOn.get(node.id) ?? [];
    const failed = tried.filter(({ state }) => state === "failed" || state === "rejected").length;
    const busy = (node.outside.cpu + sum((tasksOn.get(node.id) ?? []).map((task) => task.cpu))) / node.cpu;
    const up = uptime.get(node.id) ?? 1;
    const credibility = {
      speed: node.cpu * (facts.get(node.id)?.host.speed ?? usualClock),
      idleness: Math.max(LEAST, 1 - busy),
      uptime: up,
      success: 1 - failed / (tried.length + 1),
    };
    return { ...node, failureRate: Math.max(LEAST, 1 - up), credibility };
  });
}
