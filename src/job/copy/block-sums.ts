import { hash } from "node:crypto";
import { BLOCK, CHUNK, SUM_BYTES, ZEROS } from "./content.js";
import type { Entry } from "./entries.js";
import type { Spool } from "./spool.js";

// What the target holds of a large file, as one row for each chunk that was written. A chunk with no row is zeros.
// A row is the chunk's offset and checksum, and then each block's checksum and the rolling hash of its first bytes.
export const BLOCKS_A_CHUNK = CHUNK / BLOCK;
const BLOCK_FIELDS = SUM_BYTES + 4;
export const ROW_BYTES = 8 + SUM_BYTES + BLOCKS_A_CHUNK * BLOCK_FIELDS;
const BATCH_BYTES = 256 * ROW_BYTES;

/** The rolling hash forgets a byte after this many more. */
export const ANCHOR_BYTES = 32;
export const GEAR = Int32Array.from({ length: 256 }, (_, byte) => hash("sha256", String(byte), "buffer").readInt32LE());

const fieldsOf = (block: number): number => 8 + SUM_BYTES + block * BLOCK_FIELDS;
export const offsetOf = (row: Buffer): number => row.readDoubleLE(0);
export const anchorIn = (row: Buffer, block: number): number => row.readInt32LE(fieldsOf(block) + SUM_BYTES);
export const hasChunkSum = (row: Buffer, sum: Buffer): boolean => sum.compare(row, 8, 8 + SUM_BYTES) === 0;

export function blockSumIn(row: Buffer, block: number): string {
  return row.toString("latin1", fieldsOf(block), fieldsOf(block) + SUM_BYTES);
}

export function blockSum(block: Buffer): string {
  return hash("sha256", block, "binary").slice(0, SUM_BYTES);
}

export const ZERO_BLOCK_SUM = blockSum(ZEROS.subarray(0, BLOCK));

export function rowOf(offset: number, chunk: Buffer, chunkSum: Buffer): Buffer {
  const row = Buffer.allocUnsafe(ROW_BYTES);
  row.writeDoubleLE(offset, 0);
  chunkSum.copy(row, 8);
  for (let block = 0; block < BLOCKS_A_CHUNK; block++) {
    const start = block * BLOCK;
    let anchor = 0;
    for (let i = start; i < start + ANCHOR_BYTES; i++) anchor = ((anchor << 1) + GEAR[chunk[i]!]!) | 0;
    row.write(blockSum(chunk.subarray(start, start + BLOCK)), fieldsOf(block), "latin1");
    row.writeInt32LE(anchor, fieldsOf(block) + SUM_BYTES);
  }
  return row;
}

export function* rowsOf(spool: Spool, range: Entry["blocks"]): Generator<Buffer, undefined> {
  const [from, to] = range ?? [0, 0];
  for (let position = from; position < to; position += BATCH_BYTES) {
    const batch = spool.read(position, Math.min(BATCH_BYTES, to - position));
    for (let start = 0; start < batch.length; start += ROW_BYTES) yield batch.subarray(start, start + ROW_BYTES);
  }
}

export function copyRows(source: Spool, [from, to]: [number, number], target: Spool): [number, number] {
  const start = target.size;
  for (let position = from; position < to; position += BATCH_BYTES)
    target.append(source.read(position, Math.min(BATCH_BYTES, to - position)));
  return [start, target.size];
}

/** Appends one file's rows to a spool. */
export class RowWriter {
  private readonly spool: Spool;
  private readonly from: number;
  private rows: Buffer[] = [];

  constructor(spool: Spool) {
    this.spool = spool;
    this.from = spool.size;
  }

  add(row: Buffer): void {
    if (this.rows.push(row) * ROW_BYTES >= BATCH_BYTES) this.finish();
  }

  finish(): [number, number] {
    if (this.rows.length > 0) this.spool.append(Buffer.concat(this.rows));
    this.rows = [];
    return [this.from, this.spool.size];
  }
}
