import stringWidth from "string-width";
import wrapAnsi from "wrap-ansi";
import { sum } from "../../base/collections.js";
import { printable } from "../../base/text.js";
import { terminalWidth } from "../terminal.js";

const GAP = 2;

/** The terminal's columns that text takes once it is printed: two for a Chinese character, none for an accent. */
const widthOf = (text: string): number => stringWidth(printable(text));

const padded = (text: string, width: number): string => text + " ".repeat(Math.max(0, width - widthOf(text)));

/** Breaks at spaces only, so that names stay whole. */
export function wrap(text: string, width = terminalWidth()): string[] {
  if (widthOf(text) <= width) return [text];
  const indent = " ".repeat(text.search(/[^ ]|$/));
  return wrapAnsi(printable(text), width - indent.length)
    .split("\n")
    .map((line) => indent + line);
}

/** Aligned columns. Those named in `prose` are wrapped, the widest first, to fit the terminal. */
export function table(header: string[], rows: string[][], prose: string[] = [], width = terminalWidth()): string[] {
  const all = [header, ...rows];
  const longest = (column: number, pieces: (cell: string) => string[]): number =>
    all.reduce((most, row) => Math.max(most, ...pieces(row[column] ?? "").map(widthOf)), 0);
  const widths = header.map((_, column) => longest(column, (cell) => [cell]));
  const least = header.map((title, column) =>
    prose.includes(title)
      ? Math.max(
          16,
          longest(column, (cell) => cell.split(" ")),
        )
      : Infinity,
  );
  while (sum(widths) + GAP * (widths.length - 1) > width) {
    const shrinkable = [...widths.keys()].filter((column) => widths[column]! > least[column]!);
    if (shrinkable.length === 0) break;
    widths[shrinkable.reduce((a, b) => (widths[a]! >= widths[b]! ? a : b))]!--;
  }
  return all.flatMap((row) => {
    const cells = widths.map((columnWidth, column) => wrap(row[column] ?? "", columnWidth));
    return Array.from({ length: Math.max(...cells.map((cell) => cell.length)) }, (_, line) =>
      cells
        .map((cell, column) => padded(cell[line] ?? "", widths[column]! + GAP))
        .join("")
        .trimEnd(),
    );
  });
}

export function bar(share: number, cells = 10): string {
  const full = Math.min(cells, Math.max(0, Math.round(share * cells)));
  return "█".repeat(full) + "░".repeat(cells - full);
}

/** Blocks of lines, with an empty line between those that have any. */
export function paragraphs(...blocks: string[][]): string[] {
  return blocks.filter((block) => block.length > 0).flatMap((block, index) => (index === 0 ? block : ["", ...block]));
}
