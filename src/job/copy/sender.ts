import { randomBytes } from "node:crypto";
import { connect, type TLSSocket } from "node:tls";
import { Reader } from "./content.js";
import { differenceOf, Index, KIND } from "./entries.js";
import { cannot, codeOf, CopyError } from "./errors.js";
import { Folders } from "./folders.js";
import { Link, presharedKey, SILENT_BEATS, TLS_OPTIONS } from "./link.js";
import { PROTOCOL } from "./messages.js";
import { Outbox } from "./outbox.js";
import { Pass, sourceChanged, textBytesOf } from "./pass.js";
import { start } from "./programs.js";
import { survey } from "./survey.js";
import { establishTrust } from "./trust.js";

/** Of the current pass: the size of the files that it has been through, of all files, and what went on the wire. */
export type Progress = { doneBytes: number; totalBytes: number; sentBytes: number };
/** `files` and `bytes` count all that the pass went through, changed or not. Only the last pass has a digest. */
export type PassResult = { files: number; bytes: number; sentBytes: number; milliseconds: number; digest?: string };
export type PassOptions = { last?: boolean; signal?: AbortSignal };
export type Sender = { pass(options?: PassOptions): Promise<PassResult>; close(): void };
export type SenderOptions = {
  host: string;
  port: number;
  key: Buffer;
  folders: string[];
  bytesPerSecond?: number;
  onProgress?: (progress: Progress) => void;
};

const PROGRESS_MS = 200;

function dial({ host, port, key }: SenderOptions): Promise<TLSSocket> {
  const psk = presharedKey(key);
  return new Promise((resolve, reject) => {
    const lacksKey = new Error("it does not have the same key");
    const socket = connect({
      ...TLS_OPTIONS,
      host,
      port,
      pskCallback: () => ({ psk, identity: "swarmopt" }),
      // Only a server that shows a certificate in place of the key gets here.
      checkServerIdentity: () => lacksKey,
    });
    const timer = setTimeout(() => socket.destroy(new Error(`no answer in ${SILENT_BEATS} s`)), 1000 * SILENT_BEATS);
    socket.on("error", (error) => {
      clearTimeout(timer);
      reject(
        cannot(`connect to the target at ${host}:${port}`, codeOf(error)?.startsWith("ERR_SSL") ? lacksKey : error),
      );
    });
    socket.once("secureConnect", () => {
      clearTimeout(timer);
      resolve(socket);
    });
  });
}

class Session {
  private readonly options: SenderOptions;
  private readonly folders: Folders;
  private readonly link: Link;
  private readonly outbox: Outbox;
  private readonly secret = randomBytes(16);
  private readonly reader = new Reader(this.secret);
  private index = new Index();
  private serial = 0;
  private totalBytes: number | undefined;
  private isBusy = false;
  private isSealed = false;

  constructor(options: SenderOptions, folders: Folders, socket: TLSSocket) {
    this.options = options;
    this.folders = folders;
    this.link = new Link(socket, "target", options.bytesPerSecond);
    this.outbox = new Outbox(this.link, options.bytesPerSecond);
    this.link.signal.addEventListener("abort", () => this.releaseIfOver());
  }

  async greet(): Promise<void> {
    const secret = this.secret.toString("hex");
    this.link.send({ type: "hello", protocol: PROTOCOL, folders: this.folders.tops.length, secret });
    await this.outbox.answer();
  }

  async pass({ last = false, signal }: PassOptions = {}): Promise<PassResult> {
    if (this.isSealed) throw new CopyError("The copy has ended.");
    if (this.isBusy) throw new CopyError("A pass of this copy is already running.");
    this.link.signal.throwIfAborted();
    this.isBusy = true;
    const stop = new AbortController();
    const onFailure = (): void => stop.abort();
    const onAbort = (): void => (last ? this.link.fail(new CopyError("The last pass was called off.")) : stop.abort());
    this.link.signal.addEventListener("abort", onFailure);
    signal?.addEventListener("abort", onAbort);
    if (signal?.aborted) onAbort();
    try {
      return await this.runPass(last, stop.signal);
    } catch (error) {
      this.link.fail(error);
      throw this.link.signal.reason;
    } finally {
      signal?.removeEventListener("abort", onAbort);
      this.link.signal.removeEventListener("abort", onFailure);
      this.isBusy = false;
      this.releaseIfOver();
    }
  }

  close(): void {
    if (!this.isSealed) this.link.fail(new CopyError("The source ended the copy before it was complete."));
  }

  /** Files stay open while a pass runs, or their numbers could come to mean other files under it. */
  private releaseIfOver(): void {
    if (this.isBusy || !this.link.signal.aborted) return;
    this.index.close();
    this.folders.close();
  }

