import type { Application } from "../cluster/application.js";

/** The tasks of one service on one node, over the last interval. */
export type Tenant = {
  service: string;
  tasks: number;
  /** Cores, summed over those tasks. */
  cpu: number;
  /** Bytes a second read and written, likewise. */
  disk: number;
  /** The mean share of the time in which a task had work waiting for a CPU. Absent when unknown. */
  waiting?: number;
};

export type NodeLoad = {
  id: string;
  cores: number;
  /** Cores in use, by tasks or not. */
  cpu: number;
  tenants: Tenant[];
};

export type ObservedApplication = Application & {
  /** The response time to meet, in milliseconds. */
  slo?: number;
};

/** By service name, the share of its active time that each protected service may spend waiting. */
export type Targets = ReadonlyMap<string, number>;

/** All that a policy may know, and no more than a live swarm can tell. */
export type Observation = {
  applications: ObservedApplication[];
  nodes: readonly NodeLoad[];
  /** Those under which it was measured. A service that is missing here is not protected, and gets no target. */
  targets: Targets;
};

/** Whether its requests were timed in the last interval. */
export function isTimed({ response }: Application): boolean {
  return response !== undefined && response.count > 0 && response.mean > 0;
}
