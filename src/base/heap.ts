import { setImmediate as nextTurn } from "node:timers/promises";
import { setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";

/** V8 sizes its heap for speed on a machine of its own. These are set in code, to hold however swarmopt is started. */

/** By default, garbage may grow to three times the live data before it is collected. */
export function collectEarly(): void {
  setFlagsFromString("--heap-growing-percent=50");
}

/** For a process that is mostly idle. Loading modules has grown the nursery to 16 MB, and it could double again. */
export async function keepNurserySmall(): Promise<void> {
  setFlagsFromString("--semi-space-growth-factor=1");
  if (!process.features.inspector) return;
  // No other collection that Node 20 offers shrinks the nursery. A session within the process opens no port.
  const { Session } = await import("node:inspector/promises");
  const session = new Session();
  session.connect();
  // The collection is a task of V8's own, for which Node would not keep the process alive.
  const alive = setInterval(() => {}, 10);
  try {
    await session.post("HeapProfiler.collectGarbage");
    // Disconnecting from within the answer's callback would deadlock.
    await nextTurn();
  } finally {
    clearInterval(alive);
    session.disconnect();
  }
}

let collector: (() => void) | undefined;

/** For the end of a stage that leaves large arrays behind, which V8 would keep while the next stage adds its own. */
export function collectGarbage(): void {
  if (!collector) {
    setFlagsFromString("--expose-gc");
    collector = runInNewContext("globalThis.gc") as (() => void) | undefined;
  }
  collector?.();
}
