import type { Deploy } from "./deploys.js";
import type { LiveNode, LiveTask } from "./swarm.js";

/** What the timeline needs to know of a swarm at one moment. Nothing that may be secret is in it. */

export type WatchedService = {
  id: string;
  name: string;
  createdAt: number;
  /** When its spec was last written. */
  writtenAt: number;
  deploy: Deploy;
  /** The one that `docker service rollback` would return to. */
  previous?: Deploy;
  /** What differs between those two, besides the image, resources and replicas. */
  changes: string[];
  /** Swarm's `UpdateStatus`. */
  rollout?: { state: string; startedAt: number };
  /** It is meant to end: a job, or a service that Swarm restarts only after a failure or a long delay. */
  mayEnd: boolean;
  /** Absent when they were not read this time. */
  tasks?: LiveTask[];
};

export type Activity = { at: number; nodes: LiveNode[]; services: WatchedService[] };

/** `all` asks for every service's tasks, and `urgent` names the services whose tasks must be among those read. */
export type ActivityQuery = { all: boolean; urgent: ReadonlySet<string> };
export type ActivityReader = (query: ActivityQuery) => Promise<Activity>;
