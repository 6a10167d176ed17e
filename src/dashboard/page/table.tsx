import type { ComponentChildren, VNode } from "preact";
import { useState } from "preact/hooks";

const ROWS_AT_FIRST = 20;

type TableProps = { title: string; columns: string[]; rows: ComponentChildren[][]; untitled?: boolean };

const textOf = (row: ComponentChildren[]): string => row.filter((cell) => typeof cell === "string").join(" ");

/** Shows nothing for no rows, and a search box for many. It takes focus, so that a keyboard can scroll it sideways. */
export function Table({ title, columns, rows, untitled }: TableProps): VNode | null {
  const [whole, setWhole] = useState(false);
  const [sought, setSought] = useState("");
  if (rows.length === 0) return null;
  const found = rows.filter((row) => textOf(row).toLowerCase().includes(sought.trim().toLowerCase()));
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
            <tr>
              {columns.map((column) => (
                <th scope="col">{column}</th>
              ))}
            </tr>
          </thead>
          <tbody>
            {(whole ? found : found.slice(0, ROWS_AT_FIRST)).map((row) => (
              <tr>
                {row.map((cell, index) => (
                  <td data-column={columns[index]}>{cell || undefined}</td>
                ))}
              </tr>
            ))}
          </tbody>
        </table>
      </div>
      {found.length === 0 && <p class="faint">No row has that in it.</p>}
      {!whole && found.length > ROWS_AT_FIRST && (
        <p>
          <button onClick={() => setWhole(true)}>Show all {found.length}</button>
        </p>
      )}
    </>
  );
}
