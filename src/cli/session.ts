import { measureOnce } from "../agent/sampler.js";
import type { Settings } from "../config/settings.js";
import type { Controller } from "../control/controller.js";
import { Observer } from "../control/observing/observer.js";
import { connectDocker } from "../docker/client.js";
import { connectSwarm } from "../docker/swarm.js";
import { progress } from "./terminal.js";
import { withStore } from "./with-store.js";

type SessionOptions = { actor: string; access: "read" | "write"; signal?: AbortSignal };

/** Runs a command's work against the live swarm and the store. */
export async function withController<T>(
  settings: Settings,
  { actor, access, signal }: SessionOptions,
  work: (controller: Controller) => Promise<T>,
): Promise<T> {
  const swarm = await connectSwarm();
  return withStore(settings, access, (store) => {
    const observer = new Observer(swarm, store, async (paths) => {
      progress("No daemon has measured this node lately, so measuring it now...");
      return measureOnce(await connectDocker(), settings.agent, { paths });
    });
    return work({ swarm, store, observer, settings, actor, signal });
  });
}
