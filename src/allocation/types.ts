import type { Application } from "../cluster/application.js";

export const RESOURCES = ["cpu", "memory", "disk"] as const;
export type Resource = (typeof RESOURCES)[number];

/** Cores, bytes, and bytes a second read and written. */
export type Resources = Record<Resource, number>;

/** One service over the last interval, summed over its tasks. */
export type ServiceLoad = {
  use: Resources;
  /** The share of the time, 0 to 1, in which it had work waiting for CPU or was throttled. Absent when unknown. */
  waiting?: number;
  /** The amounts of the decision that was in force. Absent when it ran without limits. */
  allocation?: Resources;
};

/** An application without `response` is untraced: it may be a batch job that takes whatever it is given. */
export type ObservedApplication = Application & {
  /** The mean response time to meet, in milliseconds. */
  slo?: number;
};

/** All that a policy may know, and no more than a live swarm can tell. */
export type Observation = {
  applications: ObservedApplication[];
  /** By service name. A service of an application that is missing here counts as idle. */
  services: ReadonlyMap<string, ServiceLoad>;
  /** What these applications may have between them. */
  budget: Resources;
};

export type ServiceAllocation = {
  application: string;
  /** Its fraction of the budget. Each resource's shares sum to 1. */
  share: Resources;
  /** `share` times the budget. */
  amount: Resources;
  /** The part of `amount` that its measured use secures. The rest is the headroom that the network chose. */
  secured: Resources;
};

/** By service name. */
export type Allocation = Map<string, ServiceAllocation>;

export function eachResource(amount: (resource: Resource, column: number) => number): Resources {
  return { cpu: amount("cpu", 0), memory: amount("memory", 1), disk: amount("disk", 2) };
}
