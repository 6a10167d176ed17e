import type { Blocker } from "./blocker.js";

/** The cluster as plain data. CPU is in cores, memory in bytes. docs/reference/formats.md describes every field. */

export const RESOURCES = ["cpu", "memory"] as const;
export type Resource = (typeof RESOURCES)[number];
export type Load = Record<Resource, number>;
export type Labels = Record<string, string>;

/** `thin` is measured for too short a time to act on unattended; `stale` was measured, but not lately. */
export const DATA_QUALITIES = ["measured", "thin", "stale", "estimated"] as const;
export type DataQuality = (typeof DATA_QUALITIES)[number];

export type Platform = { os: string; architecture: string };
export type Plugin = { type: string; name: string };
export type HostPort = { port: number; protocol: string };
/** A GPU or the like: an amount of one kind, or a single named unit of it. */
export type GenericResource = { kind: string; amount: number; name?: string };

/** The four factors of the genetic algorithm's eq. 1. All but speed are shares from 0 to 1. */
export type Credibility = { speed: number; idleness: number; uptime: number; success: number };

export type Node = Load & {
  id: string;
  /** Unique within the swarm: see `withDistinctNames`. */
  hostname: string;
  /** Its real hostname, where another node has that too. */
  sharedHostname?: string;
  role: "manager" | "worker";
  availability: "active" | "pause" | "drain";
  state: "ready" | "down" | "disconnected" | "unknown";
  labels: Labels;
  engineLabels: Labels;
  address?: string;
  platform?: Platform;
  /** Absent when unknown, and then taken to be complete. */
  plugins?: Plugin[];
  genericResources?: GenericResource[];
  /** Load that belongs to no task. */
  outside: Load;
  data: DataQuality;
  failureRate: number;
  price: number;
  credibility?: Credibility;
  /** Set by `drain`: its tasks may leave, and it counts as no place for any. */
  leaving?: boolean;
  /** Why its agent cannot count traffic. */
  flowFault?: string;
  /** Network distance by node id, in either direction; 1 where not given. */
  distances?: Record<string, number>;
};

export type Mount = {
  type: string;
  /** Absent for an anonymous volume. */
  source?: string;
  target?: string;
  driver?: string;
  readOnly: boolean;
  shared: boolean;
  /** The ids of the nodes known to have this path. Absent means all. */
  availableOn?: string[];
};

/** What a node would run for a service, beside what its replicas run now. */
export const IMAGE_VERDICTS = ["same", "other", "missing", "unknown"] as const;
export type ImageVerdict = (typeof IMAGE_VERDICTS)[number];
/** `nodes` holds the exceptions to `usual`, by node id. `cause` says what makes a verdict `unknown`. */
export type ImageCheck = { usual: ImageVerdict; nodes: Record<string, ImageVerdict>; cause?: string };

export const RESTART_CONDITIONS = ["any", "on-failure", "none"] as const;

export type Service = {
  name: string;
  id?: string;
  mode: "replicated" | "global" | "replicated-job" | "global-job" | "job";
  image?: string;
  /** Only for an image without a digest, whose tag may stand for other code on another node. */
  imageCheck?: ImageCheck;
  /** Absent means `any`. */
  restartCondition?: (typeof RESTART_CONDITIONS)[number];
  /** Absent means no limit. */
  restartMaxAttempts?: number;
  updateOrder: "stop-first" | "start-first";
  constraints: string[];
  preferences: string[];
  /** 0 is no limit. */
  maxReplicasPerNode: number;
  reservations: Load;
  /** What each task reserves. */
  genericResources?: GenericResource[];
  labels: Labels;
  mounts: Mount[];
  /** The id of the node to which `data keep` has tied it. That tie is among its `constraints`. */
  keptOn?: string;
  /** What a move with its data would copy, as last measured. */
  dataBytes?: number;
  /** Empty means any. */
  platforms: Platform[];
  plugins: Plugin[];
  hostPorts: HostPort[];
  /** Whether it publishes any port, in either mode. */
  publishesPorts?: boolean;
  hostNetwork: boolean;
  /** The templates that tie a task to its slot or node, such as `{{.Task.Slot}}`. */
  identity: string[];
  /** False when neither a container nor the image could be checked for anonymous volumes. */
  inspected: boolean;
  healthCheck?: boolean;
  stopGraceSeconds?: number;
  stopSignal?: string;
  /** A proxy that learns of the service's tasks only by polling. */
  polledBy?: string;
  holds: Blocker[];
  /** By node id: why no replica may leave that node, or go to it, for the sake of the node's other tasks. */
  barredFrom?: Record<string, Blocker>;
  barredTo?: Record<string, Blocker>;
  /** Set by `--allow-restart`. */
  restartAllowed?: boolean;
  /** Requests a second, which weight the `reliability` goal. */
  requestRate?: number;
};

export type Task = Load & {
  id: string;
  service: string;
  node: string;
  slot?: number;
  data: DataQuality;
  /** Its mean load in each of a few equal parts of the window, oldest first. */
  history?: Load[];
};

export type Traffic = { from: string; to: string; bytesPerSecond: number };

export type Snapshot = {
  version: 1;
  swarmId?: string;
  takenAt?: string;
  /** How load was summarised, when it was measured. */
  window?: { percentile: number; seconds: number };
  nodes: Node[];
  services: Service[];
  tasks: Task[];
  traffic: Traffic[];
};
