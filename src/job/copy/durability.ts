import { closeSync, fsync, openSync } from "node:fs";
import { promisify } from "node:util";
import { openFound } from "./content.js";
import { KIND } from "./entries.js";
import { at, FOLDER_FLAGS, type Folders } from "./folders.js";
import { syncFolders } from "./programs.js";
import type { Found } from "./scan.js";
import { inBackground } from "./turns.js";

const MAX_SINGLE_SYNCS = 256;

/**
 * Gets the target onto its disk. Syncing a whole file system also waits for every other service's writes,
 * so the last pass syncs what it changed one by one, if that is little.
 */
export class Durability {
  private readonly folders: Folders;
  private all: Promise<unknown> = Promise.resolve();
  private singles = 0;

  constructor(folders: Folders) {
    this.folders = folders;
  }

  /** Every sync so far, since the kernel reports a failed write only once. */
  get done(): Promise<unknown> {
    return this.all;
  }

  syncAll(): void {
    this.add(syncFolders(this.folders));
  }

  /** Must be given each file and folder that has changed since the last `syncAll`, after the last write to any. */
  syncChanged(found: Found): void {
    if (this.singles > MAX_SINGLE_SYNCS) return;
    const { kind, folder, path } = found;
    // Links, pipes and devices cannot be opened to be synced.
    const file =
      kind === KIND.folder
        ? openSync(at(folder, "."), FOLDER_FLAGS)
        : kind === KIND.file
          ? openFound(found)
          : undefined;
    this.singles += file === undefined ? Infinity : 1;
    if (this.singles > MAX_SINGLE_SYNCS) this.syncAll();
    if (file === undefined) return;
    const failed = (error: unknown): never => {
      throw this.folders.cannot("sync", path, error);
    };
    this.add(
      promisify(fsync)(file)
        .catch(failed)
        .finally(() => closeSync(file)),
    );
  }

  private add(sync: Promise<void>): void {
    this.all = inBackground(Promise.all([this.all, sync]));
  }
}
