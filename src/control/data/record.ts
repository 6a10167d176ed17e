import { z } from "zod";
import { type Swarm, SwarmError } from "../../cluster/swarm.js";
import type { Lease } from "../actions/lease.js";
import { Register } from "../actions/records.js";
import { persist } from "../retry.js";

/** Where kept data is, in Swarm's store. It goes by volume and path, which outlast `docker stack rm` as guards do. */

export const DATA_RECORD = "swarmopt-data";

export const carriedSchema = z.object({ source: z.string(), labels: z.record(z.string(), z.string()) });

const keptSchema = z.object({
  source: z.string(),
  node: z.string(),
  /** The revision that began to guard it. */
  since: z.int(),
  bytes: z.number().optional(),
});

const nodeSchema = z.object({
  id: z.string(),
  /** The node has the guards of this revision, but for `unguarded`, where a volume of that name was in the way. */
  revision: z.int(),
  unguarded: z.array(z.string()),
  /** When its last job ran, and why that failed. */
  at: z.number(),
  fault: z.string().optional(),
});

/** What a move could not finish on a node that was out of reach. None of it holds a service up. */
const choreSchema = z.object({
  node: z.string(),
  do: z.enum(["reopen", "retire", "discard"]),
  id: z.string(),
  carried: z.array(carriedSchema),
  failedAt: z.number().optional(),
});

const recordSchema = z.object({
  /** `nodeImage` as it last resolved, for `recover`, which has no settings. */
  image: z.string().optional(),
  /** Rises whenever the set of guarded names changes. */
  revision: z.int().default(0),
  kept: z.array(keptSchema).default([]),
  /** The volumes whose guards some node may still have. */
  releasing: z.array(z.string()).default([]),
  /** What no daemon keeps unasked, since it was released or is in doubt. */
  passedOver: z.array(z.object({ source: z.string(), reason: z.string().optional() })).default([]),
  nodes: z.array(nodeSchema).default([]),
  /** The services that may run more than one replica on their kept data. */
  sharers: z.array(z.object({ service: z.string(), replicas: z.int() })).default([]),
  /** The tasks that Swarm would restart if their service's placement changed. */
  outdatedTasks: z.array(z.string()).default([]),
  chores: z.array(choreSchema).default([]),
});

export type DataRecord = z.infer<typeof recordSchema>;
export type Kept = z.infer<typeof keptSchema>;
export type Chore = z.infer<typeof choreSchema>;

export const NOTHING_KEPT: DataRecord = recordSchema.parse({});
const register = new Register(DATA_RECORD, recordSchema);

/** Behind a proxy that hides configs nothing can have been kept. */
export async function readDataRecord(swarm: Swarm): Promise<DataRecord> {
  try {
    return (await register.read(swarm)).value;
  } catch (error) {
    if (SwarmError.is(error, "forbidden")) return NOTHING_KEPT;
    throw error;
  }
}

export function changeDataRecord(
  { swarm, lease }: { swarm: Swarm; lease: Lease },
  change: (record: DataRecord) => DataRecord,
): Promise<DataRecord> {
  return persist(async () => {
    const seen = await register.read(swarm);
    const record = change(seen.value);
    await lease.renew();
    await register.write(swarm, seen, record);
    return record;
  });
}

export const keptOf = (record: DataRecord, source: string): Kept | undefined =>
  record.kept.find((each) => each.source === source);

export function withKept(record: DataRecord, entries: readonly Omit<Kept, "since">[]): DataRecord {
  const isOther = (source: string): boolean => !entries.some((entry) => entry.source === source);
  const revision = record.revision + Number(entries.some(({ source }) => !keptOf(record, source)));
  const changed = entries.map((entry) => ({ since: revision, ...keptOf(record, entry.source), ...entry }));
  return {
    ...record,
    revision,
    kept: [...record.kept.filter(({ source }) => isOther(source)), ...changed],
    releasing: record.releasing.filter(isOther),
    passedOver: record.passedOver.filter(({ source }) => isOther(source)),
  };
}

export function withoutKept(record: DataRecord, sources: readonly string[]): DataRecord {
  const ending = sources.filter((source) => keptOf(record, source));
  if (ending.length === 0) return record;
  return {
    ...record,
    revision: record.revision + 1,
    kept: record.kept.filter(({ source }) => !ending.includes(source)),
    releasing: [...new Set([...record.releasing, ...ending])],
  };
}

export function withPassedOver(record: DataRecord, entries: DataRecord["passedOver"]): DataRecord {
  const others = record.passedOver.filter(({ source }) => !entries.some((entry) => entry.source === source));
  return { ...record, passedOver: [...others, ...entries] };
}

export function withSharers(record: DataRecord, services: DataRecord["sharers"]): DataRecord {
  const others = record.sharers.filter(({ service }) => !services.some((each) => each.service === service));
  return { ...record, sharers: [...others, ...services.filter(({ replicas }) => replicas > 1)] };
}
