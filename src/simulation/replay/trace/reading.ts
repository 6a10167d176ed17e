import type { UserError } from "../../../base/errors.js";

export const TRACE_LIMITS = { bytes: 64 * 1024 ** 2, lines: 200_000, replicas: 20_000, steps: 20_000 };
export const LAYOUT = "It needs a header such as service,replica,resource,s0,s1 and a cpu row for each replica";

/** How the parts of the reader speak to the user: `fault` makes a refusal, and `note` tells of a choice that was made. */
export type Reading = { fault: (cause: string, line?: number) => UserError; note: (text: string) => void };

export type Row = { line: number; cells: string[] };

/** A cell, short enough for a message. */
export function quoted(cell: string): string {
  return `"${cell.length > 40 ? `${cell.slice(0, 40)}...` : cell}"`;
}

/** The words of a title, in which `Memory (MiB)`, `memory_mib` and `memoryMiB` agree. */
export function wordsOf(title: string): string[] {
  const parted = title
    .slice(0, 200)
    .normalize("NFKC")
    .replace(/(?<=\p{Ll}{2})(?=\p{Lu})|(?<=CPU|RAM)(?=\p{Lu}\p{Ll})/gu, " ");
  return parted.toLowerCase().match(/[\p{L}\p{N}]+|%/gu) ?? [];
}
