import { once } from "node:events";
import { opendirSync } from "node:fs";
import type { AddressInfo, Socket } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import { createServer, type TLSSocket } from "node:tls";
import { brotliDecompressSync } from "node:zlib";
import { clearAcls } from "./batch.js";
import { Reader } from "./content.js";
import { Durability } from "./durability.js";
import { differenceOf, Index, type Description, type Entry } from "./entries.js";
import { cannot, CopyError } from "./errors.js";
import { at, Folders, isBefore } from "./folders.js";
import { Link, openFrame, presharedKey, SILENT_BEATS, TLS_OPTIONS, type Frame } from "./link.js";
import { PROTOCOL, type Message } from "./messages.js";
import type { Found } from "./scan.js";
import { survey, TICK_MS } from "./survey.js";
import { inBackground, isTurnOver, nextTurn, unlessAborted } from "./turns.js";
import { Writer } from "./writer.js";

export type ReceiverOptions = { port: number; key: Buffer; folders: string[] };
export type Receiver = { port: number; sealed: Promise<void>; close(): void };

const INFLATE = { maxOutputLength: 64 << 20, chunkSize: 640 * 1024 };

/** Serves the one sender, a frame at a time. */
class Session {
  /** Settles once nothing more will be written. */
  readonly ended: Promise<void>;
  private readonly link: Link;
  private readonly folders: Folders;
  private readonly writer: Writer;
  private reader: Reader | undefined;
  private work: Promise<void> = Promise.resolve();
  /** The target's real files when they were last read back. */
  private index = new Index();
  private hurry = new AbortController();
  private readonly durability: Durability;
  private state: "writing" | "verified" | "sealed" = "writing";
  private unmatched: Iterator<Entry, undefined> | undefined;

  constructor(link: Link, folders: Folders) {
    this.link = link;
    this.folders = folders;
    this.durability = new Durability(folders);
    this.writer = new Writer(folders, this.durability, link.signal);
    link.onFrame = (frame) => {
      // A hurry must overtake the survey that it is about.
      if (!frame.isCompressed && frame.body.length < 32 && openFrame(frame).message.type === "hurry")
        this.hurry.abort();
      this.work = this.work.then(() => this.serve(frame)).catch((error: unknown) => link.fail(error));
    };
    this.ended = once(link.signal, "abort").then(async () => {
      this.hurry.abort();
      await this.work;
      await this.writer.close();
      this.index.close();
      if (this.state !== "sealed") throw link.signal.reason;
    });
  }

  private async serve(frame: Frame): Promise<void> {
    if (this.link.signal.aborted || this.state === "sealed") return;
    const { message, data } = openFrame(
      frame.isCompressed ? { ...frame, body: brotliDecompressSync(frame.body, INFLATE) } : frame,
    );
    if (message.type === "hello") this.welcome(message);
    if (message.type === "hurry") this.hurry = new AbortController();
    if (message.type !== "steps") return;
    let taken = 0;
    const take = (length: number): Buffer => data.subarray(taken, (taken += length));
    for (const step of message.steps) {
      this.link.signal.throwIfAborted();
      if (step[0] === "seal") return this.seal(step[1]);
      if (step[0] === "expect") this.expect(step[1]);
      else if (this.state !== "writing") throw new Error("the source sent a change after its last pass");
      else {
        const waiting = step[0] === "survey" ? this.survey(step[1]) : this.writer.apply(step, take);
        if (waiting) await waiting;
      }
      if (isTurnOver()) await nextTurn();
    }
    this.link.send({ type: "applied" });
  }

  private welcome({ protocol, folders, secret }: Extract<Message, { type: "hello" }>): void {
    const own = this.folders.tops.length;
    if (protocol !== PROTOCOL) throw new CopyError("The source and the target run different versions of swarmopt.");
    if (folders !== own) throw new CopyError(`The source and the target have ${folders} and ${own} folders to copy.`);
    this.reader = new Reader(Buffer.from(secret, "hex"));
    this.link.send({ type: "welcome" });
  }

