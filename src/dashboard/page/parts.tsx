import type { ComponentChildren, VNode } from "preact";
import { useState } from "preact/hooks";
import { percent } from "../../base/text.js";
import type { Polled } from "./polling.js";

const ROWS_AT_FIRST = 100;

export const clock = (at: number): string =>
  new Date(at).toLocaleString([], { dateStyle: "short", timeStyle: "medium" });

export function Gauge({ name, share }: { name?: string; share: number }): VNode {
  return (
    <span class={`gauge ${share > 0.85 ? "hot" : share > 0.7 ? "warm" : ""}`}>
      {name && <span class="name">{name}</span>}
      <span class="track">
        <span class="fill" style={{ width: percent(Math.min(1, share)) }} />
      </span>
      <span class="figure">{percent(share)}</span>
    </span>
  );
}

export function Empty({ children }: { children: ComponentChildren }): VNode {
  return <p class="empty">{children}</p>;
}

export function Alert({ text }: { text?: string }): VNode | null {
  return text === undefined ? null : (
    <p class="alert" role="alert">
      {text}
    </p>
  );
}

export function Loaded<T>({ polled, show }: { polled: Polled<T>; show: (data: T) => ComponentChildren }): VNode {
  return (
    <>
      <Alert text={polled.fault} />
      {polled.data === undefined ? !polled.fault && <Empty>Loading…</Empty> : show(polled.data)}
    </>
  );
}

type TableProps = { title: string; columns: string[]; rows: ComponentChildren[][]; untitled?: boolean };

/** Shows nothing for no rows. It takes focus, so that a keyboard can scroll it sideways. */
export function Table({ title, columns, rows, untitled }: TableProps): VNode | null {
  const [whole, setWhole] = useState(false);
  if (rows.length === 0) return null;
  return (
    <>
      {!untitled && <h2>{title}</h2>}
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
            {(whole ? rows : rows.slice(0, ROWS_AT_FIRST)).map((row) => (
              <tr>
                {row.map((cell) => (
                  <td>{cell}</td>
                ))}
              </tr>
            ))}
          </tbody>
        </table>
      </div>
      {!whole && rows.length > ROWS_AT_FIRST && (
        <p>
          <button onClick={() => setWhole(true)}>Show all {rows.length}</button>
        </p>
      )}
    </>
  );
}
