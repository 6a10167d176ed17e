import { DAY } from "../base/units.js";
import type { Database } from "./database.js";

const LATEST = "SELECT max(id) FROM node_states GROUP BY node_id";

/** Notes which nodes have gone down or come up since the last call. */
export function noteNodeStates(database: Database, nodes: readonly { id: string; state: string }[], now: number): void {
  const statement = database.prepare<[], [string, number]>(
    `SELECT node_id, ready FROM node_states WHERE id IN (${LATEST})`,
  );
  const known = new Map(statement.raw().all());
  const changed = nodes.filter(({ id, state }) => known.get(id) !== Number(state === "ready"));
  if (changed.length === 0) return;
  const add = database.prepare("INSERT INTO node_states (node_id, at, ready, is_change) VALUES (?, ?, ?, ?)");
  const write = database.transaction(() => {
    for (const { id, state } of changed) add.run(id, now, Number(state === "ready"), Number(known.has(id)));
  });
  write.immediate();
}

/** A node's last state is kept until it has neither changed nor reported since `goneBefore`. */
export function expireNodeStates(database: Database, now: number, goneBefore: number): void {
  database.prepare(`DELETE FROM node_states WHERE at < ? AND id NOT IN (${LATEST})`).run(now - DAY);
  database
    .prepare("DELETE FROM node_states WHERE at < ? AND node_id NOT IN (SELECT id FROM nodes)")
    .run(Math.min(goneBefore, now - DAY));
}

/** A node's id for each of its changes in the range. */
export function readNodeChanges(database: Database, from: number, to: number): string[] {
  const statement = database.prepare<number[], string>(
    "SELECT node_id FROM node_states WHERE is_change AND at > ? AND at <= ?",
  );
  return statement.pluck().all(from, to);
}
