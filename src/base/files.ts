import { closeSync, openSync, readSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { gunzipSync } from "node:zlib";
import { codeOf, messageOf, UserError } from "./errors.js";
import { formatBytes } from "./units.js";

/** The path of a file that ships in the package, such as `config/config.yaml`. */
export function packageFile(path: string): string {
  return fileURLToPath(new URL(`../../${path}`, import.meta.url));
}

/** Reads in pieces, since a pipe has no size to check beforehand. */
function readAtMost(path: string, limit: number): Buffer | undefined {
  const descriptor = path === "-" ? 0 : openSync(path, "r");
  try {
    const pieces: Buffer[] = [];
    for (let total = 0; total <= limit;) {
      const piece = Buffer.allocUnsafe(1 << 16);
      const length = readWhenReady(descriptor, piece);
      if (length === 0) return Buffer.concat(pieces);
      pieces.push(piece.subarray(0, length));
      total += length;
    }
    return undefined;
  } finally {
    if (path !== "-") closeSync(descriptor);
  }
}

/** Standard input may be a non-blocking pipe whose writer is still at work. */
function readWhenReady(descriptor: number, into: Buffer): number {
  for (;;) {
    try {
      return readSync(descriptor, into);
    } catch (error) {
      if (codeOf(error) !== "EAGAIN") throw error;
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 20);
    }
  }
}

function decode(bytes: Buffer): string {
  if (bytes[0] === 0xff && bytes[1] === 0xfe) return new TextDecoder("utf-16le").decode(bytes);
  if (bytes[0] === 0xfe && bytes[1] === 0xff) return new TextDecoder("utf-16be").decode(bytes);
  try {
    return new TextDecoder("utf-8", { fatal: true }).decode(bytes);
  } catch {
    return new TextDecoder("windows-1252").decode(bytes);
  }
}

const READ_FAULTS: Record<string, string> = {
  ENOENT: "there is no such file. Check the path.",
  ENOTDIR: "there is no such file. Check the path.",
  EACCES: "permission denied. Run as a user who may read it.",
  EISDIR: "it is a folder. Name a file.",
};

/**
 * A user's text file, however it was saved: gzipped, with a byte order mark, as UTF-16, or with CRLF.
 * `what` names it in errors, and "-" is standard input.
 */
export function readText(path: string, what: string, limit: number): string {
  let bytes: Buffer | undefined;
  try {
    bytes = readAtMost(path, limit);
    if (bytes?.[0] === 0x1f && bytes[1] === 0x8b) bytes = gunzipSync(bytes, { maxOutputLength: limit });
  } catch (error) {
    const code = codeOf(error) ?? "";
    if (code !== "ERR_BUFFER_TOO_LARGE")
      throw new UserError(
        `Cannot read ${what} ${path}: ${READ_FAULTS[code] ?? `${messageOf(error)}. Check the file.`}`,
      );
    bytes = undefined;
  }
  if (!bytes) throw new UserError(`The ${what} ${path} is over the limit of ${formatBytes(limit)}. Check the path.`);
  return decode(bytes).replace(/\r\n?/g, "\n");
}

/** A JSON file. `cure` ends the error if it is not JSON; the error never quotes the file, which may be a secret. */
export function readJson(path: string, what: string, limit: number, cure: string): unknown {
  const text = readText(path, what, limit);
  try {
    return JSON.parse(text);
  } catch (error) {
    const position = /position (\d+)/.exec(messageOf(error))?.[1];
    const where = position === undefined ? "" : ` at line ${text.slice(0, Number(position)).split("\n").length}`;
    const fault = text.trim() === "" ? "is empty" : `is not valid JSON${where}`;
    throw new UserError(`The ${what} ${path} ${fault}. ${cure}`);
  }
}
