import { setTimeout as sleep } from "node:timers/promises";
import { MINUTE } from "../base/units.js";
import { SwarmError } from "../cluster/swarm.js";

export const POLL_INTERVAL = 200;
/** How long a move rides out an engine restart or an election before it leaves the rest to `recover`. */
const OUTAGE_LIMIT = 2 * MINUTE;

/** A test of whether `milliseconds` have passed, on a clock that cannot be set. */
export function countdown(milliseconds: number): () => boolean {
  const end = performance.now() + milliseconds;
  return () => performance.now() >= end;
}

/** Runs `attempt` again after a conflict or an outage. It must read afresh: a write that timed out may have been made. */
export async function persist<T>(attempt: () => Promise<T>, limit = OUTAGE_LIMIT): Promise<T> {
  const expired = countdown(limit);
  for (let pause = 20; ; pause = Math.min(2 * pause, 1000)) {
    try {
      return await attempt();
    } catch (error) {
      if (expired() || !(SwarmError.is(error, "conflict") || SwarmError.is(error, "unavailable"))) throw error;
    }
    await sleep(pause);
  }
}

/** Whether `condition` came to hold in time. */
export async function until(condition: () => Promise<boolean>, milliseconds: number): Promise<boolean> {
  const expired = countdown(milliseconds);
  while (!(await persist(condition))) {
    if (expired()) return false;
    await sleep(POLL_INTERVAL);
  }
  return true;
}
