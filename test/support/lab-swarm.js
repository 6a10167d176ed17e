import { withLease } from "../../dist/control/moving/lease.js";
import { moveReplica } from "../../dist/control/moving/mover.js";
import { connectSwarm } from "../../dist/docker/swarm.js";

/** The product's view of a lab, through node `n`, and a move under the lease. */
export async function connectLab(lab, n = 1) {
  process.env.DOCKER_HOST = lab.dockerHost(n);
  const swarm = await connectSwarm();
  const leased = (work) => withLease(swarm, "test", work);
  const move = (service, route) => leased((lease) => moveReplica(swarm, lease, service.request(route)));
  return { swarm, leased, move };
}
