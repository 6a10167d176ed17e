/** The `tasks` column of samples and rollups. One row a node, not a task, keeps a large swarm cheap to store and scan. */

export const METRICS = ["cpu", "memory", "throttled", "diskRead", "diskWrite", "networkIn", "networkOut"] as const;
export type Metric = (typeof METRICS)[number];
export type Usage = Record<Metric, number>;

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

/** Adds `weight` × `usage` to the entry of `series`. */
export function accumulate(totals: Map<number, Usage>, series: number, usage: Usage, weight = 1): void {
  const total = totals.get(series) ?? (Object.fromEntries(METRICS.map((metric) => [metric, 0])) as Usage);
  for (const metric of METRICS) total[metric] += weight * usage[metric];
  totals.set(series, total);
}

export type SampleRow = {
  at: number;
  node_id: string;
  seconds: number;
  cpu: number | null;
  memory: number | null;
  tasks: Buffer;
};
