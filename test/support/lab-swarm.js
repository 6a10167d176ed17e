import { withLease } from "../../dist/control/actions/lease.js";
import { ACTION_KINDS } from "../../dist/control/actions/registry.js";
import { runAction } from "../../dist/control/actions/runner.js";
import { connectSwarm } from "../../dist/docker/swarm.js";

/** Runs one action under the lease. The request may also hold the context's `timeoutMs`, `signal` and `onStep`. */
export function act(swarm, name, { timeoutMs = 60_000, signal, onStep, ...request }) {
  const kind = ACTION_KINDS.find((each) => each.name === name);
  return withLease(swarm, "test", (lease) => runAction({ swarm, lease, timeoutMs, signal, onStep }, kind, request));
}

/** The product's view of a lab, through node `n`, and a move under the lease. */
export async function connectLab(lab, n = 1) {
  process.env.DOCKER_HOST = lab.dockerHost(n);
  const swarm = await connectSwarm();
  const leased = (work) => withLease(swarm, "test", work);
  const move = (service, route) => act(swarm, "move", service.request(route));
  return { swarm, leased, move };
}
