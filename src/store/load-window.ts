import { percentile, sum } from "../base/collections.js";
import type { Load, Traffic } from "../cluster/snapshot.js";
import type { Database } from "./database.js";
import { readFlows } from "./flows.js";
import { forEachLoad, RAW_COLUMNS, type RawRow } from "./packing.js";
import { readSeriesKeys } from "./samples.js";
import { type Budget, slicesOf } from "./slices.js";

/** A percentile of load over a window, and how much stands behind it. */
export type Measured = Load & { samples: number; seconds: number; lastAt: number; history: Load[] };

export type LoadWindow = {
  /** By series key. */
  tasks: Map<string, Measured>;
  /** By node id: the load that belongs to no task. */
  outside: Map<string, Measured>;
  /** Mean rates. `to` may be an address. */
  flows: Traffic[];
};

export type WindowQuery = { from: number; to: number; percentile: number; nodeIds: ReadonlySet<string> };

const HISTORY_PARTS = 4;
/** A million readings: half an hour of 5,500 tasks at the usual interval. */
const BUDGET: Budget = { table: "samples", bytes: 32e6, leastSamples: 50 };

class Readings {
  private readonly cpu: number[] = [];
  private readonly memory: number[] = [];
  seconds = 0;
  private lastAt = 0;

  /** Oldest first. */
  add(cpu: number, memory: number, seconds: number, at: number): void {
    this.cpu.push(cpu);
    this.memory.push(memory);
    this.seconds += seconds;
    this.lastAt = at;
  }

  summary(rank: number): Measured {
    const { cpu, memory, seconds, lastAt } = this;
    const parts = Math.min(HISTORY_PARTS, cpu.length);
    const history: Load[] = [];
    for (let part = 0; part < parts; part++) {
      const first = Math.floor((part * cpu.length) / parts);
      const end = Math.floor(((part + 1) * cpu.length) / parts);
      history.push({
        cpu: sum(cpu.slice(first, end)) / (end - first),
        memory: sum(memory.slice(first, end)) / (end - first),
      });
    }
    return {
      cpu: percentile(cpu, rank),
      memory: percentile(memory, rank),
      samples: cpu.length,
      seconds,
      lastAt,
      history,
    };
  }
}

function readingsOf<Key>(all: Map<Key, Readings>, key: Key): Readings {
  let readings = all.get(key);
  if (!readings) all.set(key, (readings = new Readings()));
  return readings;
}

export function readLoadWindow(database: Database, query: WindowQuery): LoadWindow {
  const tasks = new Map<number, Readings>();
  const outside = new Map<string, Readings>();
  const rows = database
    .prepare<[number, number], RawRow>(`SELECT ${RAW_COLUMNS} FROM samples WHERE at > ? AND at <= ? ORDER BY at`)
    .raw();
  for (const { from, to, weight } of slicesOf(database, query, BUDGET))
    for (const [at, nodeId, seconds, nodeCpu, nodeMemory, packed] of rows.iterate(from, to)) {
      if (!query.nodeIds.has(nodeId)) continue;
      const span = weight * seconds;
      const used = forEachLoad(packed, (series, cpu, memory) => readingsOf(tasks, series).add(cpu, memory, span, at));
      const [cpu, memory] = [(nodeCpu ?? 0) - used.cpu, (nodeMemory ?? 0) - used.memory];
      readingsOf(outside, nodeId).add(Math.max(0, cpu), Math.max(0, memory), span, at);
    }
  const keys = readSeriesKeys(database);
  return {
    tasks: new Map([...tasks].map(([id, readings]) => [keys.get(id) ?? "", readings.summary(query.percentile)])),
    outside: new Map([...outside].map(([id, readings]) => [id, readings.summary(query.percentile)])),
    flows: readFlows(database, query.from, query.to, (nodeId) => outside.get(nodeId)?.seconds),
  };
}
