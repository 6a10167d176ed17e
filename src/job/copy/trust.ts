import { fstatSync, statfsSync } from "node:fs";
import { SMALL_FILE } from "./content.js";
import type { Stat } from "./entries.js";
import { at, type Folders } from "./folders.js";
import { syncFolders } from "./programs.js";
import { unlessAborted } from "./turns.js";

/**
 * ext2 to ext4, XFS and Btrfs. Writing a page out makes it read-only in every mapping, and on these file systems the
 * fault that the next write causes sets the file's change time.
 */
const TIMES_MAPPED_WRITES = new Set([0xef53, 0x58465342, 0x9123683e]);
/** Longer than the coarsest time that they store, which is one second. */
const SETTLED_MS = 2000;
/** A write sets the time first and copies its data after, which for a large one can take long. */
const LONG_WRITE_MS = 60_000;

/** Says whether a file that is read from now on cannot change again without a new change time. */
export type Trust = (stat: Stat, wasReadTheSame: boolean) => boolean;

/** Syncs the source, so that a write through mmap shows in the change time like any other. */
export async function establishTrust(folders: Folders, signal: AbortSignal): Promise<Trust> {
  const known = folders.tops.filter((top) => TIMES_MAPPED_WRITES.has(statfsSync(at(top, ".")).type >>> 0));
  const devices = new Set(known.map((top) => fstatSync(top, { bigint: true }).dev));
  const beforeSync = Date.now();
  if (devices.size > 0) await unlessAborted(syncFolders(folders), signal);
  if (signal.aborted) return () => false;
  return (stat, wasReadTheSame) => {
    const age = beforeSync - Number(stat.changed) / 1e6;
    return devices.has(stat.dev) && age > (stat.size <= SMALL_FILE || wasReadTheSame ? SETTLED_MS : LONG_WRITE_MS);
  };
}
