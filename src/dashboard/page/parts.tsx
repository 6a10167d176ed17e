import type { ComponentChildren, VNode } from "preact";
import { percent } from "../../base/text.js";
import { Prose } from "./names.js";
import type { Polled } from "./polling.js";

/** In the reader's time zone, and with the date unless that is today's. */
export function clock(at: number): string {
  const [date, time] = new Date(at).toLocaleString("sv").split(" ");
  return date === new Date().toLocaleDateString("sv") ? time! : `${date} ${time}`;
}

/** A node counts as warm this far below hot. */
const WARM = 0.15;

export function Gauge({ name, share, hot = 0.85 }: { name?: string; share: number; hot?: number }): VNode {
  return (
    <span class={`gauge ${share > hot ? "hot" : share > hot - WARM ? "warm" : ""}`}>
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
      <Prose text={text} />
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
