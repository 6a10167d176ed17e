import { LRUCache } from "lru-cache";
import type { Database } from "./database.js";

/** The reports that a connection could not store. They are remembered in memory, since the disk is what failed. */

type Refusal = { at: number; reason: string };

const MOST_NODES = 10_000;

const refusals = new WeakMap<Database, LRUCache<string, Refusal>>();

export function noteRefused(database: Database, nodeId: string, refusal: Refusal): void {
  refusals.set(
    database,
    (refusals.get(database) ?? new LRUCache<string, Refusal>({ max: MOST_NODES })).set(nodeId, refusal),
  );
}

export function noteStored(database: Database, nodeId: string): void {
  refusals.get(database)?.delete(nodeId);
}

/** Why some node's latest report, if it came after `since`, was not stored. */
export function whyRefused(database: Database, since: number): string | undefined {
  for (const { at, reason } of refusals.get(database)?.values() ?? []) if (at > since) return reason;
  return undefined;
}
