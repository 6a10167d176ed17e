import {
  ANCHOR_BYTES,
  anchorIn,
  BLOCKS_A_CHUNK,
  blockSum,
  blockSumIn,
  GEAR,
  offsetOf,
  ROW_BYTES,
  rowsOf,
} from "./block-sums.js";
import { BLOCK, SUM_BYTES, type Window } from "./content.js";
import type { Step } from "./messages.js";
import type { Spool } from "./spool.js";

/** The table takes 36 bytes a block, so this is 36 MB, for a file of 8 GB. */
const MAX_BLOCKS = 1 << 20;
/** Bounds the work on data in which many blocks begin alike. */
const MAX_PROBES = 8;
const MISSES_A_WINDOW = 128;

const blocksIn = ([from, to]: [number, number]): number => ((to - from) / ROW_BYTES) * BLOCKS_A_CHUNK;

/** Finds an old file's blocks at any offset of the file that replaced it, as when Redis saves with one more key. */
export class ShiftedBlocks {
  private readonly sums: Buffer;
  private readonly anchors: Int32Array;
  private readonly offsets: Float64Array;
  /** Block numbers from 1, by anchor. */
  private readonly slots: Int32Array;
  private readonly shift: number;
  private count = 0;
  /** The block after the last that matched, which is the likeliest to come next. */
  private expected = 0;

  static fits(range: [number, number]): boolean {
    return blocksIn(range) > 0 && blocksIn(range) <= MAX_BLOCKS;
  }

  constructor(spool: Spool, range: [number, number], oldSize: number) {
    const most = blocksIn(range);
    const bits = Math.min(21, Math.ceil(Math.log2(most)) + 4);
    this.sums = Buffer.alloc(most * SUM_BYTES);
    this.anchors = new Int32Array(most);
    this.offsets = new Float64Array(most);
    this.slots = new Int32Array(2 ** bits + MAX_PROBES);
    this.shift = 32 - bits;
    for (const row of rowsOf(spool, range)) {
      for (let block = 0; block < BLOCKS_A_CHUNK && offsetOf(row) + (block + 1) * BLOCK <= oldSize; block++) {
        const anchor = anchorIn(row, block);
        this.sums.write(blockSumIn(row, block), this.count * SUM_BYTES, "latin1");
        this.anchors[this.count] = anchor;
        this.offsets[this.count++] = offsetOf(row) + block * BLOCK;
        const first = anchor >>> this.shift;
        const free = this.slots.subarray(first, first + MAX_PROBES).indexOf(0);
        if (free >= 0) this.slots[first + free] = this.count;
      }
    }
  }

  /** Gives the steps that make the window's first `length` bytes. */
  match({ offset, data }: Window, length: number, add: (step: Step, data?: Buffer) => void): void {
    const { slots, shift } = this;
    let unsent = 0;
    let misses = 0;
    let anchor = 0;
    const send = (end: number): void => {
      if (end > unsent) add(["write", offset + unsent, end - unsent], data.subarray(unsent, end));
    };
    for (let i = 0; i - ANCHOR_BYTES + 1 + BLOCK <= length && misses < MISSES_A_WINDOW; i++) {
      anchor = ((anchor << 1) + GEAR[data[i]!]!) | 0;
      const start = i - ANCHOR_BYTES + 1;
      if (start < unsent || (start > unsent && slots[anchor >>> shift] === 0)) continue;
      const block = this.find(anchor, data, start, start === unsent);
      if (block === undefined) continue;
      if (block < 0) {
        misses++;
        // A run of one byte would give the same miss at every offset.
        while (data[i + 1] === data[i] && data[i] === data[i - ANCHOR_BYTES + 1]) i++;
        continue;
      }
      send(start);
      add(["copy", this.offsets[block]!, offset + start, BLOCK]);
      this.expected = block + 1;
      unsent = start + BLOCK;
      i = unsent - 1;
    }
    send(length);
  }

  /** The old block that equals the data at `start`; -1 if one only begins like it, and nothing if none does. */
  private find(anchor: number, data: Buffer, start: number, mayFollow: boolean): number | undefined {
    let sum: string | undefined;
    for (let probe = mayFollow ? -1 : 0; probe < MAX_PROBES; probe++) {
      const block = probe < 0 ? this.expected : this.slots[(anchor >>> this.shift) + probe]! - 1;
      if (block < 0) break;
      if (block >= this.count || this.anchors[block] !== anchor) continue;
      sum ??= blockSum(data.subarray(start, start + BLOCK));
      if (sum === this.sums.toString("latin1", block * SUM_BYTES, (block + 1) * SUM_BYTES)) return block;
    }
    return sum === undefined ? undefined : -1;
  }
}
