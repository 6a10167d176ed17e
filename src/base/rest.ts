import { setTimeout as sleep } from "node:timers/promises";

/** Waits, but no longer than until the signal aborts. Says whether the whole time passed. */
export function rest(milliseconds: number, signal?: AbortSignal): Promise<boolean> {
  return sleep(milliseconds, true, { signal }).catch(() => false);
}
