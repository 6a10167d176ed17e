import { UserError } from "../../base/errors.js";
import { printable, suggestion } from "../../base/text.js";
import { markOf } from "../../cluster/specs.js";
import { type Swarm, SwarmError } from "../../cluster/swarm.js";
import type { Lease } from "./lease.js";
import { previousDeploy } from "./previous-spec.js";

/**
 * Starts a service's return to the deploy before its current one, and says so. As with `docker service rollback`, a
 * second call goes forward again.
 */
export async function rollback(swarm: Swarm, lease: Lease, serviceName: string): Promise<{ message: string }> {
  const { services } = await swarm.read();
  const id = services.find((each) => each.name === serviceName || each.id === serviceName)?.id;
  const service = id === undefined ? undefined : await swarm.service(id);
  const name = printable(serviceName);
  if (!service) {
    const names = services.map((each) => each.name);
    throw new UserError(`No service is named ${name}.${suggestion(serviceName, names) || " See `docker service ls`."}`);
  }
  if (markOf(service.spec)) throw new UserError(`A move of ${name} was interrupted. Run \`swarmopt recover\` first.`);
  const previous = await previousDeploy(swarm, service);
  if (!previous) throw new UserError(`${name} has no earlier deploy to return to. Deploy the version that you want.`);
  await lease.renew();
  try {
    // Without a Placement, a task that has been moved would crash a manager older than 29.7.
    await swarm.updateService(service, { ...previous, TaskTemplate: { Placement: {}, ...previous.TaskTemplate } });
  } catch (error) {
    if (SwarmError.is(error, "conflict")) throw new UserError(`${name} changed just now. Check it, then try again.`);
    throw error;
  }
  return { message: `${name} is returning to its previous deploy. Follow it with \`docker service ps ${name}\`.` };
}
