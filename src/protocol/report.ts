import { z } from "zod";
import { enforcementSchema, ordersSchema } from "./limits.js";

/** What an agent tells every manager, as `POST /v1/report`. Unknown fields are dropped, so that releases can mix. */

export const REPORT_PATH = "/v1/report";
export const REPORT_LIMITS = {
  bytes: 16 * 1024 ** 2,
  samples: 360,
  tasks: 5000,
  mounts: 256,
  paths: 1024,
  flows: 2000,
  images: 2000,
  volumes: 2000,
  oomKills: 1000,
  disks: 16,
};

const id = z.string().min(1).max(256);
const path = z.string().max(4096);
const amount = z.number().min(0).max(1e18);
const share = z.number().min(0).max(1);

/** Cores and bytes in use, and bytes a second, over the sample's interval. */
const usage = {
  cpu: amount,
  memory: amount,
  /** The share of CPU periods in which it was throttled. */
  throttled: share,
  diskRead: amount,
  diskWrite: amount,
  networkIn: amount,
  networkOut: amount,
};

/** Measured only while the resource is busy. Each figure is absent where it is unknown, or next to nothing. */
const waits = z.object({
  /** Seconds a second for which its threads, added up, were ready to run and did not. */
  cpu: amount.optional(),
  /** The share of that in which another of its own threads had the CPU. */
  behindItself: share.optional(),
  /** One of its threads had work all the time. */
  neverIdle: z.boolean().optional(),
  /** The share of the time in which one of its threads waited for a disk, or for memory to be read back. */
  disk: share.optional(),
  memory: share.optional(),
  /** Without pressure files: the bytes a second of evicted memory that it read back. */
  readBack: amount.optional(),
});

/** A limit of its own that a task ran into: cores, bytes, or bytes or operations a second. */
const limitMet = z.object({
  kind: z.enum(["cpu", "memory", "read-bps", "write-bps", "read-iops", "write-iops", "other"]).catch("other"),
  value: amount,
});

/** A disk that was in use for half of the interval, or had a request under way on average. */
const busyDisk = z.object({
  name: id,
  busy: share,
  /** The mean number of requests that were under way, and the milliseconds that one took. */
  queue: amount,
  latency: amount,
  /** Read and written, a second. */
  bytes: amount,
});

const busy = z.object({
  /** The share of the node's CPU time that was in use, by anything. */
  cpu: share,
  disks: z.array(busyDisk).max(REPORT_LIMITS.disks).optional(),
  /** Some of this load may be that of a task which is too new to have been measured. */
  hasNewTasks: z.boolean().optional(),
});

const taskSample = z.object({
  taskId: id,
  /** The service's name. */
  service: id,
  /** 0 for a task of a global service. */
  slot: z.int().min(0),
  ...usage,
  /** The share of the interval in which it had work waiting for a CPU. */
  waiting: share.optional(),
  /** The memory that the kernel could not drop, at the interval's end. Absent where cgroups cannot be read. */
  held: amount.optional(),
  /** The most that it held in the interval, if that is more. */
  peak: amount.optional(),
  /** The seconds for which it has run. */
  age: amount.optional(),
  waits: waits.optional(),
  limitsMet: z.array(limitMet).max(8).optional(),
  /** On a busy node, where it may use only some of the CPUs: those, and the share of their time that was in use. */
  cpus: z.object({ list: path, busy: share }).optional(),
  /** What it read and wrote on each of the busy disks, a second. */
  disks: z
    .array(z.object({ name: id, bytes: amount, operations: amount.optional() }))
    .max(REPORT_LIMITS.disks)
    .optional(),
});

/** The most memory that a running task held as it started. It is sent when it changes, and again every hour. */
const taskStart = z.object({
  taskId: id,
  service: id,
  peak: amount,
  /** False if the agent came later. `peak` is then what the kernel's high-water marks tell of its life until then. */
  watched: z.boolean(),
});

/** Bytes in both directions between a service's tasks on this node and a peer that they call, "NETWORK/ADDRESS". */
const flow = z.object({ service: id, peer: id, bytes: amount });

const sample = z.object({
  /** When the interval ended, by the agent's clock, in milliseconds since the epoch. */
  at: amount,
  seconds: z.number().positive().max(1e6),
  /** The whole node, tasks included. Absent where only `docker stats` can be read. */
  node: z.object({ cpu: amount, memory: amount }).optional(),
  busy: busy.optional(),
  tasks: z.array(taskSample).max(REPORT_LIMITS.tasks),
  flows: z.array(flow).max(REPORT_LIMITS.flows).optional(),
  starts: z.array(taskStart).max(REPORT_LIMITS.tasks).optional(),
});

