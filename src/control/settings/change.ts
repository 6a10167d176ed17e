import { isDeepStrictEqual } from "node:util";
import { UserError } from "../../base/errors.js";
import { formatBytes, SECOND } from "../../base/units.js";
import {
  entriesFor,
  readStoredSettings,
  SETTINGS_RECORD,
  STATE_LABEL,
  type StoredEntries,
  type StoredSettings,
} from "../../cluster/stored-settings.js";
import type { Swarm } from "../../cluster/swarm.js";
import { persist } from "../retry.js";

/** Every write goes whole through Raft, and every daemon reads the record every few seconds. */
export const MOST_STORED_BYTES = 256 * 1024;
const RETRY_LIMIT = 30 * SECOND;

export type Edit = (entries: StoredEntries) => StoredEntries;
export type Edited = { before: StoredSettings; after: StoredSettings };

/** Changes one service's stored settings by compare-and-swap. It takes no lease, so it works during a move. */
export function changeSettings(swarm: Swarm, service: string, edit: Edit, dryRun = false): Promise<Edited> {
  return persist(async () => {
    const { stored: before, record } = await readStoredSettings(swarm);
    const edited = { ...before, [service.toLowerCase()]: edit(entriesFor(before, service)) };
    const after = Object.fromEntries(Object.entries(edited).filter(([, entries]) => Object.keys(entries).length > 0));
    if (isDeepStrictEqual(after, before)) return { before, after };
    if (record && !(STATE_LABEL in record.labels))
      throw new UserError(
        `swarmopt keeps settings in a config named ${SETTINGS_RECORD}, but the swarm has another of that name. Give that one a new name.`,
      );
    const state = JSON.stringify(after);
    if (Buffer.byteLength(state) > MOST_STORED_BYTES)
      throw new UserError(
        `The stored settings would pass their limit of ${formatBytes(MOST_STORED_BYTES)}. Unset some (\`swarmopt set\` lists them), or use a rule in the config.`,
      );
    if (dryRun) return { before, after };
    if (record) await swarm.updateRecord(record, { ...record.labels, [STATE_LABEL]: state });
    else await swarm.createRecord(SETTINGS_RECORD, { [STATE_LABEL]: state }, "Managed by `swarmopt set`.\n");
    return { before, after };
  }, RETRY_LIMIT);
}
