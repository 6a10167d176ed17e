import { UserError } from "../base/errors.js";
import type { RegistryAnswer } from "./images.js";
import type { NodeSpec, ServiceSpec } from "./specs.js";
import type { GenericResource, Labels, Load, Mount, Node, Service } from "./snapshot.js";

/** What a manager knows of the swarm, without any load. Times are milliseconds since the epoch. */

/** `cpu` and `memory` are what the engine reports, which for a capped node is the whole machine's. */
export type LiveNode = Pick<
  Node,
  | "id"
  | "hostname"
  | "sharedHostname"
  | "role"
  | "availability"
  | "state"
  | "labels"
  | "engineLabels"
  | "address"
  | "platform"
  | "plugins"
  | "genericResources"
  | "cpu"
  | "memory"
> & {
  engineVersion: string;
  updatedAt: number;
  manager?: { leader: boolean; reachable: boolean; address: string };
};

/** `storage` names the export of an NFS or CIFS volume. */
export type LiveMount = Mount & { storage?: string };

/**
 * `labels` holds only swarmopt's own and the stack's name, since others may carry secrets.
 * `mounts` are those of the spec, with NFS and CIFS volumes marked shared.
 * `healthCheck` is undefined when the spec leaves it to the image.
 */
export type LiveService = Omit<
  Service,
  "id" | "mounts" | "dataBytes" | "imageCheck" | "inspected" | "holds" | "restartAllowed" | "requestRate"
> & {
  id: string;
  mounts: LiveMount[];
  /** The labels of its spec, where `labels` also holds what `swarmopt set` stored. */
  specLabels?: Labels;
  /** The wanted count, for a replicated service. */
  replicas?: number;
  /** 0 is no limit. */
  limits: Load;
  /** Its virtual IPs, each as "NETWORK/ADDRESS". */
  addresses?: string[];
  /** False for a spec without `Placement`, which crashes a manager before engine 29.7 once a task has moved. */
  hasPlacement: boolean;
  /** Its spec holds a number that JavaScript cannot keep whole. */
  inexact?: boolean;
  /** `UpdateStatus.State`. */
  updateState?: string;
  /** Whether a move's temporary changes are in the spec, or in the one that `docker service rollback` would bring back. */
  marked?: "spec" | "rollback" | "previous";
  /** The ids of the nodes to which a drain has tied it, since they have its data. */
  tiedTo?: string[];
  /** Changes when the owner deploys, and stays the same from one of our moves to the next. */
  revision?: string;
  /** A digest of the published ports. */
  portsDigest?: string;
  createdAt: number;
  updatedAt: number;
};

export type LiveTask = {
  id: string;
  serviceId: string;
  nodeId?: string;
  slot?: number;
  state: string;
  desiredState: string;
  /** Each as "NETWORK/ADDRESS". */
  addresses?: string[];
  error?: string;
  /** From the task's own spec, which may be older than its service's. Absent for none. */
  reservations?: Load;
  /** What the scheduler assigned to it. */
  genericResources?: GenericResource[];
  /** The tag of the temporary placement under which it was created, if any. */
  tag?: string;
  createdAt: number;
  /** When it entered its state. */
  changedAt: number;
};

export type SwarmState = {
  swarmId: string;
  /** The manager that answered. */
  localNodeId: string;
  nodes: LiveNode[];
  services: LiveService[];
  /** Ended ones too, as far as Swarm keeps them. */
  tasks: LiveTask[];
};

/** What only a container or an image shows of a service. */
export type Inspection = { mounts: Mount[]; healthCheck: boolean };

/** The reading half of a swarm. Nothing here writes. */
export interface SwarmReader {
  read(): Promise<SwarmState>;
  /** An image's volumes, as anonymous mounts, if this engine has the image. */
  inspectImage(image: string): Promise<Inspection | undefined>;
  askRegistry(image: string): Promise<RegistryAnswer>;
}

/** A service as Swarm stores it. The specs hold environments: never log them. */
export type StoredService = {
  id: string;
  version: number;
  spec: ServiceSpec;
  previousSpec?: ServiceSpec;
  updateState?: string;
  updatedAt?: number;
  /** When the update or rollback in `updateState` began. */
  updateStartedAt?: number;
};

export type StoredNode = { id: string; version: number; spec: NodeSpec; leader: boolean };

/** A small object in Swarm's own replicated store: a Config. Only its labels can change. */
export type StoredRecord = { id: string; version: number; name: string; labels: Labels; data: string };

/** What a one-off job is made of. `owner` is the action or survey that it serves. */
export type JobPart = "services" | "secrets" | "networks" | "configs";
export type JobObject = { id: string; owner: string };

/** From `tail` lines before the end, up to the first line that holds `last`. */
export type LogQuery = { tail: number; last: string; timeoutMs: number };

export interface JobApi {
  create(part: JobPart, spec: object): Promise<string>;
  list(part: JobPart): Promise<JobObject[]>;
  remove(part: JobPart, id: string): Promise<void>;
  /** As much of a task's log as came in time. Docker puts a few bytes of its own before each line. */
  output(taskId: string, query: LogQuery): Promise<string>;
  /** The image with its digest, if a registry says what that is. */
  resolve(image: string): Promise<string>;
}

export type SwarmChange = { of: "service" | "node"; id: string };

/** What the mover needs. An update names the version that it read, and fails with a conflict if that is stale. */
export interface Swarm extends SwarmReader {
  service(id: string): Promise<StoredService | undefined>;
  updateService(service: StoredService, spec: ServiceSpec): Promise<void>;
  /** Swarm's own rollback: the previous spec returns exactly as it is stored, at the pace of its `RollbackConfig`. */
  rollBackService(service: StoredService): Promise<void>;
  nodes(): Promise<LiveNode[]>;
  node(id: string): Promise<StoredNode | undefined>;
  updateNode(node: StoredNode, spec: NodeSpec): Promise<void>;
  tasks(of: "service" | "node", id: string): Promise<LiveTask[]>;
  /** The records whose names start with `prefix`. */
  records(prefix: string): Promise<StoredRecord[]>;
  /** Fails with a conflict if the name is taken. `data` cannot be empty. */
  createRecord(name: string, labels: Labels, data: string): Promise<void>;
  updateRecord(record: StoredRecord, labels: Labels): Promise<void>;
  removeRecord(record: StoredRecord): Promise<void>;
  /** A simulated swarm runs no jobs, and tells of no changes. */
  readonly jobs?: JobApi;
  /** Each write to a service or node as it is made, until the signal aborts or the connection ends. */
  changes?(signal: AbortSignal): AsyncIterable<SwarmChange>;
}

export function isServing(task: LiveTask): boolean {
  return task.state === "running" && task.desiredState === "running";
}

type FailureLog = "conflict" | "missing" | "forbidden" | "unavailable";

/** A failure that a caller may get past: a stale version or taken name, no such object, no right, no answer for now. */
export class SwarmError extends UserError {
  constructor(
    readonly kind: FailureLog,
    message: string,
  ) {
    super(message);
  }

  static is(error: unknown, kind: FailureLog): error is SwarmError {
    return error instanceof SwarmError && error.kind === kind;
  }
}
