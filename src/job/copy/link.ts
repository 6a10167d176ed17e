import { createHmac } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import type { TLSSocket } from "node:tls";
import { causeOf, CopyError } from "./errors.js";
import type { Message } from "./messages.js";

const BEAT_MS = 1000;
export const SILENT_BEATS = 20;
const HEAD_BYTES = 9;
const MAX_FRAME = 64 << 20;
const TLS_RECORD = 16 * 1024;
const TLS_OVERHEAD = 22;
const NO_DATA = Buffer.alloc(0);

export const TLS_OPTIONS = { minVersion: "TLSv1.3", ciphers: "TLS_AES_128_GCM_SHA256" } as const;

export function presharedKey(key: Buffer): Buffer {
  if (key.length < 16) throw new CopyError("The key of a copy must have at least 16 bytes.");
  return createHmac("sha256", key).update("swarmopt copy").digest();
}

/** A frame's body is a message of `textBytes` in JSON, and then data. */
export type Frame = { textBytes: number; isCompressed: boolean; body: Buffer };

export function frameOf(message: Message, data: Buffer = NO_DATA): Frame {
  const text = Buffer.from(JSON.stringify(message));
  return { textBytes: text.length, isCompressed: false, body: Buffer.concat([text, data]) };
}

export function openFrame({ textBytes, body }: Frame): { message: Message; data: Buffer } {
  return { message: JSON.parse(body.toString("utf8", 0, textBytes)) as Message, data: body.subarray(textBytes) };
}

/** Frames over an authenticated socket, with a rate limit and heartbeats. Its first failure reaches both sides. */
export class Link {
  sentBytes = 0;
  /** Bytes that are ready and that the network has not taken yet. */
  waitingBytes = 0;
  onFrame: (frame: Frame) => void = () => {};
  private readonly failure = new AbortController();
  /** Aborted, with the error as its reason, when the link has failed or was closed. */
  readonly signal = this.failure.signal;
  private readonly socket: TLSSocket;
  private readonly peer: string;
  private readonly bytesPerSecond: number;
  private readonly heart: NodeJS.Timeout;
  private writing: Promise<void> = Promise.resolve();
  private unsent = 0;
  private freeAt = 0;
  private silentBeats = 0;
  private readonly head = Buffer.alloc(HEAD_BYTES);
  private filling = this.head;
  private filled = 0;

  constructor(socket: TLSSocket, peer: "source" | "target", bytesPerSecond = Infinity) {
    this.socket = socket;
    this.peer = peer;
    this.bytesPerSecond = bytesPerSecond;
    socket.setNoDelay(true);
    socket.on("data", (data: Buffer) => this.receive(data));
    socket.on("error", (error) => this.cut(causeOf(error)));
    socket.on("close", () => this.cut("the other side closed it"));
    // Beats are counted, not timed, so a pause of this process is not blamed on the link.
    this.heart = setInterval(() => {
      if (++this.silentBeats >= SILENT_BEATS) this.cut(`nothing arrived for ${SILENT_BEATS} s`);
      else if (this.unsent === 0) this.send({ type: "alive" });
    }, BEAT_MS);
  }

  send(message: Message): void {
    this.sendFrame(frameOf(message));
  }

  /** Frames leave in the order of these calls. */
  sendFrame(coming: Frame | Promise<Frame>): void {
    this.unsent++;
    const counted = Promise.resolve(coming).then((frame) => {
      this.waitingBytes += frame.body.length;
      return frame;
    });
    this.writing = Promise.all([counted, this.writing])
      .then(async ([frame]) => {
        if (!this.signal.aborted) await this.write(frame);
        this.waitingBytes -= frame.body.length;
        this.unsent--;
      })
      .catch((error: unknown) => this.fail(error));
  }

  /** Ends the session, and tells the other side why. */
  fail(error: unknown): void {
    if (this.signal.aborted) return;
    const worded = error instanceof CopyError ? error : new CopyError(`The copy failed: ${causeOf(error)}.`);
    this.stop(worded);
    void this.writing
      .then(() => this.write(frameOf({ type: "failed", reason: worded.message })))
      .then(() => this.socket.end());
    // Closing at once could reset the connection before the reason has been read.
    setTimeout(() => this.socket.destroy(), 5 * BEAT_MS).unref();
  }

  /** Ends a session that has succeeded, once its last frames have left. */
  finish(): void {
    void this.writing.then(() => {
      this.stop(new CopyError("The copy has ended."));
      this.socket.end();
      this.socket.unref();
    });
  }

  private stop(error: CopyError): void {
    clearInterval(this.heart);
    this.failure.abort(error);
  }

  private cut(cause: string): void {
    this.stop(new CopyError(`The link to the ${this.peer} was cut: ${cause}.`));
    this.socket.destroy();
  }

  private async write({ textBytes, isCompressed, body }: Frame): Promise<void> {
    const head = Buffer.alloc(HEAD_BYTES);
    head.writeUInt32LE(body.length, 0);
    head.writeUInt32LE(textBytes, 4);
    head[8] = Number(isCompressed);
    this.socket.cork();
    this.socket.write(head);
    const slice = Math.ceil(Math.min(body.length, Math.max(256, this.bytesPerSecond / 50)));
    for (let start = 0; start < body.length && !this.socket.destroyed; start += slice) {
      const part = body.subarray(start, start + slice);
      const bytes = part.length + (start === 0 ? HEAD_BYTES : 0) + Math.ceil(part.length / TLS_RECORD) * TLS_OVERHEAD;
      // A late timer may be made up for, but idle time earns no burst.
      this.freeAt = Math.max(this.freeAt, performance.now() - 20) + (1000 * bytes) / this.bytesPerSecond;
      const wait = this.freeAt - performance.now();
      if (wait >= 1 && !this.signal.aborted) await sleep(wait);
      this.sentBytes += bytes;
      await new Promise((resolve) => {
        this.socket.write(part, resolve);
        this.socket.uncork();
      });
    }
  }

  private receive(data: Buffer): void {
    this.silentBeats = 0;
    try {
      for (let start = 0; start < data.length && !this.signal.aborted;) {
        const count = data.copy(this.filling, this.filled, start);
        start += count;
        this.filled += count;
        if (this.filled < this.filling.length) return;
        const full = this.filling;
        this.filled = 0;
        if (full === this.head) {
          const length = full.readUInt32LE(0);
          if (length === 0 || length > MAX_FRAME) throw new Error(`the ${this.peer} sent a frame of ${length} bytes`);
          this.filling = Buffer.allocUnsafe(length);
        } else {
          this.filling = this.head;
          this.deliver({ textBytes: this.head.readUInt32LE(4), isCompressed: this.head[8] === 1, body: full });
        }
      }
    } catch (error) {
      this.fail(error);
    }
  }

  private deliver(frame: Frame): void {
    const isFailure = !frame.isCompressed && frame.body.toString("latin1", 0, 16) === '{"type":"failed"';
    if (!isFailure) return this.onFrame(frame);
    this.stop(new CopyError((openFrame(frame).message as { reason: string }).reason));
    this.socket.destroy();
  }
}
