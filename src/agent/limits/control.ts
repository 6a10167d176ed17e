import type { LimitKind, LimitValue } from "../../cluster/limits.js";

/** One setting of one container. A disk rate has one for each disk. */
export type Control = {
  /** Names it among its container's controls, for as long as the container lives. */
  key: string;
  /** What a task starts with. */
  initial: LimitValue;
  /** Undefined if this kernel has no such setting. */
  read(): Promise<LimitValue | undefined> | LimitValue | undefined;
  write(value: LimitValue): Promise<void> | void;
  /** The value that reads back after `value` is written, where that may differ. It throws for one that cannot hold. */
  settle?(value: LimitValue): LimitValue;
  /** The likely cause when a value is accepted and does not read back. */
  whyIgnored?: string;
  /** What whoever reads its status should know. */
  caveat?: string;
};

/** A container's controls of one kind. It throws, with the reason, where there are none. */
export type Controls = (kind: LimitKind) => Control[];

/** The same controls, for a look: a write is dropped, and so fails to read back. */
export function readOnly(controls: Controls): Controls {
  return (kind) => controls(kind).map((control) => ({ ...control, write() {} }));
}

/** Cgroup v1 counts weight in shares, of which a task starts with 1024. */
const SHARES_PER_WEIGHT = 10.24;

export function sharesOf(weight: LimitValue): number {
  return Math.round(Number(weight) * SHARES_PER_WEIGHT);
}

/** Not rounded, so that an original number of shares can be put back exactly. */
export function weightOf(shares: number): number {
  return shares / SHARES_PER_WEIGHT;
}
