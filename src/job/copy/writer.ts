import {
  chmodSync,
  closeSync,
  constants,
  fstatSync,
  ftruncateSync,
  mkdirSync,
  openSync,
  rmdirSync,
  unlinkSync,
} from "node:fs";
import { Batch, type Place } from "./batch.js";
import type { Durability } from "./durability.js";
import { KIND, parseMeta } from "./entries.js";
import { codeOf, CopyError } from "./errors.js";
import { at, descriptors, FOLDER_FLAGS, type Folders, type Path } from "./folders.js";
import type { Attributes, Step } from "./messages.js";
import { sortedNames } from "./names.js";
import { Archive } from "./pax.js";
import { readFully, Spool, writeFully } from "./spool.js";
import { inBackground, isTurnOver, nextTurn } from "./turns.js";

const { O_CREAT, O_EXCL, O_NOFOLLOW, O_NONBLOCK, O_RDONLY, O_WRONLY } = constants;
const COPY_BYTES = 512 * 1024;

export type Change = Exclude<Step, ["survey" | "expect" | "seal", ...unknown[]]>;
type OpenFile = { path: Path; file: number; base: number | undefined };

/** The open folders from a top folder down to the one last asked for. Steps come in the walk's order, so few change. */
class Descent {
  private readonly levels: { name: string; folder: number }[] = [];
  private path: Path | undefined;
  private readonly tops: number[];
  private readonly retire: (folder: number) => void;

  constructor(tops: number[], retire: (folder: number) => void) {
    this.tops = tops;
    this.retire = retire;
  }

  /** Opens one name at a time and follows no symbolic link, so no path leads out of the top folder. */
  folderAt(path: Path): number {
    if (path !== this.path) {
      const names = path.split("/");
      const kept = this.levels.findIndex((level, depth) => level.name !== names[depth]);
      if (kept >= 0) this.leave(kept);
      this.path = undefined;
      for (const name of names.slice(this.levels.length)) {
        const above = this.levels.at(-1)?.folder;
        const top = this.tops[Number(name)];
        if (above === undefined && (top === undefined || name === "")) throw new Error("there is no such volume");
        const opened = above === undefined ? at(top!, ".") : at(above, checked(name));
        this.levels.push({ name, folder: openSync(opened, FOLDER_FLAGS) });
      }
      this.path = path;
    }
    return this.levels.at(-1)!.folder;
  }

  placeOf(path: Path): Place {
    const slash = path.lastIndexOf("/");
    return { path, folder: this.folderAt(path.slice(0, Math.max(slash, 0))), name: checked(path.slice(slash + 1)) };
  }

  leave(depth = 0): void {
    for (const { folder } of this.levels.splice(depth)) this.retire(folder);
    this.path = undefined;
  }
}

function checked(name: string): string {
  if (/^\.{0,2}$|[\u0100-\uffff]/.test(name) || name.includes("\0")) throw new Error("its name is not allowed");
  return name;
}

async function removeAll(parent: number, name: string, spool: Spool): Promise<void> {
  try {
    return unlinkSync(at(parent, name));
  } catch (error) {
    if (codeOf(error) !== "EISDIR") throw error;
  }
  const folder = openSync(at(parent, name), FOLDER_FLAGS);
  try {
    const names = await sortedNames(folder, spool);
    for (let inner = names.next(); !inner.done; inner = names.next()) {
      await removeAll(folder, inner.value, spool);
      if (isTurnOver()) await nextTurn();
    }
  } finally {
    closeSync(folder);
  }
  rmdirSync(at(parent, name));
}

/** Opens a file that an earlier pass wrote, even if its mode forbids its owner to write. */
function reopen({ folder, name }: Place, flags: number): number {
  const readable = openSync(at(folder, name), O_RDONLY | O_NOFOLLOW | O_NONBLOCK);
  try {
    if (!fstatSync(readable).isFile()) throw new Error("something else has replaced it");
    chmodSync(`${descriptors()}/${readable}`, 0o600);
    return openSync(`${descriptors()}/${readable}`, flags);
  } finally {
    closeSync(readable);
  }
}

/** Carries out the sender's steps in the target's folders. */
export class Writer {
  private readonly folders: Folders;
  private readonly descent: Descent;
  /** For the first names of hard links, which lie anywhere earlier in the walk. */
  private readonly linkDescent: Descent;
  private readonly copyBuffer = Buffer.allocUnsafeSlow(COPY_BYTES);
  private batch: Batch;
  /** One batch runs while the next is gathered, each with an archive of its own. */
  private running: Promise<void> = Promise.resolve();
  private spareArchive = new Archive();
  private current: OpenFile | undefined;
  private readonly signal: AbortSignal;
  private readonly durability: Durability;