  private async survey(last: boolean): Promise<void> {
    const signal = last ? this.link.signal : this.hurry.signal;
    if (!last) this.durability.syncAll();
    const onChanged = last ? (found: Found) => this.durability.syncChanged(found) : undefined;
    // Once the clock has moved on, any later change gives a new stamp, and what is read now need not be read again.
    if (!last) await sleep(TICK_MS + 2);
    const previous = this.index;
    const next = (this.index = new Index());
    let reached: string | undefined;
    try {
      const visit = (now: Entry | undefined, old: Entry | undefined): void => {
        reached = (now ?? old)?.path ?? reached;
        if (now) next.add(now);
      };
      await survey({ folders: this.folders, previous, reader: this.reader!, signal, onChanged, visit });
      this.link.signal.throwIfAborted();
      for (const old of signal.aborted ? previous.entries() : []) {
        if (reached === undefined || isBefore(reached, old.path)) next.add(old);
        if (isTurnOver()) await nextTurn();
      }
    } finally {
      previous.close();
    }
    await unlessAborted(this.durability.done, signal);
    this.link.signal.throwIfAborted();
    if (last) this.state = "verified";
    this.link.send({ type: "surveyed", digest: next.digest() });
  }

  /** Takes the source's entries in order, and throws at the first that the target does not match. */
  private expect(expected: Description | null): void {
    const real = (this.unmatched ??= this.index.entries()).next().value;
    const fail = (path: string, fault: string): never => {
      throw new CopyError(`The copy failed its check: ${this.folders.show(path)} on the target ${fault}.`);
    };
    if (real && (!expected || isBefore(real.path, expected.path))) fail(real.path, "is not on the source");
    if (expected && expected.path !== real?.path) fail(expected.path, "is missing");
    const difference = expected && real && differenceOf(expected, real);
    if (difference) fail(expected.path, `differs from the source in its ${difference}`);
  }

  private seal(digest: string): void {
    if (this.state !== "verified" || digest !== this.index.digest())
      throw new CopyError("The copy on the target differs from the source.");
    this.state = "sealed";
    this.link.send({ type: "sealed" });
    this.link.finish();
  }
}

function checkEmpty(folders: Folders): void {
  for (const [index, top] of folders.tops.entries()) {
    const listing = opendirSync(at(top, "."));
    const isEmpty = listing.readSync() === null;
    listing.closeSync();
    if (!isEmpty) throw folders.cannot("copy into", String(index), new Error("it is not empty"));
  }
}

/** Listens for the first sender that has the key. `sealed` resolves once the folders are verified and on disk. */
export async function startReceiver(options: ReceiverOptions): Promise<Receiver> {
  const psk = presharedKey(options.key);
  const folders = new Folders(options.folders, "target");
  const server = createServer({ ...TLS_OPTIONS, pskCallback: () => psk, handshakeTimeout: 1000 * SILENT_BEATS });
  try {
    checkEmpty(folders);
    await clearAcls(folders);
    await once(server.listen(options.port), "listening");
  } catch (error) {
    folders.close();
    throw cannot(`listen on port ${options.port} of the target`, error);
  }
  const { port } = server.address() as AddressInfo;
  const callers = new Map<string, Socket>();
  const nameOf = (socket: Socket): string => `${socket.remoteAddress} ${socket.remotePort}`;
  const stopListening = (): void => {
    server.close();
    for (const caller of callers.values()) caller.destroy();
  };
  server.on("connection", (socket: Socket) => {
    const name = nameOf(socket);
    callers.set(name, socket);
    socket.on("close", () => callers.delete(name));
  });
  // Whoever fails the handshake, or cannot be accepted, has changed nothing.
  server.on("tlsClientError", (_, socket) => socket.destroy());
  server.on("error", () => {});

  let link: Link | undefined;
  let close = (): void => {};
  const sealed = new Promise<void>((resolve, reject) => {
    close = () => {
      const error = new CopyError("The target ended the copy before it was complete.");
      if (link) return link.fail(error);
      stopListening();
      reject(error);
    };
    server.on("secureConnection", (socket: TLSSocket) => {
      if (link || !server.listening) return void socket.destroy();
      callers.delete(nameOf(socket));
      stopListening();
      link = new Link(socket, "source");
      new Session(link, folders).ended.then(resolve, reject);
    });
  }).finally(() => folders.close());
  return { port, sealed: inBackground(sealed), close };
}
