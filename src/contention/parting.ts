import { groupBy } from "../base/collections.js";
import { shellWord } from "../base/text.js";
import { sourceRefusals } from "../cluster/gate.js";
import { moveMethod } from "../cluster/pins.js";
import { isOpen, Placement } from "../cluster/placement.js";
import type { Node, Snapshot } from "../cluster/snapshot.js";
import { whyNotMoved } from "../planners/explain/left-alone.js";
import type { Cure, Symptom } from "./slowdown.js";

/** Asking the gate about every node for every slowdown would take long on a large swarm. */
const MOST_TARGETS = 25;

const COSTS = {
  overlap: "with no downtime",
  restart: "which restarts it",
  "with-data": "with its data, and some seconds of downtime",
};
const UNCHECKED = "but with no health check the old task may stop before the new one can serve";

/** Finds a move that the gate allows, and that takes a slowed service away from its cause. */
export function partingFinder(snapshot: Snapshot, all: readonly Symptom[]): (symptom: Symptom) => Cure | undefined {
  const [now, scratch] = [new Placement(snapshot), new Placement(snapshot)];
  const tasksOn = groupBy(now.tasks.values(), ({ node }) => node);
  const troubled = new Set(all.flatMap(({ cause, nodeId }) => (cause === "own-limit" ? [] : nodeId)));
  // The load of a node that nobody measures is a guess.
  const open = snapshot.nodes.filter(
    (node) => isOpen(node) && !troubled.has(node.id) && (node.data === "measured" || node.data === "thin"),
  );

  const moveOf = (service: string, { nodeId, node: from, resource }: Symptom, avoid: string[]): Cure | undefined => {
    const tasks = (tasksOn.get(nodeId) ?? []).filter((task) => task.service === service);
    const task = tasks[0];
    if (!task || sourceRefusals(now, task).length > 0) return undefined;
    const load = (node: Node): number => now.utilisation(node, resource === "memory" ? "memory" : "cpu");
    const target = open
      .filter((node) => !avoid.some((other) => now.guests(node.id).has(other)))
      .sort((a, b) => load(a) - load(b))
      .slice(0, MOST_TARGETS)
      .find((node) => [...whyNotMoved(now, scratch, task, node)].length === 0);
    if (!target) return undefined;
    const spec = now.services.get(service)!;
    const method = moveMethod(spec, now.replicas(service));
    const cost = method === "overlap" && spec.healthCheck === false ? UNCHECKED : COSTS[method];
    const route = `--from ${shellWord(from)} --to ${shellWord(target.hostname)}`;
    const what = tasks.length > 1 ? `one of the ${tasks.length} replicas of ${service} there` : service;
    return {
      command: `swarmopt move ${shellWord(service)} ${route}${method === "with-data" ? " --with-data" : ""}`,
      effect: `moves ${what} to ${target.hostname}, ${cost}`,
    };
  };

  return (symptom) => {
    const { service, by, nodeId } = symptom;
    const names = by.map((user) => user.service);
    const isAlone = (name: string): boolean => now.guests(nodeId).get(name) === 1;
    // One move parts the two only if it takes the last replica of either from the node.
    const movers = [...names.slice(0, 1), service].sort((a, b) => Number(isAlone(b)) - Number(isAlone(a)));
    for (const mover of movers) {
      const cure = moveOf(mover, symptom, mover === service ? names : [service]);
      if (cure) return cure;
    }
    return undefined;
  };
}
