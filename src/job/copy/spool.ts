import { randomUUID } from "node:crypto";
import { closeSync, openSync, readSync, unlinkSync, writeSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { cannot } from "./errors.js";

export function writeFully(file: number, data: Buffer, position: number): void {
  for (let done = 0; done < data.length;) done += writeSync(file, data, done, data.length - done, position + done);
}

/** Fills the buffer as far as the file reaches, and returns how far that is. */
export function readFully(file: number, into: Buffer, position: number): number {
  let done = 0;
  while (done < into.length) {
    const count = readSync(file, into, done, into.length - done, position + done);
    if (count === 0) break;
    done += count;
  }
  return done;
}

/** A temporary file that only grows. It has no name, so it goes with the process. */
export class Spool {
  size = 0;
  private file: number | undefined;

  append(data: Buffer): void {
    try {
      if (this.file === undefined) {
        const path = join(tmpdir(), `swarmopt-${randomUUID()}`);
        this.file = openSync(path, "wx+", 0o600);
        unlinkSync(path);
      }
      writeFully(this.file, data, this.size);
      this.size += data.length;
    } catch (error) {
      throw cannot(`keep the list of files in ${tmpdir()}`, error);
    }
  }

  read(position: number, length: number): Buffer {
    const data = Buffer.allocUnsafe(length);
    if (readFully(this.file!, data, position) < length) throw new Error("a temporary file was cut short");
    return data;
  }

  /** Appends a value whose strings hold one byte a character. */
  appendValue(value: unknown): void {
    const data = Buffer.from(`size${JSON.stringify(value)}`, "latin1");
    data.writeUInt32LE(data.length - 4);
    this.append(data);
  }

  readValue<T>(position: number): { value: T; end: number } {
    const length = this.read(position, 4).readUInt32LE();
    return { value: JSON.parse(this.read(position + 4, length).toString("latin1")) as T, end: position + 4 + length };
  }

  /** The items of the arrays that were appended between two positions. */
  *items<T>(from = 0, to = this.size): Generator<T, undefined> {
    for (let position = from; position < to;) {
      const { value, end } = this.readValue<T[]>(position);
      yield* value;
      position = end;
    }
  }

  close(): void {
    if (this.file !== undefined) closeSync(this.file);
    this.file = undefined;
  }
}
