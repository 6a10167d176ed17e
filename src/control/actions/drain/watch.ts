import { rest } from "../../../base/rest.js";
import { messageOf } from "../../../base/errors.js";
import type { Log } from "../../../base/log.js";
import { SECOND } from "../../../base/units.js";
import { type Swarm, SwarmError } from "../../../cluster/swarm.js";
import type { Controller } from "../../controller.js";
import { LeaseHeldError, withLease } from "../lease.js";
import { countdown } from "../../retry.js";
import { recorderOf } from "../../timeline.js";
import { tendTies, tiesNeedWork } from "./upkeep.js";
import { readWaits } from "./waits.js";

/** A deploy that drops a tie has the service running elsewhere within seconds, so tied services are watched closely. */
const CLOSE_WATCH = 0.25 * SECOND;
const SLOW_WATCH = 5 * SECOND;

async function versionsOf(swarm: Swarm, ids: readonly string[]): Promise<string> {
  return (await Promise.all(ids.map(async (id) => (await swarm.service(id))?.version))).join();
}

/** Tends the ties whenever a tied service is written, and every few seconds besides, until the signal aborts. */
export async function watchTies(
  { swarm, store, actor, signal }: Controller & { signal: AbortSignal },
  log: Log,
  onFailure: (error: unknown) => void,
): Promise<void> {
  while (!signal.aborted) {
    try {
      const ids = (await readWaits(swarm)).map(({ serviceId }) => serviceId);
      if (ids.length === 0) {
        await rest(SLOW_WATCH, signal);
        continue;
      }
      const versions = await versionsOf(swarm, ids);
      if (await tiesNeedWork(swarm, await swarm.read())) {
        const actions = await withLease(swarm, actor, async (lease) => tendTies(swarm, lease, await swarm.read()));
        for (const action of actions) {
          log.warn({ action }, "tended a drain's tie");
          recorderOf(store)({ topic: "recovery", kind: "done", message: action });
        }
      }
      const expired = countdown(SLOW_WATCH);
      do await rest(CLOSE_WATCH, signal);
      while (!signal.aborted && !expired() && (await versionsOf(swarm, ids)) === versions);
    } catch (error) {
      const isHeld = error instanceof LeaseHeldError;
      // Rounds log whatever keeps the swarm out of reach.
      if (!isHeld && !SwarmError.is(error, "unavailable")) {
        log.error({ reason: messageOf(error) }, "tending ties failed");
        onFailure(error);
      }
      await rest(isHeld ? CLOSE_WATCH : SLOW_WATCH);
    }
  }
}
