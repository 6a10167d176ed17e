import { promisify } from "node:util";
import { brotliCompress, brotliCompressSync, constants } from "node:zlib";
import { frameOf, openFrame, type Frame, type Link } from "./link.js";
import type { Message, Step } from "./messages.js";
import { isTurnOver, nextTurn } from "./turns.js";

const MAX_FRAME_BYTES = 512 * 1024;
const FRAMES_IN_FLIGHT = 12;
const MAX_HELD_MS = 50;
/** On a link faster than this, compressing costs more time than it saves. */
const COMPRESSED_BELOW = 100e6;
const SAMPLE_BYTES = 4096;
const FASTEST = {
  params: { [constants.BROTLI_PARAM_QUALITY]: 1, [constants.BROTLI_PARAM_LGWIN]: 18 },
  chunkSize: 1 << 17,
};
const compress = promisify(brotliCompress);

function isCompressible({ body }: Frame): boolean {
  if (body.length < 4 * SAMPLE_BYTES) return body.length > 256;
  const starts = [1, 3, 5, 7].map((eighth) => (eighth * body.length) >> 3);
  const sample = Buffer.concat(starts.map((start) => body.subarray(start, start + SAMPLE_BYTES / 2)));
  return brotliCompressSync(sample, { params: FASTEST.params }).length < 0.9 * sample.length;
}

/** Gathers the sender's steps into frames, and lets only a few be under way, which bounds both sides' memory. */
export class Outbox {
  private readonly link: Link;
  private readonly frameBytes: number;
  private readonly isSlow: boolean;
  private steps: Step[] = [];
  private readonly data = Buffer.allocUnsafeSlow(3 * MAX_FRAME_BYTES);
  private dataBytes = 0;
  private textBytes = 0;
  private inFlight = 0;
  private flushedAt = 0;
  private readonly answers: Message[] = [];
  private wake = (): void => {};

  constructor(link: Link, bytesPerSecond = Infinity) {
    this.link = link;
    // A pass that is ended early must wait for the frames under way, so they hold about a second of the link.
    this.frameBytes = Math.min(MAX_FRAME_BYTES, bytesPerSecond / FRAMES_IN_FLIGHT);
    this.isSlow = bytesPerSecond < COMPRESSED_BELOW;
    link.signal.addEventListener("abort", () => this.wake());
    link.onFrame = (frame) => {
      const { message } = openFrame(frame);
      if (message.type === "applied") this.inFlight--;
      else if (message.type !== "alive") this.answers.push(message);
      this.wake();
    };
  }

  /** Copies the data, which may be up to MAX_FRAME_BYTES long. */
  add(step: Step, data?: Buffer, textBytes = 64): void {
    if (data && this.dataBytes + data.length > this.data.length) this.flush();
    const previous = this.steps.at(-1);
    if (step[0] === "write" && previous?.[0] === "write" && previous[1] + previous[2] === step[1])
      previous[2] += step[2];
    else if (step[0] === "copy" && previous?.[0] === "copy" && isSequel(previous, step)) previous[3] += step[3];
    else {
      this.steps.push(step);
      this.textBytes += textBytes;
    }
    if (data) this.dataBytes += data.copy(this.data, this.dataBytes);
    if (this.dataBytes + this.textBytes >= this.frameBytes) this.flush();
  }

  get needsPause(): boolean {
    return this.inFlight >= FRAMES_IN_FLIGHT || isTurnOver();
  }

  /** Lets the link be served, and waits until there is room for more. Throws if the session has failed. */
  async pause(): Promise<void> {
    // Few changes among much reading must not keep the target idle.
    if (this.inFlight === 0 && performance.now() - this.flushedAt > MAX_HELD_MS) this.flush();
    await nextTurn();
    this.link.signal.throwIfAborted();
    await this.until(() => this.inFlight < FRAMES_IN_FLIGHT);
  }

  flush(): void {
    if (this.steps.length === 0) return;
    const frame = frameOf({ type: "steps", steps: this.steps }, this.data.subarray(0, this.dataBytes));
    this.steps = [];
    this.dataBytes = this.textBytes = 0;
    this.inFlight++;
    this.flushedAt = performance.now();
    const pays = (this.isSlow || this.link.waitingBytes > 4 * MAX_FRAME_BYTES) && isCompressible(frame);
    this.link.sendFrame(
      pays ? compress(frame.body, FASTEST).then((body) => ({ ...frame, isCompressed: true, body })) : frame,
    );
  }

  /** Waits until the target has taken every step. */
  async drain(): Promise<void> {
    this.flush();
    await this.until(() => this.inFlight === 0);
  }

  async answer(): Promise<Message> {
    this.flush();
    await this.until(() => this.answers.length > 0);
    return this.answers.shift()!;
  }

  private async until(isMet: () => boolean): Promise<void> {
    while (!isMet()) {
      this.link.signal.throwIfAborted();
      await new Promise<void>((resolve) => (this.wake = resolve));
    }
  }
}

function isSequel(a: ["copy", number, number, number], b: ["copy", number, number, number]): boolean {
  return a[1] + a[3] === b[1] && a[2] + a[3] === b[2] && a[3] < 16 << 20;
}
