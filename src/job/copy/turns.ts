import { setImmediate } from "node:timers/promises";
import { limitGarbage } from "./garbage.js";

const TURN_MS = 10;
let turnStarted = 0;

/** File calls are synchronous, which is several times faster, so long loops must let the link be served. */
export function isTurnOver(): boolean {
  return performance.now() - turnStarted > TURN_MS;
}

export async function nextTurn(): Promise<void> {
  limitGarbage();
  await setImmediate();
  turnStarted = performance.now();
}

/** Marks work that is awaited later, so that its failure in the meantime does not end the process. */
export function inBackground<T>(work: Promise<T>): Promise<T> {
  work.catch(() => {});
  return work;
}

/** Waits for the work, or until the signal is aborted. */
export function unlessAborted(work: Promise<unknown>, signal: AbortSignal): Promise<void> {
  return new Promise((resolve, reject) => {
    const stop = (): void => resolve();
    if (signal.aborted) stop();
    signal.addEventListener("abort", stop);
    void work.then(stop, reject).finally(() => signal.removeEventListener("abort", stop));
  });
}
