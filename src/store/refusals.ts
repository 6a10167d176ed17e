import type { Database } from "./database.js";

/** The reports that a connection could not store. They are remembered in memory, since the disk is what failed. */

type Refusal = { at: number; reason: string };

const refusals = new WeakMap<Database, Map<string, Refusal>>();

export function noteRefused(database: Database, nodeId: string, refusal: Refusal): void {
  refusals.set(database, (refusals.get(database) ?? new Map<string, Refusal>()).set(nodeId, refusal));
}

export function noteStored(database: Database, nodeId: string): void {
  refusals.get(database)?.delete(nodeId);
}

/** Why some node's latest report, if it came after `since`, was not stored. */
export function whyRefused(database: Database, since: number): string | undefined {
  return [...(refusals.get(database)?.values() ?? [])].find(({ at }) => at > since)?.reason;
}
