/** What the page is given. It imports nothing, so that the page's build needs none of Node's types. */

export type Share = { cpu: number; memory: number };

/** Cores and bytes. */
export type TaskView = Share & { name: string; service: string };

export type NodeView = {
  id: string;
  hostname: string;
  role: string;
  /** How its load is known, or why it takes no part. */
  status: string;
  size: Share;
  used: Share;
  tasks: TaskView[];
};

export type ServiceView = { name: string; labels: Record<string, string>; pin?: string };
export type EdgeView = { from: string; to: string; bytesPerSecond: number; crossing: number };

export type PlanView = {
  id: number;
  at: number;
  status: string;
  headline: string;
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

export type Overview = {
  at: number;
  mode: string;
  basis: string;
  alerts: string[];
  /** The service that this daemon is moving now. */
  moving?: string;
  imbalance: number;
  peak: number;
  nodes: NodeView[];
  services: ServiceView[];
  traffic: EdgeView[];
  plan?: PlanView;
};

/** Utilisation at each of `times`, null where a node did not report. */
export type LoadView = {
  basis: string;
  times: number[];
  nodes: { hostname: string; cpu: (number | null)[]; memory: (number | null)[] }[];
  moves: { at: number; ok: boolean; message: string }[];
};

export type LimitsView = {
  limits: {
    service: string;
    node: string;
    limit: string;
    origin: string;
    wanted: string;
    actual: string;
    state: string;
    reason: string;
  }[];
  notes: string[];
  responses: { application: string; service: string; perSecond: number; mean: number; p95: number }[];
  unmapped: string[];
};

export type EventView = { at: number; what: string; detail: string };
