import { createHash } from "node:crypto";
import type { BigIntStats } from "node:fs";
import type { Path } from "./folders.js";
import { Spool } from "./spool.js";

/** Tar's letters for the kinds of file. A link is a later name of a file that the walk has already met. */
export const KIND = { file: "0", link: "1", symlink: "2", character: "3", block: "4", folder: "5", pipe: "6" } as const;
export type Kind = (typeof KIND)[keyof typeof KIND];

/** Extended attributes, ACLs among them, as tar's keys and values in order. */
export type Xattrs = [key: string, value: string][];

/** The part of a file's status that is kept while it waits in a batch. The whole is several times larger. */
export type Stat = {
  size: number;
  holeBytes: number;
  links: number;
  dev: bigint;
  ino: bigint;
  changed: bigint;
  accessed: bigint;
};

export type Entry = {
  path: Path;
  kind: Kind;
  /** Mode, owner, group, modification time, size and device number. */
  meta: string;
  /** A file's checksum, or where a link points. */
  content: string;
  xattrs: Xattrs;
  accessed: string;
  /** Device, inode and change time, none of which a program can set. */
  stamp: string;
  /** Whether the same stamp proves that the file is still the same. */
  trusted: boolean;
  /** Counts the files made on the target, so that a hard link is renewed when its file is. */
  serial: number;
  /** Where the checksums of a large file's blocks lie in the index. */
  blocks: [from: number, to: number] | null;
};

type Row = [Path, Kind, string, string, Xattrs, string, string, 0 | 1, number, Entry["blocks"]];
export type Meta = { mode: number; uid: number; gid: number; modified: bigint; size: number; device: bigint };

const KIND_OF_FORMAT: Record<number, Kind> = {
  0o01: KIND.pipe,
  0o02: KIND.character,
  0o04: KIND.folder,
  0o06: KIND.block,
  0o10: KIND.file,
  0o12: KIND.symlink,
};

/** A socket has no kind: it means nothing without the process that listens on it. */
export function kindOf(stat: BigIntStats): Kind | undefined {
  return KIND_OF_FORMAT[Number(stat.mode) >> 12];
}

export function statOf({ size, blocks, nlink, dev, ino, ctimeNs, atimeNs }: BigIntStats): Stat {
  const holeBytes = Number(size) - 512 * Number(blocks);
  return { size: Number(size), holeBytes, links: Number(nlink), dev, ino, changed: ctimeNs, accessed: atimeNs };
}

export function metaOf(stat: BigIntStats, kind: Kind): string {
  const size = kind === KIND.file ? stat.size : 0;
  const device = kind === KIND.character || kind === KIND.block ? stat.rdev : 0;
  return `${Number(stat.mode) & 0o7777} ${stat.uid} ${stat.gid} ${stat.mtimeNs} ${size} ${device}`;
}

export function parseMeta(meta: string): Meta {
  const [mode, uid, gid, modified, size, device] = meta.split(" ");
  return {
    mode: Number(mode),
    uid: Number(uid),
    gid: Number(gid),
    modified: BigInt(modified!),
    size: Number(size),
    device: BigInt(device!),
  };
}

export function stampOf(stat: BigIntStats): string {
  return `${stat.dev}:${stat.ino}:${stat.ctimeNs}`;
}

export function isSameInode(a: string, b: string): boolean {
  return a.startsWith(b.slice(0, b.lastIndexOf(":") + 1));
}

export type Description = Pick<Entry, "path" | "kind" | "meta" | "content" | "xattrs">;

/** What must be equal on both sides, or else the part that is not. */
export function differenceOf(a: Description, b: Description): string | undefined {
  if (a.kind !== b.kind) return "kind of file";
  if (a.content !== b.content) return "content";
  if (a.meta !== b.meta) return "size, owner, mode or time";
  if (a.xattrs.length + b.xattrs.length > 0 && JSON.stringify(a.xattrs) !== JSON.stringify(b.xattrs))
    return "extended attributes";
  return undefined;
}

const ROWS_A_WRITE = 250;

/** What one walk found, in the walk's order, on disk. */
export class Index {
  readonly blocks = new Spool();
  private readonly rows = new Spool();
  private pending: Row[] = [];
  private readonly hash = createHash("sha256");
  private described = "";

  add({ path, kind, meta, content, xattrs, accessed, stamp, trusted, serial, blocks }: Entry): void {
    this.described += `${path}\0${kind}${meta}\0${content}\0${xattrs.length > 0 ? JSON.stringify(xattrs) : ""}\0`;
    this.pending.push([path, kind, meta, content, xattrs, accessed, stamp, trusted ? 1 : 0, serial, blocks]);
    if (this.pending.length === ROWS_A_WRITE || this.described.length > 1 << 18) this.flush();
  }

  *entries(): Generator<Entry, undefined> {
    this.flush();
    for (const [path, kind, meta, content, xattrs, accessed, stamp, trusted, serial, blocks] of this.rows.items<Row>())
      yield { path, kind, meta, content, xattrs, accessed, stamp, trusted: trusted === 1, serial, blocks };
  }

  /** One checksum of every entry's description. */
  digest(): string {
    this.flush();
    return this.hash.copy().digest("hex");
  }

  close(): void {
    this.rows.close();
    this.blocks.close();
  }

  private flush(): void {
    if (this.pending.length === 0) return;
    this.rows.appendValue(this.pending);
    this.hash.update(this.described, "latin1");
    this.pending = [];
    this.described = "";
  }
}
