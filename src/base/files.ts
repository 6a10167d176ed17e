import { closeSync, fstatSync, openSync, readSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { gunzipSync } from "node:zlib";
import { legacyHookDecode } from "@exodus/bytes/encoding-lite.js";
import { codeOf, messageOf, UserError } from "./errors.js";
import { parseJson } from "./json.js";
import { formatBytes } from "./units.js";

/** The path of a file that ships in the package, such as `config/config.yaml`. */
export function packageFile(path: string): string {
  return fileURLToPath(new URL(`../../${path}`, import.meta.url));
}

/** A pipe has no size to check beforehand, so it is read until it passes the limit. */
function readAtMost(path: string, limit: number): Buffer | undefined {
  const descriptor = path === "-" ? 0 : openSync(path, "r");
  try {
    const { size } = fstatSync(descriptor);
    if (size > limit) return undefined;
    let bytes = Buffer.allocUnsafe(size + 4096);
    for (let total = 0; total <= limit;) {
      if (total === bytes.length) bytes = Buffer.concat([bytes], Math.min(2 * total, limit + 1));
      const length = readWhenReady(descriptor, bytes.subarray(total));
      if (length === 0) return bytes.subarray(0, total);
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

const READ_FAULTS: Record<string, string> = {
  ENOENT: "there is no such file. Check the path.",
  ENOTDIR: "there is no such file. Check the path.",
  EACCES: "permission denied. Run as a user who may read it.",
  EISDIR: "it is a folder. Name a file.",
};

/**
 * A user's text file, however it was saved: gzipped, with a byte order mark, as UTF-16, or with CRLF.
 * Bytes that are not UTF-8 become U+FFFD, which does no harm in a comment; `isGarbled` finds it in a value.
 * `what` names it in errors, and "-" is standard input.
 */
export function readText(path: string, what: string, limit: number): string {
  let bytes: Buffer | undefined;
  try {
    bytes = readAtMost(path, limit);
    // Joining chunks would hold the text twice, and the part of one chunk that stays empty costs no memory.
    if (bytes?.[0] === 0x1f && bytes[1] === 0x8b)
      bytes = gunzipSync(bytes, { maxOutputLength: limit, chunkSize: limit + 64 });
  } catch (error) {
    const code = codeOf(error) ?? "";
    if (code !== "ERR_BUFFER_TOO_LARGE")
      throw new UserError(
        `Cannot read ${what} ${path}: ${READ_FAULTS[code] ?? `${messageOf(error)}. Check the file.`}`,
      );
    bytes = undefined;
  }
  if (!bytes) throw new UserError(`The ${what} ${path} is over the limit of ${formatBytes(limit)}. Use a smaller one.`);
  const text = legacyHookDecode(bytes, "utf-8");
  if (text.includes("\0"))
    throw new UserError(`The ${what} ${path} holds NUL bytes, so it is not plain text. Save it as text, in UTF-8.`);
  return text.replace(/\r\n?/g, "\n");
}

/** A JSON file of no format of ours. `cure` ends the error if it is not JSON. */
export function readJson(path: string, what: string, limit: number, cure: string): unknown {
  return parseJson(readText(path, what, limit), `The ${what} ${path}`, cure, { values: 1_000_000 });
}
