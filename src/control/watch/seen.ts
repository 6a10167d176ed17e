import { MINUTE } from "../../base/units.js";
import type { Deploy } from "../../cluster/deploys.js";

/** How the swarm looked last. It is kept in the database, so that what changed between two processes is found too. */

/** `slot` is a node's id for a global service. */
export type Failure = { at: number; slot: string };

export type SeenService = {
  name: string;
  deploy: Deploy;
  /** Tells the previous specs that are already accounted for. */
  earlier: string[];
  rollout?: string;
  /** The ended tasks that are in the timeline, for as long as Swarm lists them. */
  ended: string[];
  /** The latest, oldest first. */
  failures: Failure[];
  loop?: { since: number; failures: number };
};

export type SeenNode = {
  hostname: string;
  role: string;
  availability: string;
  /** Since when, and the services that ran on it. */
  down?: { since: number; services: string[] };
  hotSince?: number;
};

export type Seen = {
  /** Both by id. */
  services: Record<string, SeenService>;
  nodes: Record<string, SeenNode>;
  leader?: string;
  /** The id of the last OOM kill that is in the timeline. */
  oomKill: number;
};

export const nothingSeen = (): Seen => ({ services: {}, nodes: {}, oomKill: 0 });

/** `before` is the time of the look before this one, if there was one. */
export type Look = { at: number; before?: number };

export const utcTime = (at: number): string => `${new Date(at).toISOString().slice(0, 16).replace("T", " ")} UTC`;

/** For a change whose time Swarm does not keep. */
export function sometime({ at, before = at }: Look): string {
  return at - before > MINUTE ? ` That was at some time after ${utcTime(before)}, when swarmopt last looked.` : "";
}
