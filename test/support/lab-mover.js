// Makes one move in a process of its own, and kills that with SIGKILL after the step named in the request.
import { withLease } from "../../dist/control/moving/lease.js";
import { moveReplica } from "../../dist/control/moving/mover.js";
import { connectSwarm } from "../../dist/docker/swarm.js";

const { killAfter, ...request } = JSON.parse(process.argv[2]);
const onStep = ({ kind }) => {
  if (kind === killAfter) process.kill(process.pid, "SIGKILL");
};
const swarm = await connectSwarm();
await withLease(swarm, "test", (lease) => moveReplica(swarm, lease, { ...request, onStep }));