  private async runPass(last: boolean, signal: AbortSignal): Promise<PassResult> {
    const { folders, reader, outbox, link } = this;
    const [started, sentBefore] = [performance.now(), link.sentBytes];
    let doneBytes = 0;
    const report = (): void => {
      const totalBytes = Math.max(doneBytes, this.totalBytes ?? 0);
      this.options.onProgress?.({ doneBytes, totalBytes, sentBytes: link.sentBytes - sentBefore });
    };
    const reporting = setInterval(report, PROGRESS_MS);
    const stopMeasuring = this.measure();
    const previous = this.index;
    const next = (this.index = new Index());
    try {
      const trust = last ? undefined : await establishTrust(folders, signal);
      const newSerial = (): number => ++this.serial;
      const onProgress = (bytes: number): void => void (doneBytes = bytes);
      const pass = new Pass({ folders, reader, outbox, previous, next, trust, signal, newSerial, onProgress });
      await pass.run();
      doneBytes = pass.bytes;
      if (!signal.aborted) this.totalBytes = pass.bytes;
      if (!last) await this.endLivePass(signal);
      const digest = last ? { digest: await this.seal() } : {};
      report();
      const { files, bytes } = pass;
      return {
        files,
        bytes,
        sentBytes: link.sentBytes - sentBefore,
        milliseconds: performance.now() - started,
        ...digest,
      };
    } finally {
      clearInterval(reporting);
      await stopMeasuring();
      previous.close();
    }
  }

  /** Until one pass is through, only du knows how much there is. Returns how to stop it. */
  private measure(): () => Promise<unknown> {
    if (!this.options.onProgress || this.totalBytes !== undefined) return async () => {};
    const { child, ended } = start("du", ["-scb", ...this.folders.tops.map((top) => `${top}/.`)]);
    let output = "";
    child.stdout.on("data", (data: Buffer) => {
      const total = /^(\d+)\ttotal$/m.exec((output += data.toString()));
      if (total) this.totalBytes ??= Number(total[1]);
    });
    return () => {
      child.kill("SIGKILL");
      return ended;
    };
  }

  /** The target syncs and reads back now, so that little of either is left for the last pass. */
  private async endLivePass(signal: AbortSignal): Promise<void> {
    const hurry = (): void => this.link.send({ type: "hurry" });
    this.outbox.add(["settle"]);
    if (signal.aborted) return this.outbox.drain();
    this.outbox.add(["survey", false]);
    signal.addEventListener("abort", hurry);
    await this.outbox.answer();
    signal.removeEventListener("abort", hurry);
  }

  private async seal(): Promise<string> {
    const { folders, reader, outbox, link, index } = this;
    // Folders get their attributes last: each change inside moves their time, and new files would inherit their ACLs.
    outbox.add(["settle"]);
    for (const entry of index.entries()) {
      const { path, kind, meta, accessed, xattrs } = entry;
      if (kind !== KIND.folder) continue;
      outbox.add(["make", path, kind, [meta, accessed, xattrs], "", 0], undefined, textBytesOf(entry));
      if (outbox.needsPause) await outbox.pause();
    }
    outbox.add(["settle"]);
    outbox.add(["survey", true]);
    outbox.flush();
    await survey({
      folders,
      previous: index,
      reader,
      signal: link.signal,
      visit(now, old) {
        const isSame = now && old && (now === old || (now.stamp === old.stamp && !differenceOf(now, old)));
        if (!isSame) throw sourceChanged(folders, (now ?? old)?.path ?? "0");
      },
    });
    const answer = await outbox.answer();
    const digest = index.digest();
    if (answer.type !== "surveyed" || answer.digest !== digest) return this.nameDifference();
    outbox.add(["seal", digest]);
    if ((await outbox.answer()).type !== "sealed") throw new Error("the target did not confirm it");
    this.isSealed = true;
    link.finish();
    return digest;
  }

  private async nameDifference(): Promise<never> {
    for (const entry of this.index.entries()) {
      const { path, kind, meta, content, xattrs } = entry;
      this.outbox.add(["expect", { path, kind, meta, content, xattrs }], undefined, textBytesOf(entry));
      if (this.outbox.needsPause) await this.outbox.pause();
    }
    this.outbox.add(["expect", null]);
    await this.outbox.drain();
    throw new CopyError("The copy on the target differs from the source.");
  }
}

/** Connects to a receiver. Each pass brings its folders nearer to these, and the last makes them equal. */
export async function connectSender(options: SenderOptions): Promise<Sender> {
  if (options.bytesPerSecond !== undefined && !(options.bytesPerSecond >= 1000))
    throw new CopyError("The rate of a copy must be at least 1,000 bytes a second.");
  const folders = new Folders(options.folders, "source");
  try {
    const session = new Session(options, folders, await dial(options));
    await session.greet();
    return { pass: (passOptions) => session.pass(passOptions), close: () => session.close() };
  } catch (error) {
    folders.close();
    throw error;
  }
}
