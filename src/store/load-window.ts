import { mean, percentile } from "../base/collections.js";
import type { Load, Traffic } from "../cluster/snapshot.js";
import type { Database } from "./database.js";
import { readFlows } from "./flows.js";
import { RECORD_BYTES, type SampleRow } from "./packing.js";
import { readSeriesKeys } from "./samples.js";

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

class Readings {
  private readonly cpu: number[] = [];
  private readonly memory: number[] = [];
  seconds = 0;
  private lastAt = 0;

  add(cpu: number, memory: number, { seconds, at }: SampleRow): void {
    this.cpu.push(cpu);
    this.memory.push(memory);
    this.seconds += seconds;
    this.lastAt = Math.max(this.lastAt, at);
  }

  summary(rank: number): Measured {
    const { cpu, memory, seconds, lastAt } = this;
    const parts = Math.min(HISTORY_PARTS, cpu.length);
    const history = Array.from({ length: parts }, (_, part) => {
      const span = [part, part + 1].map((edge) => Math.floor((edge * cpu.length) / parts));
      return { cpu: mean(cpu.slice(...span)), memory: mean(memory.slice(...span)) };
    });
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
  const rows = database.prepare<[number, number], SampleRow>(
    "SELECT * FROM samples WHERE at > ? AND at <= ? ORDER BY at",
  );
  for (const row of rows.iterate(query.from, query.to)) {
    if (!query.nodeIds.has(row.node_id)) continue;
    const rest = { cpu: row.cpu ?? 0, memory: row.memory ?? 0 };
    for (let offset = 0; offset < row.tasks.length; offset += RECORD_BYTES) {
      const cpu = row.tasks.readFloatLE(offset + 4);
      const memory = row.tasks.readFloatLE(offset + 8);
      readingsOf(tasks, row.tasks.readUInt32LE(offset)).add(cpu, memory, row);
      rest.cpu -= cpu;
      rest.memory -= memory;
    }
    readingsOf(outside, row.node_id).add(Math.max(0, rest.cpu), Math.max(0, rest.memory), row);
  }
  const keys = readSeriesKeys(database);
  return {
    tasks: new Map([...tasks].map(([id, readings]) => [keys.get(id) ?? "", readings.summary(query.percentile)])),
    outside: new Map([...outside].map(([id, readings]) => [id, readings.summary(query.percentile)])),
    flows: readFlows(database, query.from, query.to, (nodeId) => outside.get(nodeId)?.seconds),
  };
}
