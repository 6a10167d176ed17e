import type { Load } from "../cluster/snapshot.js";

/** The `tasks` column of samples and rollups. One row a node, not a task, keeps a large swarm cheap to store and scan. */

export const METRICS = ["cpu", "memory", "throttled", "diskRead", "diskWrite", "networkIn", "networkOut"] as const;
export type Metric = (typeof METRICS)[number];
export type Usage = Record<Metric, number>;

const IDLE: Usage = { cpu: 0, memory: 0, throttled: 0, diskRead: 0, diskWrite: 0, networkIn: 0, networkOut: 0 };

export const RECORD_BYTES = 4 * (1 + METRICS.length);

export function pack(usages: ReadonlyMap<number, Usage>): Buffer {
  const bytes = Buffer.alloc(usages.size * RECORD_BYTES);
  let offset = 0;
  for (const [series, usage] of usages) {
    offset = bytes.writeUInt32LE(series, offset);
    for (const metric of METRICS) offset = bytes.writeFloatLE(usage[metric], offset);
  }
  return bytes;
}

export function unpack(bytes: Buffer): Map<number, Usage> {
  const usages = new Map<number, Usage>();
  for (let offset = 0; offset < bytes.length; offset += RECORD_BYTES)
    usages.set(bytes.readUInt32LE(offset), {
      cpu: bytes.readFloatLE(offset + 4),
      memory: bytes.readFloatLE(offset + 8),
      throttled: bytes.readFloatLE(offset + 12),
      diskRead: bytes.readFloatLE(offset + 16),
      diskWrite: bytes.readFloatLE(offset + 20),
      networkIn: bytes.readFloatLE(offset + 24),
      networkOut: bytes.readFloatLE(offset + 28),
    });
  return usages;
}

/**
 * Visits each record's load without building an object for it, and gives their sum. SQLite does not notice damage
 * inside a value, so a record that no report could have held is passed over.
 */
export function forEachLoad(bytes: Buffer, visit: (series: number, cpu: number, memory: number) => void): Load {
  const view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
  const total = { cpu: 0, memory: 0 };
  for (let offset = 0; offset + RECORD_BYTES <= bytes.length; offset += RECORD_BYTES) {
    const cpu = view.getFloat32(offset + 4, true);
    const memory = view.getFloat32(offset + 8, true);
    if (!(cpu >= 0 && memory >= 0 && cpu + memory < Infinity)) continue;
    visit(view.getUint32(offset, true), cpu, memory);
    total.cpu += cpu;
    total.memory += memory;
  }
  return total;
}

/** Adds `weight` × `usage` to the entry of `series`. */
export function accumulate(totals: Map<number, Usage>, series: number, usage: Usage, weight = 1): void {
  let total = totals.get(series);
  if (!total) totals.set(series, (total = { ...IDLE }));
  total.cpu += weight * usage.cpu;
  total.memory += weight * usage.memory;
  total.throttled += weight * usage.throttled;
  total.diskRead += weight * usage.diskRead;
  total.diskWrite += weight * usage.diskWrite;
  total.networkIn += weight * usage.networkIn;
  total.networkOut += weight * usage.networkOut;
}

/** A row of samples or rollups as an array, which is cheaper to read in bulk. */
export const RAW_COLUMNS = "at, node_id, seconds, cpu, memory, tasks";
export type RawRow = [
  at: number,
  nodeId: string,
  seconds: number,
  cpu: number | null,
  memory: number | null,
  tasks: Buffer,
];

export type SampleRow = {
  at: number;
  node_id: string;
  seconds: number;
  cpu: number | null;
  memory: number | null;
  tasks: Buffer;
};