const mount = z.object({
  type: z.string().max(32),
  /** Absent for an anonymous volume. */
  source: path.optional(),
  target: path,
  driver: z.string().max(256).optional(),
  readOnly: z.boolean(),
  /** An NFS or CIFS volume. */
  shared: z.boolean(),
});

const container = z.object({
  taskId: id,
  service: id,
  mounts: z.array(mount).max(REPORT_LIMITS.mounts),
  healthCheck: z.boolean(),
  imageId: id.optional(),
  /** "NETWORK/ADDRESS", for each of its networks. */
  addresses: z.array(id).max(REPORT_LIMITS.mounts).optional(),
});

/** A host path that a manager asked about. Equal `identity` on two nodes means that both see the same storage. */
const pathFact = z.object({ path, exists: z.boolean(), identity: z.string().max(4096).optional() });

const localImage = z.object({
  id,
  tags: z.array(path).max(REPORT_LIMITS.images),
  /** Under which registries have it. None for an image that was built or loaded on the node. */
  digests: z.array(id).max(REPORT_LIMITS.images),
});

/** Equal `storage` on two nodes is one NFS or CIFS export. Without it, the volume's data is on the node. */
const localVolume = z.object({ name: path, storage: id.optional() });

const oomKill = z.object({
  /** Names the kill, so that one that is sent again counts once. */
  key: id,
  /** By the agent's clock. */
  at: amount,
  taskId: id,
  service: id,
  slot: z.int().min(0),
  /** Whether the task met its own limit, or the node ran out. */
  cause: z.enum(["limit", "node", "unknown"]).catch("unknown"),
  /** Absent for a task without one. */
  limit: amount.optional(),
  /** False if the task lived on. */
  ended: z.boolean(),
  /** The seconds for which the task had run. */
  age: amount.optional(),
});

export const reportSchema = z.object({
  version: z.literal(1),
  nodeId: id,
  /** The agent's clock as it sent this, from which a manager dates the samples by its own. */
  sentAt: amount,
  agentVersion: z.string().max(64),
  source: z.enum(["cgroup-v1", "cgroup-v2", "docker-stats"]),
  host: z.object({
    /** The node's real size: its cgroup's limit where it has one. */
    cpu: z.number().positive().max(1e6),
    memory: z.number().positive().max(1e18),
    /** In GHz. */
    speed: amount.optional(),
    bootedAt: amount.optional(),
  }),
  /** Oldest first; more than one after an outage. */
  samples: z.array(sample).max(REPORT_LIMITS.samples),
  containers: z.array(container).max(REPORT_LIMITS.tasks),
  paths: z.array(pathFact).max(REPORT_LIMITS.paths),
  /** Each is whole, or absent. */
  images: z.array(localImage).max(REPORT_LIMITS.images).optional(),
  volumes: z.array(localVolume).max(REPORT_LIMITS.volumes).optional(),
  /** Why traffic cannot be counted on this node, and the cure. */
  flowFault: z.string().max(1024).optional(),
  /** Whether a task without `waits` is known not to have waited. */
  measuresWaits: z.boolean().optional(),
  limits: enforcementSchema.optional(),
  /** The bytes of the file system that holds Docker's root. `total` leaves out what is kept back for root. */
  disk: z.object({ used: amount, total: amount }).optional(),
  /** Those that this manager has yet to confirm. */
  oomKills: z.array(oomKill).max(REPORT_LIMITS.oomKills).optional(),
});

export const replySchema = z.object({
  version: z.literal(1),
  /** The host paths to check for the next report. */
  paths: z.array(path).max(REPORT_LIMITS.paths),
  /** Absent when the manager has no word on limits, which is not the same as wanting none. */
  limits: ordersSchema.optional(),
});

export type Report = z.output<typeof reportSchema>;
export type Reply = z.output<typeof replySchema>;
export type Sample = z.output<typeof sample>;
export type TaskSample = z.output<typeof taskSample>;
export type LimitMet = z.output<typeof limitMet>;
export type BusyDisk = z.output<typeof busyDisk>;
export type ContainerFacts = z.output<typeof container>;
export type LocalImage = z.output<typeof localImage>;
export type OomKillReport = z.output<typeof oomKill>;
export type TaskStart = z.output<typeof taskStart>;
export type Flow = z.output<typeof flow>;
export type PathFact = z.output<typeof pathFact>;
