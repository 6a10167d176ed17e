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
  /** Why a value that reads back still has no effect, and the cure; undefined if it has. */
  whyIneffective?(value: LimitValue): string | undefined;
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
