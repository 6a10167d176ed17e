import { closeSync } from "node:fs";
import { openFound, readTarget, SMALL_FILE, smallSum, type Reader } from "./content.js";
import { KIND, type Entry, type Index } from "./entries.js";
import type { Folders } from "./folders.js";
import { HardLinks } from "./hard-links.js";
import { entryOf, linkEntry, scan, type Found } from "./scan.js";
import { isTurnOver, nextTurn } from "./turns.js";

/** Longer than a tick of the kernel's clock, which is 10 ms at most. */
export const TICK_MS = 15;
const COARSE_TICK_MS = 2000;

export type Survey = {
  folders: Folders;
  previous: Index;
  reader: Reader;
  signal: AbortSignal;
  /** Takes each file before it is read. */
  onChanged?: (found: Found) => void;
  /** Takes each path as it really is, and as the previous index has it. */
  visit: (now: Entry | undefined, old: Entry | undefined) => void;
};

/** Describes the real files, and reads each one whose stamp does not prove it unchanged. Changes nothing. */
export async function survey({ folders, previous, reader, signal, onChanged, visit }: Survey): Promise<void> {
  const started = Date.now();
  const links = new HardLinks();
  try {
    for await (const items of scan(folders, previous)) {
      for (const { found, old, isUnchanged, xattrs } of items) {
        if (signal.aborted) return;
        const first = found && links.find(found.path, found.stat);
        let entry: Entry | undefined;
        if (first) entry = linkEntry(found, first.path, 0);
        else if (isUnchanged) entry = old;
        else if (found && xattrs) {
          let content: string | undefined;
          try {
            onChanged?.(found);
            const read = contentOf(found, reader, signal);
            content = typeof read === "object" ? await read : read;
          } catch (error) {
            throw folders.cannot("read", found.path, error);
          }
          if (signal.aborted) return;
          const tick = found.stat.changed % 1_000_000_000n === 0n ? COARSE_TICK_MS : TICK_MS;
          const trusted = Number(found.stat.changed) / 1e6 + tick <= started;
          if (content !== undefined) entry = Object.assign(entryOf(found, xattrs), { content, trusted });
          if (isTurnOver()) await nextTurn();
        }
        if (entry && found && !first && found.kind !== KIND.folder) links.add(found.path, found.stat, 0);
        visit(entry, old);
      }
    }
  } finally {
    links.close();
  }
}

function contentOf(
  found: Found,
  reader: Reader,
  signal: AbortSignal,
): string | undefined | Promise<string | undefined> {
  if (found.kind === KIND.symlink) return readTarget(found);
  if (found.kind !== KIND.file) return "";
  const file = openFound(found);
  if (file === undefined) return undefined;
  if (found.stat.size > SMALL_FILE) return reader.checksum(file, found.stat, signal).finally(() => closeSync(file));
  try {
    return smallSum(reader.readSmall(file, found.stat.size));
  } finally {
    closeSync(file);
  }
}
