import { createCipheriv, createHash, hash } from "node:crypto";
import { closeSync, constants, fstatSync, openSync, readlinkSync } from "node:fs";
import type { Stat } from "./entries.js";
import { codeOf, hasVanished } from "./errors.js";
import { at } from "./folders.js";
import { headersOf } from "./pax.js";
import { start } from "./programs.js";
import type { Found } from "./scan.js";
import { readFully } from "./spool.js";
import { isTurnOver, nextTurn } from "./turns.js";

/** Files up to this size travel whole. */
export const SMALL_FILE = 256 * 1024;
/** Larger files are compared by chunks, and the chunks that differ by blocks. */
export const CHUNK = 64 * 1024;
export const BLOCK = 8 * 1024;
export const PAGE = 4 * 1024;
export const SUM_BYTES = 16;
export const ZEROS = Buffer.alloc(CHUNK);

/** Small enough to be hashed from the processor's cache. */
const WINDOW = 8 * CHUNK;
/** Reading fewer zeros than this is quicker than asking where they are. */
const MAPPED_HOLE_BYTES = 16 << 20;
const READ_FLAGS = constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK | constants.O_NOCTTY;
const NONCE = Buffer.alloc(12);

/** Whole chunks from `offset` on. What lies past the end of the file is zeros. */
export type Window = { offset: number; data: Buffer };

export function isZero(data: Buffer): boolean {
  return ZEROS.compare(data, 0, data.length, 0, data.length) === 0;
}

function openQuietly(path: string | Buffer): number {
  try {
    return openSync(path, READ_FLAGS | constants.O_NOATIME);
  } catch (error) {
    // Only the owner and root may leave the access time alone.
    if (codeOf(error) === "EPERM") return openSync(path, READ_FLAGS);
    throw error;
  }
}

/** Opens the file that the walk found, unless its name has since gone or been given to another. */
export function openFound({ folder, name, stat }: Found): number | undefined {
  let file: number;
  try {
    file = openQuietly(at(folder, name));
  } catch (error) {
    if (hasVanished(error)) return undefined;
    throw error;
  }
  const opened = fstatSync(file);
  if (opened.isFile() && opened.ino === Number(stat.ino)) return file;
  closeSync(file);
  return undefined;
}

export function readTarget({ folder, name }: Found): string | undefined {
  try {
    return readlinkSync(at(folder, name), "latin1");
  } catch (error) {
    if (hasVanished(error) || codeOf(error) === "EINVAL") return undefined;
    throw error;
  }
}

/** Offsets and lengths of a file's data, in turn. Node cannot seek for holes, but tar's header lists them. */
async function dataRanges(file: number, stat: Stat): Promise<number[]> {
  const whole = [0, stat.size];
  if (stat.holeBytes < MAPPED_HOLE_BYTES) return whole;
  const words = ["--create", "--file=-", "--format=posix", "--sparse", "--sparse-version=0.1", "--dereference"];
  const { child, ended } = start("tar", [...words, String(file)]);
  try {
    const header = await headersOf(child.stdout).next();
    const map = header.done ? undefined : new Map(header.value.fields).get("GNU.sparse.map");
    return map?.split(",").map(Number) ?? whole;
  } finally {
    child.kill("SIGKILL");
    child.stdout.destroy();
    await ended;
  }
}

/** Reads and checksums files, one at a time, under the session's secret. */
export class Reader {
  private readonly buffer = Buffer.allocUnsafeSlow(WINDOW);
  private readonly secret: Buffer;
  private readonly zeroSum: Buffer;

  constructor(secret: Buffer) {
    this.secret = secret;
    this.zeroSum = this.chunkSum(ZEROS);
  }

  /** GMAC is four times as fast as SHA-256, and nobody who lacks the secret can make two chunks collide. */
  chunkSum(chunk: Buffer): Buffer {
    const cipher = createCipheriv("aes-128-gcm", this.secret, NONCE).setAAD(chunk);
    cipher.final();
    return cipher.getAuthTag();
  }

  /** A small file's content, which is good until the next read. */
  readSmall(file: number, size: number): Buffer {
    const data = this.buffer.subarray(0, size);
    const length = readFully(file, data, 0);
    return length < size ? data.fill(0, length) : data;
  }

  /** A file up to the size that the walk saw, without its large holes. Each window is good until the next. */
  async *windows(file: number, stat: Stat): AsyncGenerator<Window> {
    const { size } = stat;
    const ranges = await dataRanges(file, stat);
    let offset = 0;
    for (let i = 0; i < ranges.length; i += 2) {
      if (ranges[i + 1] === 0) continue;
      const end = Math.min(ranges[i]! + ranges[i + 1]!, size);
      offset = Math.max(offset, ranges[i]! - (ranges[i]! % CHUNK));
      while (offset < end) {
        const data = this.buffer.subarray(0, Math.min(WINDOW, Math.ceil((end - offset) / CHUNK) * CHUNK));
        data.fill(0, readFully(file, data.subarray(0, Math.min(data.length, size - offset)), offset));
        yield { offset, data };
        offset += data.length;
        if (isTurnOver()) await nextTurn();
      }
    }
  }

  /** Joins chunks' checksums into a file's. Chunks of zeros are left out, so a hole equals written zeros. */
  fileSum(): { add(offset: number, chunkSum: Buffer): void; digest(): string } {
    const all = createHash("sha256");
    return {
      add: (offset, sum) => {
        if (!sum.equals(this.zeroSum)) all.update(`${offset} ${sum.toString("hex")}`);
      },
      digest: () => all.digest("base64").slice(0, 22),
    };
  }

  async checksum(file: number, stat: Stat, signal: AbortSignal): Promise<string | undefined> {
    const sum = this.fileSum();
    for await (const { offset, data } of this.windows(file, stat)) {
      if (signal.aborted) return undefined;
      for (let i = 0; i < data.length; i += CHUNK) sum.add(offset + i, this.chunkSum(data.subarray(i, i + CHUNK)));
    }
    return sum.digest();
  }
}

export function smallSum(data: Buffer): string {
  return hash("sha256", data, "base64").slice(0, 22);
}
