import {
  BLOCKS_A_CHUNK,
  blockSumIn,
  hasChunkSum,
  offsetOf,
  rowOf,
  rowsOf,
  RowWriter,
  ZERO_BLOCK_SUM,
} from "./block-sums.js";
import { BLOCK, CHUNK, isZero, PAGE, ZEROS, type Reader } from "./content.js";
import { differenceOf, isSameInode, parseMeta, type Entry, type Index } from "./entries.js";
import type { Step } from "./messages.js";
import type { Outbox } from "./outbox.js";
import type { Found } from "./scan.js";
import { ShiftedBlocks } from "./shifted.js";

export type LargeFile = {
  file: number;
  found: Found;
  /** Completed here. Its content is worked out unless it is already set. */
  entry: Entry;
  /** What the target holds under this name, if that can be built upon. */
  base: Entry | undefined;
  previous: Index;
  next: Index;
  reader: Reader;
  outbox: Outbox;
  signal: AbortSignal;
  onRead(offset: number): void;
};

/** Sends the blocks that the target lacks. Returns whether the target's file is a new inode. */
export async function sendLargeFile(job: LargeFile): Promise<boolean> {
  const { file, found, entry, base, previous, reader, outbox, signal } = job;
  const size = found.stat.size;
  const isSparse = found.stat.holeBytes >= PAGE;
  const isReplaced = base?.blocks && base.meta !== "" && !isSameInode(base.stamp, found.stamp);
  const shifted =
    isReplaced && !isSparse && ShiftedBlocks.fits(base.blocks!)
      ? new ShiftedBlocks(previous.blocks, base.blocks!, parseMeta(base.meta).size)
      : undefined;
  const how = shifted ? "rebuild" : base ? "patch" : "new";
  const olds = rowsOf(previous.blocks, how === "patch" ? base!.blocks : null);
  const rows = new RowWriter(job.next.blocks);
  const sum = reader.fileSum();
  let old = olds.next().value;
  let isOpen = false;

  // A file that turns out to be unchanged is never opened on the target, which then need not read it back.
  const open = (): void => {
    if (!isOpen) outbox.add(["open", entry.path, how]);
    isOpen = true;
  };
  const add = (step: Step, data?: Buffer): void => {
    open();
    outbox.add(step, data);
  };
  const write = (offset: number, data: Buffer): void => {
    const length = Math.min(data.length, size - offset);
    if (length > 0) add(["write", offset, length], data.subarray(0, length));
  };
  const sendChunk = (offset: number, chunk: Buffer, row: Buffer | undefined, was: Buffer | undefined): void => {
    for (let block = 0; block < BLOCKS_A_CHUNK; block++) {
      const had = was ? blockSumIn(was, block) : ZERO_BLOCK_SUM;
      if ((was || isSparse) && had === (row ? blockSumIn(row, block) : ZERO_BLOCK_SUM)) continue;
      for (let start = block * BLOCK; start < (block + 1) * BLOCK; start += PAGE) {
        const page = chunk.subarray(start, start + PAGE);
        if (!(isSparse && had === ZERO_BLOCK_SUM && isZero(page))) write(offset + start, page);
      }
    }
  };
  /** Chunks that have become holes. Node cannot punch one, so zeros are written. */
  const clearUpTo = async (offset: number): Promise<void> => {
    for (; old && offsetOf(old) < offset; old = olds.next().value) {
      sendChunk(offsetOf(old), ZEROS, undefined, old);
      if (outbox.needsPause) await outbox.pause();
    }
  };

  if (how !== "patch") open();
  for await (const window of reader.windows(file, found.stat)) {
    if (signal.aborted) {
      for (; old; old = olds.next().value) rows.add(old);
      if (isOpen) outbox.add(["close", null]);
      Object.assign(entry, {
        meta: "",
        content: "",
        xattrs: how === "patch" ? base!.xattrs : [],
        blocks: rows.finish(),
      });
      return how !== "patch";
    }
    if (old && offsetOf(old) < window.offset) await clearUpTo(window.offset);
    for (let start = 0; start < window.data.length; start += CHUNK) {
      const offset = window.offset + start;
      const chunk = window.data.subarray(start, start + CHUNK);
      const was = old && offsetOf(old) === offset ? old : undefined;
      if (was) old = olds.next().value;
      else if (isSparse && isZero(chunk)) continue;
      const chunkSum = reader.chunkSum(chunk);
      const row = was && hasChunkSum(was, chunkSum) ? was : rowOf(offset, chunk, chunkSum);
      sum.add(offset, chunkSum);
      rows.add(row);
      if (row === was || shifted) continue;
      if (was || isSparse) sendChunk(offset, chunk, row, was);
      else write(offset, chunk);
    }
    const length = Math.min(window.data.length, size - window.offset);
    shifted?.match(window, length, add);
    job.onRead(window.offset + length);
    if (outbox.needsPause) await outbox.pause();
  }
  await clearUpTo(size);
  entry.content ||= sum.digest();
  entry.blocks = rows.finish();
  if (isOpen || differenceOf(entry, base!)) add(["close", [entry.meta, entry.accessed, entry.xattrs]]);
  return how !== "patch";
}
