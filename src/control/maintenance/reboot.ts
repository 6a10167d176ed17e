import { SECOND } from "../../base/units.js";
import type { LiveNode } from "../../cluster/swarm.js";
import type { Reboot } from "./record.js";

/**
 * Tells from a manager's list of nodes whether a node is back for good. Swarm reports a node as down only after three
 * missed heartbeats, about 16 s, so "ready" just after `ssh node reboot` means nothing, and a quick reboot never shows
 * as "down". What does show is that the leader writes the node whenever its engine connects anew.
 */

/** An engine that the command restarted just before it ended has connected again by then. */
const RECONNECTION = 5 * SECOND;

export const leaderOf = (nodes: readonly LiveNode[]): string | undefined =>
  nodes.find((node) => node.manager?.leader)?.id;

export const isUp = ({ state, manager }: LiveNode): boolean => state === "ready" && manager?.reachable !== false;

/** Times are those of one monotonic clock. */
export class RebootWatch {
  /** Whether its engine has been away, or has connected anew, since the command began. */
  hasRestarted = false;
  private wentDown = false;
  private endedAt: number | undefined;
  private upSince: number | undefined;
  private updatedAt: number;

  constructor(
    private readonly nodeId: string,
    private readonly reboot: Reboot,
  ) {
    this.updatedAt = reboot.updatedAt;
  }

  /** `nodes` is undefined while the swarm does not answer. */
  see(nodes: readonly LiveNode[] | undefined, now: number): void {
    const { leader, updatedAt, isLocal } = this.reboot;
    const node = nodes?.find(({ id }) => id === this.nodeId);
    if (!node || !isUp(node)) this.upSince = undefined;
    else if (this.upSince === undefined || node.updatedAt !== this.updatedAt) this.upSince = now;
    if (!node) {
      this.hasRestarted ||= isLocal && !nodes;
      return;
    }
    this.updatedAt = node.updatedAt;
    const isDown = node.state === "down";
    // A new leader writes every node.
    const isOwnWrite = node.updatedAt !== updatedAt && (leader === node.id || leader === leaderOf(nodes!));
    this.hasRestarted ||= isDown || isOwnWrite || node.manager?.reachable === false;
    // An earlier absence may have been an upgrade of Docker, with the reboot still to come.
    this.wentDown ||= isDown && this.endedAt !== undefined && now >= this.endedAt + RECONNECTION;
  }

  commandEnded(now: number): void {
    this.endedAt = now;
    this.upSince = undefined;
  }

  /** What is still awaited: that the node goes down, comes up, or stays up. Undefined once it is back. */
  awaited(now: number): "down" | "up" | "steady" | undefined {
    if (this.upSince === undefined) return "up";
    if (this.endedAt === undefined || (!this.wentDown && now < this.endedAt + this.reboot.waitDown)) return "down";
    return now < this.upSince + this.reboot.stayUp ? "steady" : undefined;
  }
}
