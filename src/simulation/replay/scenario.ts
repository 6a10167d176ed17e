import { groupBy, indexBy } from "../../base/collections.js";
import { UserError } from "../../base/errors.js";
import { Random } from "../../base/random.js";
import { type Load, type Resource, RESOURCES, type Snapshot } from "../../cluster/snapshot.js";
import { parseSnapshot } from "../../cluster/snapshot-file.js";
import type { LoadHistory, LoadSeries } from "../../store/load-history.js";

/** One replica's load a step, in cores and bytes. */
export type Replica = LoadSeries & { service: string; slot: number };

/** A swarm and the load that it will meet. */
export type Scenario = {
  /** In milliseconds. */
  step: number;
  steps: number;
  /** Its nodes and services; it has no tasks. */
  swarm: Snapshot;
  /** By node: the load that no contender can move. */
  outside: LoadSeries[];
  replicas: Replica[];
  /** By replica: the index of its first node. */
  start: Int32Array;
};

export type Sizing = { nodes: number; peak: Load; step: number; seed: number };

const blank = (steps: number): LoadSeries => ({ cpu: new Float32Array(steps), memory: new Float32Array(steps) });

/** Load says nothing of mounts or constraints, so every service is taken to be free to move. */
function swarmOf(nodes: (Load & { id: string })[], replicas: readonly Replica[]): Snapshot {
  const names = [...new Set(replicas.map(({ service }) => service))];
  const services = names.map((name) => ({ name, updateOrder: "start-first", healthCheck: true }));
  return parseSnapshot({ version: 1, nodes, services }, "The swarm to replay");
}

/** Swarm's scheduler, for services deployed in a random order: fewest of the service, then fewest tasks, then chance. */
function spread(replicas: readonly Replica[], nodes: number, random: Random): Int32Array {
  const start = new Int32Array(replicas.length);
  const tasks = new Int32Array(nodes);
  for (const members of random.shuffle([...groupBy(replicas.keys(), (index) => replicas[index]!.service).values()])) {
    const own = new Int32Array(nodes);
    for (const replica of members) {
      const order = random.shuffle([...tasks.keys()]);
      const node = order.reduce((a, b) => ((own[b]! - own[a]! || tasks[b]! - tasks[a]!) < 0 ? b : a));
      start[replica] = node;
      own[node]!++;
      tasks[node]!++;
    }
  }
  return start;
}

function peakOf(replicas: readonly Replica[], resource: Resource): number {
  const totals = new Float64Array(replicas[0]![resource].length);
  for (const replica of replicas) replica[resource].forEach((load, step) => (totals[step]! += load));
  return totals.reduce((most, total) => Math.max(most, total));
}

/** A seeded sample of `count` replicas at most, cut to their last `steps`. */
export function sampleOf(trace: readonly Replica[], count: number, seed: number, steps = Infinity): Replica[] {
  const chosen = count < trace.length ? new Random(seed).shuffle([...trace]).slice(0, count) : trace;
  return chosen.map((replica) => ({
    ...replica,
    cpu: replica.cpu.slice(-steps),
    memory: replica.memory.slice(-steps),
  }));
}

/** The whole swarm's highest utilisation, unless the user says otherwise. */
export const PEAK: Load = { cpu: 0.8, memory: 0.6 };
const NODE: Load = { cpu: 8, memory: 32 * 1024 ** 3 };

/** Equal nodes, with each resource's load scaled by one factor so that the whole swarm's peaks as asked. */
export function scenarioOfTrace(trace: readonly Replica[], { nodes, peak, step, seed }: Sizing): Scenario {
  const steps = trace[0]!.cpu.length;
  const [perCore, perByte] = RESOURCES.map(
    (resource) => (peak[resource] * nodes * NODE[resource]) / (peakOf(trace, resource) || 1),
  );
  const replicas = trace.map((replica) => ({
    ...replica,
    cpu: replica.cpu.map((load) => load * perCore!),
    memory: replica.memory.map((load) => load * perByte!),
  }));
  const machines = Array.from({ length: nodes }, (_, index) => ({ id: `node${index + 1}`, ...NODE }));
  const outside = machines.map(() => blank(steps));
  const start = spread(replicas, nodes, new Random(seed));
  return { step, steps, swarm: swarmOf(machines, replicas), outside, replicas, start };
}

/** The user's nodes at their own sizes, with each replica starting where it was first seen. */
export function scenarioOfHistory(history: LoadHistory): Scenario {
  const steps = history.times.length;
  const seen = new Set(history.replicas.flatMap(({ nodes }) => [...new Set(nodes)]));
  const kept = history.nodes.filter(({ outside }, node) => seen.has(node) || outside.memory.some((load) => load > 0));
  if (kept.length < 2)
    throw new UserError("The stored history has one node only. Run swarmopt install to measure the others.");
  const places = indexBy([...kept.keys()], (index) => kept[index]!.id);
  const placeOf = (node: number): number => places.get(history.nodes[node]!.id)!;
  const outside = kept.map((node) => ({ cpu: node.outside.cpu.slice(), memory: node.outside.memory.slice() }));
  for (const replica of history.replicas.filter(({ slot }) => slot === 0))
    replica.nodes.forEach((node, step) => {
      if (node >= 0)
        for (const resource of RESOURCES) outside[placeOf(node)]![resource][step]! += replica[resource][step]!;
    });
  const replicas = history.replicas.filter(({ slot }) => slot > 0);
  const start = Int32Array.from(replicas, ({ nodes }) => placeOf(nodes.find((node) => node >= 0)!));
  const machines = kept.map(({ id, cpu, memory }) => ({ id, cpu, memory }));
  return { step: history.stepSeconds * 1000, steps, swarm: swarmOf(machines, replicas), outside, replicas, start };
}
