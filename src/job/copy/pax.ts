import type { Readable } from "node:stream";
import { KIND, type Kind, type Meta, type Xattrs } from "./entries.js";

// The pax archive format, through which GNU tar makes the calls that Node lacks.
const RECORD = 512;
const NAME_BYTES = 100;
const MAX_OCTAL_ID = 0o7777777;
export const XATTR_KEY = "SCHILY.xattr.";

export type Member = { name: string; kind: Kind; meta: Meta; accessed: bigint; xattrs: Xattrs; target: string };
export type Header = { name: string; size: number; fields: [key: string, value: string][] };

const padded = (length: number): number => Math.ceil(length / RECORD) * RECORD;

/** Nanoseconds as the decimal seconds that tar and touch read. */
export function seconds(nanoseconds: bigint): string {
  const digits = String(nanoseconds < 0n ? -nanoseconds : nanoseconds).padStart(10, "0");
  return `${nanoseconds < 0n ? "-" : ""}${digits.slice(0, -9)}.${digits.slice(-9)}`;
}

function field(key: string, value: string): string {
  const rest = key.length + value.length + 3;
  return `${rest + String(rest + String(rest).length).length} ${key}=${value}\n`;
}

/** Builds an archive in a buffer that is used again for the next one. */
export class Archive {
  length = 0;
  private buffer = Buffer.allocUnsafeSlow(8 << 20);
  private sum = 0;

  add({ name, kind, meta, accessed, xattrs, target }: Member, data?: Buffer): void {
    let fields = field("mtime", seconds(meta.modified)) + field("atime", seconds(accessed));
    if (name.length > NAME_BYTES) fields += field("path", name);
    if (target.length > NAME_BYTES) fields += field("linkpath", target);
    if (meta.uid > MAX_OCTAL_ID) fields += field("uid", String(meta.uid));
    if (meta.gid > MAX_OCTAL_ID) fields += field("gid", String(meta.gid));
    for (const [key, value] of xattrs) fields += field(XATTR_KEY + key, value);
    const size = data?.length ?? 0;
    const first = this.reserve(2 * RECORD + padded(fields.length) + padded(size));
    this.finishHeader(first, "x", fields.length);
    this.buffer.write(fields, first + RECORD, "latin1");

    const header = first + RECORD + padded(fields.length);
    this.text(header, name);
    this.octal(header + 100, 7, meta.mode);
    this.octal(header + 108, 7, meta.uid & MAX_OCTAL_ID);
    this.octal(header + 116, 7, meta.gid & MAX_OCTAL_ID);
    this.text(header + 157, target);
    if (kind === KIND.character || kind === KIND.block) {
      this.octal(header + 329, 7, Number((meta.device >> 8n) & 0xfffn));
      this.octal(header + 337, 7, Number((meta.device & 0xffn) | ((meta.device >> 12n) & 0xfff00n)));
    }
    this.finishHeader(header, kind, size);
    data?.copy(this.buffer, header + RECORD);
  }

  /** The finished archive, which is good until the next member is added. */
  take(): Buffer {
    this.reserve(2 * RECORD);
    const archive = this.buffer.subarray(0, this.length);
    this.length = 0;
    return archive;
  }

  private reserve(length: number): number {
    const start = this.length;
    this.length += length;
    if (this.length > this.buffer.length) {
      const larger = Buffer.allocUnsafeSlow(2 * this.length);
      this.buffer.copy(larger, 0, 0, start);
      this.buffer = larger;
    }
    this.buffer.fill(0, start, this.length);
    return start;
  }

  private finishHeader(header: number, kind: string, size: number): void {
    this.octal(header + 124, 11, size);
    this.octal(header + 136, 11, 0);
    this.text(header + 148, "        ");
    this.text(header + 156, kind);
    this.text(header + 257, "ustar\u000000");
    this.octal(header + 148, 7, this.sum);
    this.sum = 0;
  }

  private text(position: number, text: string): void {
    const length = Math.min(text.length, NAME_BYTES);
    for (let i = 0; i < length; i++) this.sum += this.buffer[position + i] = text.charCodeAt(i) & 0xff;
  }

  private octal(position: number, digits: number, value: number): void {
    for (let i = digits - 1, rest = value; i >= 0; i--, rest >>>= 3)
      this.sum += this.buffer[position + i] = 48 + (rest & 7);
  }
}

function parseFields(text: string): Header["fields"] {
  const fields: Header["fields"] = [];
  for (let start = 0; start < text.length;) {
    const space = text.indexOf(" ", start);
    const equals = text.indexOf("=", space);
    const end = start + Number(text.slice(start, space));
    if (!(end > equals && equals > space)) throw new Error("tar wrote a header that cannot be read");
    fields.push([text.slice(space + 1, equals), text.slice(equals + 1, end - 1)]);
    start = end;
  }
  return fields;
}

/** The headers of an archive, without the members' data. */
export async function* headersOf(archive: Readable): AsyncGenerator<Header> {
  let held: Buffer = Buffer.alloc(0);
  let toSkip = 0;
  let fields: Header["fields"] = [];
  for await (const part of archive as AsyncIterable<Buffer>) {
    held = held.length > 0 ? Buffer.concat([held, part]) : part;
    for (;;) {
      const skipped = Math.min(toSkip, held.length);
      held = held.subarray(skipped);
      toSkip -= skipped;
      if (held.length < RECORD) break;
      const size = parseInt(held.toString("latin1", 124, 136), 8) || 0;
      if (held[0] === 0) toSkip = RECORD;
      else if (held.toString("latin1", 156, 157) === "x") {
        if (held.length < RECORD + size) break;
        fields = parseFields(held.toString("latin1", RECORD, RECORD + size));
        toSkip = RECORD + padded(size);
      } else {
        const known = new Map(fields);
        const name = known.get("path") ?? held.toString("latin1", 0, NAME_BYTES).split("\0")[0]!;
        const header = { name, size: Number(known.get("size") ?? size), fields };
        yield header;
        fields = [];
        toSkip = RECORD + padded(header.size);
      }
    }
  }
}
