// Runs one action in a process of its own, and prints each step's name. It kills itself with SIGKILL after the step
// that `killAfter` gives, by name or by number.
import { writeSync } from "node:fs";
import { connectSwarm } from "../../dist/docker/swarm.js";
import { act } from "./lab-swarm.js";

const { kind = "move", killAfter, observed, ...request } = JSON.parse(process.argv[2]);
const swarm = await connectSwarm();

/** A request that names a node, or is `observed`, gets what the command would pass with it. */
async function withNode({ nodeId, ...rest }) {
  const { settingsSchema } = await import("../../dist/config/settings.js");
  const { Observer } = await import("../../dist/control/observing/observer.js");
  const { Store } = await import("../../dist/store/store.js");
  const [observer, settings] = [new Observer(swarm, Store.inMemory()), settingsSchema.parse({})];
  const { snapshot } = await observer.observe(settings);
  return { ...rest, node: snapshot.nodes.find(({ id }) => id === nodeId), observer, settings };
}

let done = 0;
const onStep = (name) => {
  writeSync(1, `${name}\n`);
  if (name === killAfter || ++done === killAfter) process.kill(process.pid, "SIGKILL");
};
const { ok, message } = await act(swarm, kind, {
  ...(request.nodeId || observed ? await withNode(request) : request),
  onStep,
});
if (!ok) throw new Error(message);
