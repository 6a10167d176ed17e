import { closeSync, fstatSync, lstatSync, openSync } from "node:fs";
import {
  KIND,
  kindOf,
  metaOf,
  stampOf,
  statOf,
  type Entry,
  type Stat,
  type Index,
  type Kind,
  type Xattrs,
} from "./entries.js";
import { hasVanished } from "./errors.js";
import { at, FOLDER_FLAGS, isBefore, type Folders, type Path } from "./folders.js";
import { sortedNames } from "./names.js";
import { Spool } from "./spool.js";
import { inBackground, isTurnOver, nextTurn } from "./turns.js";
import { readXattrs, type Subject } from "./xattrs.js";

const ITEMS_A_BATCH = 2000;
const FOLDERS_A_BATCH = 200;

/** A file that exists now, as `name` in the open `folder`. A folder is "." in itself. */
export type Found = {
  path: Path;
  folder: number;
  name: string;
  stat: Stat;
  kind: Kind;
  meta: string;
  stamp: string;
};

/** One path, as it is now and as the previous walk left it. */
export type Item = {
  found: Found | undefined;
  old: Entry | undefined;
  isUnchanged: boolean;
  /** Unset if the file vanished before they were read. */
  xattrs: Xattrs | undefined;
};

type Level = { path: Path; folder: number; names: Iterator<string, undefined>; previous: string };

/** Goes through the folders in order, one name at a time from an open folder, so no symbolic link is followed. */
class Walk {
  /** Folders that the walk has left, and that stay open until their files have been dealt with. */
  readonly left: number[] = [];
  private readonly levels: Level[] = [];
  private readonly spool = new Spool();
  private readonly folders: Folders;
  private nextTop = 0;

  constructor(folders: Folders) {
    this.folders = folders;
  }

  /** The next file. Once a folder is returned, `enter` must be called for it. */
  next(): Found | undefined {
    for (;;) {
      const level = this.levels.at(-1);
      if (!level) {
        const top = this.folders.tops[this.nextTop];
        return top === undefined ? undefined : this.look(String(this.nextTop++), top, ".");
      }
      const name = level.names.next().value;
      if (name === undefined) this.left.push(this.levels.pop()!.folder);
      // A name that is removed and made again during the listing can come twice.
      else if (name !== level.previous) {
        level.previous = name;
        const found = this.look(`${level.path}/${name}`, level.folder, name);
        if (found) return found;
      }
    }
  }

  async enter({ path, folder }: Found): Promise<void> {
    const level: Level = { path, folder, names: [].values(), previous: "" };
    this.levels.push(level);
    try {
      level.names = await sortedNames(folder, this.spool);
    } catch (error) {
      if (!hasVanished(error)) throw this.folders.cannot("read", path, error);
    }
  }

  close(): void {
    for (const folder of [...this.left, ...this.levels.map((level) => level.folder)]) closeSync(folder);
    this.spool.close();
  }

  private look(path: Path, folder: number, name: string): Found | undefined {
    try {
      let stat = lstatSync(at(folder, name), { bigint: true });
      const kind = kindOf(stat);
      if (kind === undefined) return undefined;
      if (kind === KIND.folder) {
        [folder, name] = [openSync(at(folder, name), FOLDER_FLAGS), "."];
        stat = fstatSync(folder, { bigint: true });
      }
      return { path, folder, name, stat: statOf(stat), kind, meta: metaOf(stat, kind), stamp: stampOf(stat) };
    } catch (error) {
      if (hasVanished(error) && name !== ".") return undefined;
      throw this.folders.cannot("read", path, error);
    }
  }
}

type Batch = { items: Item[]; left: number[]; ready: Promise<void> };

async function addXattrs(items: Item[], folders: Folders): Promise<void> {
  const unknown = items.filter((item) => item.found && !item.xattrs);
  const subjects = unknown.map(({ found }): Subject => ({
    path: found!.path,
    name: `${found!.folder}/${found!.name}`,
  }));
  await readXattrs(subjects, folders);
  for (const [index, item] of unknown.entries()) item.xattrs = subjects[index]!.xattrs;
}

/** Walks the folders beside the previous index. A batch's folders are open until the next batch is asked for. */
export async function* scan(folders: Folders, previous: Index): AsyncGenerator<Item[]> {
  const walk = new Walk(folders);
  const olds = previous.entries();
  const batches: Batch[] = [];
  try {
    let old = olds.next().value;
    let found: Found | undefined;
    for (let isOver = false; !isOver || batches.length > 0;) {
      const items: Item[] = [];
      while (!isOver && items.length < ITEMS_A_BATCH && walk.left.length < FOLDERS_A_BATCH) {
        if (!found && (found = walk.next())?.kind === KIND.folder) await walk.enter(found!);
        if (old && (!found || isBefore(old.path, found.path))) {
          items.push({ found: undefined, old, isUnchanged: false, xattrs: undefined });
          old = olds.next().value;
        } else if (found) {
          const same = old?.path === found.path ? old : undefined;
          const isUnchanged =
            same !== undefined && same.trusted && same.stamp === found.stamp && same.meta === found.meta;
          items.push({ found, old: same, isUnchanged, xattrs: isUnchanged ? same.xattrs : undefined });
          if (same) old = olds.next().value;
          found = undefined;
        } else isOver = true;
        if (items.length % 64 === 0 && isTurnOver()) await nextTurn();
      }
      // tar reads the attributes of one batch while the caller works on the batch before.
      if (items.length > 0)
        batches.push({ items, left: walk.left.splice(0), ready: inBackground(addXattrs(items, folders)) });
      if (batches.length > (isOver ? 0 : 1)) {
        await batches[0]!.ready;
        yield batches[0]!.items;
        for (const folder of batches.shift()!.left) closeSync(folder);
      }
    }
  } finally {
    await Promise.allSettled(batches.map((batch) => batch.ready));
    for (const folder of batches.flatMap((batch) => batch.left)) closeSync(folder);
    walk.close();
  }
}

/** The entry of a file that was just read, before its content is known. */
export function entryOf({ path, kind, meta, stat, stamp }: Found, xattrs: Xattrs): Entry {
  const accessed = String(stat.accessed);
  return { path, kind, meta, content: "", xattrs, accessed, stamp, trusted: false, serial: 0, blocks: null };
}

/** The entry of a later name of a file. All else about it is described under the first name. */
export function linkEntry({ path, stamp }: Found, first: Path, serial: number): Entry {
  return {
    path,
    kind: KIND.link,
    meta: "",
    content: first,
    xattrs: [],
    accessed: "",
    stamp,
    trusted: false,
    serial,
    blocks: null,
  };
}
