import type { ComponentChildren, VNode } from "preact";
import { percent } from "../../base/text.js";
import type { Polled } from "./polling.js";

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

/** Text written for a terminal, where backticks mark a command. */
export function Prose({ text }: { text: string }): VNode {
  return <>{text.split("`").map((part, index) => (index % 2 === 1 ? <code>{part}</code> : part))}</>;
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
