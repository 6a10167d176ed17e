import { closeSync } from "node:fs";
import { copyRows } from "./block-sums.js";
import { isZero, openFound, PAGE, readTarget, SMALL_FILE, smallSum, type Reader } from "./content.js";
import { differenceOf, KIND, type Entry, type Index } from "./entries.js";
import { CopyError } from "./errors.js";
import { isBefore, type Folders, type Path } from "./folders.js";
import { HardLinks } from "./hard-links.js";
import { sendLargeFile } from "./large-file.js";
import type { Outbox } from "./outbox.js";
import { entryOf, linkEntry, scan, type Found, type Item } from "./scan.js";
import type { Trust } from "./trust.js";

export type PassSetup = {
  folders: Folders;
  reader: Reader;
  outbox: Outbox;
  /** What the target holds before the pass, and the empty index of what it holds after. */
  previous: Index;
  next: Index;
  /** The last pass has none, since nothing is skipped after it. */
  trust: Trust | undefined;
  signal: AbortSignal;
  newSerial(): number;
  onProgress(doneBytes: number): void;
};

export function sourceChanged(folders: Folders, path: Path): CopyError {
  return new CopyError(
    `${folders.show(path)} changed on the source during the last pass, so something still writes there.`,
  );
}

function hasZeroPage(data: Buffer): boolean {
  for (let start = 0; start < data.length; start += PAGE) if (isZero(data.subarray(start, start + PAGE))) return true;
  return false;
}

export function textBytesOf({ path, content, xattrs }: Entry): number {
  return xattrs.reduce((sum, [key, value]) => sum + key.length + 4 * value.length, 100 + path.length + content.length);
}

/** One walk over the source, which sends whatever differs from the previous index. */
export class Pass {
  files = 0;
  bytes = 0;
  private readonly setup: PassSetup;
  private readonly links = new HardLinks();
  /** The folder last removed from the target, with a slash. What it held needs no steps. */
  private removed = "/";

  constructor(setup: PassSetup) {
    this.setup = setup;
  }

  async run(): Promise<void> {
    const { folders, previous, outbox, signal } = this.setup;
    let reached: Path | undefined;
    try {
      walking: for await (const items of scan(folders, previous)) {
        for (const item of items) {
          if (signal.aborted) break walking;
          reached = (item.found ?? item.old)!.path;
          try {
            const sending = this.visit(item);
            if (sending) await sending;
          } catch (error) {
            throw folders.cannot("read", reached, error);
          }
          if (outbox.needsPause) {
            this.setup.onProgress(this.bytes);
            await outbox.pause();
          }
        }
      }
    } finally {
      this.links.close();
    }
    if (!signal.aborted) return;
    for (const old of previous.entries()) {
      if ((reached === undefined || isBefore(reached, old.path)) && !old.path.startsWith(this.removed)) this.keep(old);
      if (outbox.needsPause) await outbox.pause();
    }
  }

  /** Returns a promise only for a large file, since awaiting each small one would slow the walk. */
  private visit({ found, old, isUnchanged, xattrs }: Item): Promise<void> | void {
    if (!found) return this.remove(old);
    const first = this.links.find(found.path, found.stat);
    if (first) {
      if (old?.kind !== KIND.link || old.serial !== first.serial) {
        this.remove(old);
        this.setup.outbox.add(["link", found.path, first.path], undefined, found.path.length + first.path.length);
      }
      this.files++;
      return this.setup.next.add(linkEntry(found, first.path, first.serial));
    }
    if (isUnchanged) {
      this.keep(old!);
      return this.count(found, old!);
    }
    if (found.kind === KIND.folder && old?.kind !== KIND.folder && found.path.includes("/")) {
      this.remove(old);
      this.setup.outbox.add(["folder", found.path], undefined, found.path.length + 16);
    }
    // Files may already have been listed in a folder that has vanished, so the target needs it all the same.
    if (!xattrs) return this.skipVanished(found, found.kind === KIND.folder ? entryOf(found, []) : old);
    const entry = entryOf(found, xattrs);
    if (found.kind === KIND.file) return this.sendFile(found, entry, old);
    if (found.kind === KIND.folder) return this.record(found, entry, old);
    const target = found.kind === KIND.symlink ? readTarget(found) : "";
    if (target === undefined) return this.skipVanished(found, old);
    entry.content = target;
    return this.sendWhole(found, entry, old);
  }

