import type { Load } from "../cluster/snapshot.js";
import type { Database } from "./database.js";
import { forEachLoad, RAW_COLUMNS, type RawRow } from "./packing.js";
import { readNodeFacts, ROLLUP_PERIOD } from "./samples.js";

/** One value a step; 0 where nothing was measured. */
export type LoadSeries = { cpu: Float32Array; memory: Float32Array };

/** `slot` is 0 for a task of a global service. `nodes` holds an index into the history's nodes a step, or -1. */
export type ReplicaHistory = LoadSeries & { service: string; slot: number; nodes: Int32Array };

export type LoadHistory = {
  stepSeconds: number;
  /** When each step ended. Periods in which no node reported are left out. */
  times: number[];
  /** With the size that each last reported. */
  nodes: (Load & { id: string; outside: LoadSeries })[];
  replicas: ReplicaHistory[];
};

/** The stored five-minute means as a load trace, for replay and training. */
export function readLoadHistory(database: Database, from = 0, to = Number.MAX_SAFE_INTEGER): LoadHistory {
  return database.transaction((): LoadHistory => {
    const range = "FROM rollups WHERE at > ? AND at <= ? ORDER BY at";
    const times = database.prepare<number[], number>(`SELECT DISTINCT at ${range}`).pluck().all(from, to);
    const steps = new Map(times.map((at, step) => [at, step]));
    const blank = (): LoadSeries => ({ cpu: new Float32Array(times.length), memory: new Float32Array(times.length) });
    const nodes = [...readNodeFacts(database)].map(([id, { host }]) => ({
      id,
      cpu: host.cpu,
      memory: host.memory,
      outside: blank(),
    }));
    const nodeIndex = new Map(nodes.map((node, index) => [node.id, index]));
    const named = database.prepare<[number], { service: string; slot: number }>(
      "SELECT service, slot FROM series WHERE id = ?",
    );
    const replicas = new Map<number, ReplicaHistory>();

    const replicaOf = (id: number): ReplicaHistory => {
      const replica = {
        service: "",
        slot: 0,
        ...named.get(id),
        ...blank(),
        nodes: new Int32Array(times.length).fill(-1),
      };
      replicas.set(id, replica);
      return replica;
    };

    const rows = database.prepare<number[], RawRow>(`SELECT ${RAW_COLUMNS} ${range}`).raw();
    for (const [at, nodeId, , nodeCpu, nodeMemory, packed] of rows.iterate(from, to)) {
      const [step, node] = [steps.get(at)!, nodeIndex.get(nodeId)];
      if (node === undefined) continue;
      const used = forEachLoad(packed, (id, cpu, memory) => {
        const replica = replicas.get(id) ?? replicaOf(id);
        // In the period of a move, a replica has a share on each of two nodes.
        if (memory >= replica.memory[step]!) replica.nodes[step] = node;
        replica.cpu[step]! += cpu;
        replica.memory[step]! += memory;
      });
      nodes[node]!.outside.cpu[step] = Math.max(0, (nodeCpu ?? 0) - used.cpu);
      nodes[node]!.outside.memory[step] = Math.max(0, (nodeMemory ?? 0) - used.memory);
    }
    return { stepSeconds: ROLLUP_PERIOD / 1000, times, nodes, replicas: [...replicas.values()] };
  })();
}
