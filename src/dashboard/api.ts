/** What the page is given. Its imports must need none of Node's types, since the page's build has none. */
import type { Block } from "../base/blocks.js";

export type Share = { cpu: number; memory: number };

/** Cores and bytes. */
export type TaskView = Share & { name: string; service: string };

export type NodeView = {
  id: string;
  hostname: string;
  role: string;
  /** How its load is known, or why it takes no part. */
  status: string;
  isDown: boolean;
  size: Share;
  used: Share;
  tasks: TaskView[];
};

export type ServiceView = {
  name: string;
  labels: Record<string, string>;
  pin?: string;
  running: number;
  /** Absent for a service that has no count of replicas. */
  wanted?: number;
  hostnames: string[];
  /** Of all its tasks, in cores and bytes. Absent when none is measured. */
  load?: Share;
};

export type EdgeView = { from: string; to: string; bytesPerSecond: number; crossing: number };

export type PlanView = {
  id: number;
  at: number;
  status: string;
  headline: string;
  /** The window of its figures. */
  basis?: string;
  /** Why the daemon did not carry it out. */
  held?: string;
  /** Absent when it has no moves, or can no longer be applied. */
  command?: string;
  nodes: { hostname: string; before: Share; after: Share }[];
  moves: { replica: string; from: string; to: string; reason: string }[];
  skipped: { service: string; reason: string; remedy?: string }[];
  unlocks: { gain: number; command: string }[];
  warnings: string[];
};

/** An action, a plan or maintenance that is under way. `step` counts from 0, among `steps`. */
export type WorkView = { title: string; detail?: string; since: number; steps: string[]; step: number };

export type Overview = {
  at: number;
  mode: string;
  simulated: boolean;
  /** The window of every load in it, as a clause. */
  basis: string;
  /** The window of its traffic, as a clause. */
  trafficBasis: string;
  /** The share above which a node is hot. */
  hot: number;
  alerts: string[];
  work: WorkView[];
  nodes: NodeView[];
  services: ServiceView[];
  traffic: EdgeView[];
  plan?: PlanView;
};

/** Worst first. */
export const SEVERITIES = ["critical", "warning", "notice"] as const;

/** One thing that needs attention. `kind` is a plural noun for others like it. `names` are its nodes and services. */
export type Concern = {
  kind: string;
  severity: (typeof SEVERITIES)[number];
  title: string;
  evidence: string[];
  advice?: string;
  command: string;
  names: string[];
  since?: number;
};

/** An answer that `isPartial` is asked for again soon, since the rest is being worked out. */
export type Answer = { isPartial?: boolean };

/** `unchecked` says what is missing from `concerns`, and why. */
export type AttentionView = Answer & { concerns: Concern[]; unchecked: string[] };

/** `at` is when a slow answer was worked out. */
export type Section = { title: string; blocks: Block[]; at?: number };

export type EventView = { at: number; what: string; detail: string };

/** The page of a node or a service. */
export type SubjectView = Answer & {
  name: string;
  summary: string;
  /** A node's utilisation, by each way of measuring it. */
  gauges: { basis: string; used: Share }[];
  concerns: Concern[];
  sections: Section[];
  events: EventView[];
};

export type SectionsView = Answer & { sections: Section[] };

/** A value for each of a chart's times. It is null where nothing was measured. */
export type Series = Record<keyof Share, (number | null)[]>;

/** Utilisation over time. `step` is in milliseconds. */
export type LoadView = { basis: string; step: number; times: number[]; nodes: (Series & { hostname: string })[] };

/** Cores and bytes over time. A limit or a reservation of 0 is none. */
export type ServiceLoadView = {
  basis: string;
  step: number;
  times: number[];
  busiest: Series;
  /** Absent for a single replica. */
  mean?: Series;
  limit: Share;
  reservation: Share;
};

/** The requests that entered at one service. Times are milliseconds. */
export type ResponseView = {
  application: string;
  service: string;
  perSecond: number;
  mean: number;
  p95: number;
  goal?: { time: number; verdict: string; isMissed: boolean };
};

export type LimitsView = {
  limits: {
    service: string;
    replica: string;
    node: string;
    limit: string;
    origin: string;
    wanted: string;
    actual: string;
    state: string;
    reason: string;
  }[];
  /** The services with `limits=auto`, and the share of its active time that each may wait. */
  protections: { service: string; target: string; source: string; state: string; reason: string }[];
  /** What the nodes have set on tasks for a protected service's sake, which is `victim`. */
  holds: { service: string; replica: string; node: string; victim: string; since: string; how: string }[];
  notes: string[];
  /** The window of `responses`, as a clause. */
  basis: string;
  /** Those that miss their goal come first, and then the slowest. */
  responses: ResponseView[];
  unmapped: string[];
};

export const RANGES = { "15m": "15 minutes", "1h": "hour", "6h": "6 hours", "1d": "day", "7d": "week" };
