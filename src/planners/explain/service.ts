import { mean } from "../../base/collections.js";
import { type Blocker, bindsSwarm } from "../../cluster/blocker.js";
import { targetRefusals } from "../../cluster/gate.js";
import { labelFaults } from "../../cluster/label-faults.js";
import { groupsOf, isKeyOf } from "../../cluster/labels.js";
import { moveMethod, type MoveMethod, type Pin, pinsOf } from "../../cluster/pins.js";
import { Placement } from "../../cluster/placement.js";
import type { Service, Snapshot, Task } from "../../cluster/snapshot.js";
import { confinementFinder } from "./confinement.js";
import { whyNotMoved } from "./left-alone.js";

export type NodeVerdict = {
  id: string;
  hostname: string;
  replicas: number;
  /** Whether Swarm could start one more replica there. */
  canRun: boolean;
  /** Every rule against one more there, Swarm's and swarmopt's. */
  refusals: Blocker[];
};

/** A `together` group: its other services, and the nodes that run any of them. */
export type Group = { group: string; services: string[]; hostnames: string[] };

export type Explanation = {
  service: string;
  replicas: number;
  pins: Pin[];
  method?: MoveMethod;
  confined?: Blocker;
  together: Group[];
  /** What is wrong with its labels, and with the nodes'. */
  labelFaults: string[];
  nodes: NodeVerdict[];
};

function togetherGroups(placement: Placement, service: Service): Group[] {
  const { nodes, services } = placement.snapshot;
  return [...new Set(groupsOf(service, "together"))].map((group) => {
    const mates = services.filter((other) => other !== service && groupsOf(other, "together").includes(group));
    const hosts = nodes.filter((node) => mates.some((mate) => placement.count(mate.name, node.id) > 0));
    return { group, services: mates.map((mate) => mate.name), hostnames: hosts.map((node) => node.hostname) };
  });
}

/** An opt-out is reason enough for a plan, but its owner should see what else would hold the service without it. */
function everyPin(service: Service, replicas: number): Pin[] {
  const pins = pinsOf(service, replicas);
  if (pins[0]?.code !== "opted-out") return pins;
  const others = Object.entries(service.labels).filter(([key]) => !isKeyOf("move", key) && !isKeyOf("enable", key));
  return [...pins, ...pinsOf({ ...service, labels: Object.fromEntries(others) }, replicas)];
}

export function explainService(snapshot: Snapshot, name: string): Explanation {
  const [now, scratch] = [new Placement(snapshot), new Placement(snapshot)];
  const service = now.services.get(name)!;
  const tasks = [...now.tasks.values()].filter((task) => task.service === name);
  const load = { cpu: mean(tasks.map((task) => task.cpu)), memory: mean(tasks.map((task) => task.memory)) };
  const newcomer: Task = { id: "", service: name, node: "", data: "estimated", ...load };
  const pins = everyPin(service, tasks.length);
  // A replica of the most crowded node is the likeliest to move.
  const byCrowding = tasks.toSorted((a, b) => now.count(name, b.node) - now.count(name, a.node));

  const nodes = snapshot.nodes.map((node): NodeVerdict => {
    const replicas = now.count(name, node.id);
    const mover = service.mode === "replicated" ? byCrowding.find((task) => task.node !== node.id) : undefined;
    const refusals = mover
      ? [...whyNotMoved(now, scratch, mover, node)]
      : targetRefusals(now, now, newcomer, node).filter(({ code }) => code !== "steering");
    const schedulable = node.state === "ready" && node.availability === "active";
    const canRun = schedulable && !refusals.some(bindsSwarm);
    return { id: node.id, hostname: node.hostname, replicas, canRun, refusals };
  });
  return {
    service: name,
    replicas: tasks.length,
    pins,
    method: pins.length === 0 ? moveMethod(service, tasks.length) : undefined,
    confined: confinementFinder(now)(service),
    together: togetherGroups(now, service),
    labelFaults: labelFaults(snapshot, name),
    nodes,
  };
}