  constructor(folders: Folders, durability: Durability, signal: AbortSignal) {
    this.durability = durability;
    this.folders = folders;
    this.signal = signal;
    this.batch = new Batch(folders, new Archive());
    const retire = (folder: number): void => void this.batch.open.push(folder);
    this.descent = new Descent(folders.tops, retire);
    this.linkDescent = new Descent(folders.tops, retire);
  }

  /** Returns a promise only if there is something to wait for. */
  apply(step: Change, take: (length: number) => Buffer): Promise<void> | undefined {
    const path = typeof step[1] === "string" ? step[1] : (this.current?.path ?? "0");
    const failed = (error: unknown): never => {
      throw this.folders.cannot("write", path, error);
    };
    try {
      return this.carryOut(step, take)?.catch(failed) ?? (this.batch.isFull ? this.startBatch() : undefined);
    } catch (error) {
      return failed(error);
    }
  }

  async close(): Promise<void> {
    if (this.current) this.closeFile(null);
    this.descent.leave();
    this.linkDescent.leave();
    await Promise.allSettled([this.running]);
    this.batch.close();
  }

  private carryOut(step: Change, take: (length: number) => Buffer): Promise<void> | void {
    switch (step[0]) {
      case "make": {
        const [, path, kind, attributes, target, length] = step;
        // A hard link in an archive could name any file on the host.
        if (kind === KIND.link || !Object.values(KIND).includes(kind)) throw new Error("its kind is not known");
        const place =
          kind === KIND.folder ? { path, folder: this.descent.folderAt(path), name: "." } : this.descent.placeOf(path);
        return this.batch.make(place, kind, attributes, target, kind === KIND.file ? take(length) : undefined);
      }
      case "folder": {
        const { folder, name } = this.descent.placeOf(step[1]);
        return mkdirSync(at(folder, name), 0o700);
      }
      case "remove": {
        const { folder, name } = this.descent.placeOf(step[1]);
        const spool = new Spool();
        return removeAll(folder, name, spool).finally(() => spool.close());
      }
      case "link":
        return this.batch.link(this.linkDescent.placeOf(step[2]), this.descent.placeOf(step[1]));
      case "open":
        return this.openFile(this.descent.placeOf(step[1]), step[2]);
      case "write":
        return writeFully(this.current!.file, take(step[2]), step[1]);
      case "copy":
        return this.copy(step[1], step[2], step[3]);
      case "close":
        return this.closeFile(step[1]);
      case "settle":
        this.descent.leave();
        this.linkDescent.leave();
        return this.startBatch().then(() => this.running);
      default:
        throw new CopyError("The source and the target run different versions of swarmopt.");
    }
  }

  private openFile(place: Place, how: "new" | "patch" | "rebuild"): void {
    const { path, folder, name } = place;
    const base = how === "rebuild" ? reopen(place, O_RDONLY) : undefined;
    try {
      if (how === "rebuild") unlinkSync(at(folder, name));
      const file =
        how === "patch" ? reopen(place, O_WRONLY) : openSync(at(folder, name), O_WRONLY | O_CREAT | O_EXCL, 0o600);
      this.current = { path, file, base };
    } catch (error) {
      if (base !== undefined) closeSync(base);
      throw error;
    }
  }

  private copy(from: number, offset: number, bytes: number): void {
    const { file, base } = this.current!;
    for (let done = 0; done < bytes; done += COPY_BYTES) {
      const part = this.copyBuffer.subarray(0, Math.min(COPY_BYTES, bytes - done));
      if (readFully(base!, part, from + done) < part.length) throw new Error("something else has shortened it");
      writeFully(file, part, offset + done);
    }
  }

  private closeFile(attributes: Attributes | null): void {
    const { path, file, base } = this.current!;
    this.current = undefined;
    if (base !== undefined) closeSync(base);
    this.batch.open.push(file);
    if (!attributes) return;
    const { size } = parseMeta(attributes[0]);
    ftruncateSync(file, size);
    this.durability.syncEarly(path, file, size);
    this.batch.finishFile(this.descent.placeOf(path), file, attributes);
  }

  private async startBatch(): Promise<void> {
    await this.running;
    this.signal.throwIfAborted();
    const full = this.batch;
    this.batch = new Batch(this.folders, this.spareArchive);
    this.spareArchive = full.archive;
    this.running = inBackground(full.run().finally(() => full.close()));
  }
}
