import type { ComponentChildren, VNode } from "preact";
import { useState } from "preact/hooks";
import { Prose } from "./names.js";

const ROWS_AT_FIRST = 20;

type TableProps = {
  title: string;
  columns: string[];
  /** Text is searched, and its names become links. */
  rows: ComponentChildren[][];
  /** Whether a row, by its index, should stand out. */
  isBad?: (index: number) => boolean;
  untitled?: boolean;
  /** The rows to show until all are asked for. */
  atFirst?: number;
};

const textOf = (row: ComponentChildren[]): string => row.filter((cell) => typeof cell === "string").join(" ");

/** A short cell is a name or a figure, which is never broken. */
const SHORT = 26;

function Cell({ column, cell }: { column?: string; cell: ComponentChildren }): VNode {
  if (typeof cell !== "string") return <td data-column={column}>{cell}</td>;
  return (
    <td data-column={column} class={cell.length <= SHORT ? "short" : undefined}>
      {cell !== "" && <Prose text={cell} />}
    </td>
  );
}

/** Shows no empty column, and a search box for many rows. It takes focus, so that a keyboard can scroll it sideways. */
export function Table({ title, columns, rows, isBad, untitled, atFirst = ROWS_AT_FIRST }: TableProps): VNode | null {
  const [whole, setWhole] = useState(false);
  const [sought, setSought] = useState("");
  if (rows.length === 0) return null;
  const words = sought.trim().toLowerCase();
  const isUsed = columns.map((_, index) => rows.some((row) => (row[index] ?? "") !== ""));
  const found = [...rows.entries()].filter(([, row]) => words === "" || textOf(row).toLowerCase().includes(words));
  return (
    <>
      <div class="caption">
        {!untitled && <h2>{title}</h2>}
        {(rows.length > ROWS_AT_FIRST || sought !== "") && (
          <input
            type="search"
            aria-label={`Find in ${title}`}
            placeholder={`Find in ${rows.length} rows`}
            value={sought}
            onInput={(event) => setSought(event.currentTarget.value)}
          />
        )}
      </div>
      <div class="scroll" role="region" aria-label={title} tabIndex={0}>
        <table>
          <thead>
            <tr>{columns.map((column, index) => isUsed[index] && <th scope="col">{column}</th>)}</tr>
          </thead>
          <tbody>
            {(whole ? found : found.slice(0, atFirst)).map(([place, row]) => (
              <tr class={isBad?.(place) ? "bad" : undefined}>
                {row.map((cell, index) => isUsed[index] && <Cell column={columns[index]} cell={cell} />)}
              </tr>
            ))}
          </tbody>
        </table>
      </div>
      {found.length === 0 && <p class="faint">No row has that in it.</p>}
      {!whole && found.length > atFirst && (
        <p>
          <button onClick={() => setWhole(true)}>Show all {found.length}</button>
        </p>
      )}
    </>
  );
}