  private sendFile(found: Found, entry: Entry, old: Entry | undefined): Promise<void> | void {
    const file = openFound(found);
    if (file === undefined) return this.skipVanished(found, old);
    let sending: Promise<void> | undefined;
    try {
      if (found.stat.size <= SMALL_FILE) {
        const data = this.setup.reader.readSmall(file, found.stat.size);
        entry.content = smallSum(data);
        if (found.stat.holeBytes < PAGE || !hasZeroPage(data)) return this.sendWhole(found, entry, old, data);
      }
      sending = this.sendBlocks(file, found, entry, old).finally(() => closeSync(file));
      return sending;
    } finally {
      if (!sending) closeSync(file);
    }
  }

  private sendWhole(found: Found, entry: Entry, old: Entry | undefined, data?: Buffer): void {
    if (old && !old.blocks && !differenceOf(entry, old)) entry.serial = old.serial;
    else {
      const { path, kind, meta, accessed, xattrs, content } = entry;
      this.remove(old);
      entry.serial = this.setup.newSerial();
      const target = kind === KIND.symlink ? content : "";
      this.setup.outbox.add(
        ["make", path, kind, [meta, accessed, xattrs], target, data?.length ?? 0],
        data,
        textBytesOf(entry),
      );
    }
    this.record(found, entry, old);
  }

  private async sendBlocks(file: number, found: Found, entry: Entry, old: Entry | undefined): Promise<void> {
    // No program at hand can take an attribute off a file, so a file that has lost one is made anew.
    const canPatch = old?.blocks && old.xattrs.every(([key]) => entry.xattrs.some(([kept]) => kept === key));
    if (!canPatch) this.remove(old);
    const onRead = (offset: number): void => this.setup.onProgress(this.bytes + offset);
    const isNew = await sendLargeFile({ ...this.setup, file, found, entry, base: canPatch ? old : undefined, onRead });
    entry.serial = isNew ? this.setup.newSerial() : old!.serial;
    this.record(found, entry, old);
  }

  private record(found: Found, entry: Entry, old: Entry | undefined): void {
    const { trust, next } = this.setup;
    const isSame = old !== undefined && old.stamp === entry.stamp && !differenceOf(entry, old);
    // After the last pass, what it had to send is read once more, to find a writer that leaves no new time.
    entry.trusted = entry.meta !== "" && (trust ? trust(found.stat, isSame) : isSame);
    next.add(entry);
    this.count(found, entry);
  }

  private count({ path, kind, stat }: Found, { serial }: Entry): void {
    if (kind === KIND.folder) return;
    this.links.add(path, stat, serial);
    this.files++;
    if (kind === KIND.file) this.bytes += stat.size;
  }

  private keep(old: Entry): void {
    const { previous, next } = this.setup;
    next.add(old.blocks ? { ...old, blocks: copyRows(previous.blocks, old.blocks, next.blocks) } : old);
  }

  /** The target keeps what it has until the next pass, which may find the name again and build on it. */
  private skipVanished({ path }: Found, old: Entry | undefined): void {
    if (!this.setup.trust) throw sourceChanged(this.setup.folders, path);

    if (old) this.keep({ ...old, trusted: false });
  }

  private remove(old: Entry | undefined): void {
    if (!old || old.path.startsWith(this.removed)) return;
    this.setup.outbox.add(["remove", old.path], undefined, old.path.length + 16);
    if (old.kind === KIND.folder) this.removed = `${old.path}/`;
  }
}
