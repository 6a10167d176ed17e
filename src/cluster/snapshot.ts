/** The cluster as plain data. CPU is in cores, memory in bytes. docs/formats.md describes every field. */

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

/** The four factors of the genetic algorithm's eq. 1. All but speed are shares from 0 to 1. */
export type Credibility = { speed: number; idleness: number; uptime: number; success: number };

export type Node = Load & {
  id: string;
  hostname: string;
  role: "manager" | "worker";
  availability: "active" | "pause" | "drain";
  state: "ready" | "down" | "disconnected" | "unknown";
  labels: Labels;
  engineLabels: Labels;
  address?: string;
  platform?: Platform;
  /** Absent when unknown, and then taken to be complete. */
  plugins?: Plugin[];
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

/** A reason to leave a service alone that no label overrides: a deploy in progress, a cool-down, an engine bug. */
export type Hold = { reason: string; remedy?: string };

export type Service = {
  name: string;
  id?: string;
  mode: "replicated" | "global" | "replicated-job" | "global-job" | "job";
  image?: string;
  updateOrder: "stop-first" | "start-first";
  constraints: string[];
  preferences: string[];
  /** 0 is no limit. */
  maxReplicasPerNode: number;
  reservations: Load;
  labels: Labels;
  mounts: Mount[];
  /** Empty means any. */
  platforms: Platform[];
  plugins: Plugin[];
  hostPorts: HostPort[];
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
  holds: Hold[];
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
