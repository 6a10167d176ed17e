import { closeSync, fsync, openSync } from "node:fs";
import { promisify } from "node:util";
import { openFound } from "./content.js";
import { KIND } from "./entries.js";
import { at, descriptors, FOLDER_FLAGS, type Folders, type Path } from "./folders.js";
import { syncFolders } from "./programs.js";
import type { Found } from "./scan.js";
import { inBackground } from "./turns.js";

const MAX_SINGLE_SYNCS = 256;
const EARLY_SYNC_BYTES = 8 << 20;
const MAX_EARLY_SYNCS = 4;

/**
 * Gets the target onto its disk. Syncing a whole file system also waits for every other service's writes,
 * so the last pass syncs what it changed one by one, if that is little.
 */
export class Durability {
  private readonly folders: Folders;
  private all: Promise<unknown> = Promise.resolve();
  private singles = 0;
  private underWay = 0;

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

  /** Starts on a large file that was just written, so that the disk works while the rest arrives. */
  syncEarly(path: Path, file: number, size: number): void {
    if (size >= EARLY_SYNC_BYTES && this.underWay < MAX_EARLY_SYNCS)
      this.syncAndClose(path, openSync(`${descriptors()}/${file}`, "r"));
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
    if (file !== undefined) this.syncAndClose(path, file);
  }

  private syncAndClose(path: Path, file: number): void {
    this.underWay++;
    const failed = (error: unknown): never => {
      throw this.folders.cannot("sync", path, error);
    };
    this.add(
      promisify(fsync)(file)
        .catch(failed)
        .finally(() => {
          this.underWay--;
          closeSync(file);
        }),
    );
  }

  private add(sync: Promise<void>): void {
    this.all = inBackground(Promise.all([this.all, sync]));
  }
}
