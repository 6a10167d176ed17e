import { setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";

/** V8 sizes its heap for speed on a machine of its own. These are set in code, to hold however swarmopt is started. */

/** By default, garbage may grow to three times the live data before it is collected. */
export function collectEarly(): void {
  setFlagsFromString("--heap-growing-percent=50");
}

/** For a process that is mostly idle. The nursery would otherwise double, up to 32 MB, and seldom shrink again. */
export function keepNurserySmall(): void {
  setFlagsFromString("--semi-space-growth-factor=1");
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
