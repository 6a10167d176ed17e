import { printable } from "../../../base/text.js";
import { markOf } from "../../../cluster/specs.js";
import type { LiveService, Swarm, SwarmState } from "../../../cluster/swarm.js";
import type { Context } from "../action.js";
import type { Ledger } from "../ledger.js";
import { outdatedCopies } from "../previous-spec.js";
import { isMarked, Writer } from "../writer.js";
import { withdraw } from "./give-up.js";

/** Whether an action is open, or a service or a node bears the marks of one. */
export function needsRecovery({ services, nodes }: SwarmState, ledger: Ledger): boolean {
  return ledger.journal !== undefined || services.some(({ marked }) => marked) || nodes.some(isMarked);
}

/** Our changes can outlive their journal: a rollback can bring them back, and a user can remove the lease's config. */
async function sweepService(swarm: Swarm, writer: Writer, { id, name }: LiveService): Promise<string[]> {
  const mark = markOf((await swarm.service(id))?.spec);
  if (mark) await withdraw({ swarm, writer, journal: { id: mark.move, serviceId: id } });
  const restored = await writer.restore(id);
  const scrubbed = await writer.scrub(id, { rolledOut: true });
  if (restored) return [`Took a move's leftover changes out of ${name}.`];
  return scrubbed ? [`Took a move's leftover changes out of the previous spec of ${name}.`] : [];
}

export async function sweep({ swarm, lease }: Context): Promise<string[]> {
  const writer = new Writer(swarm, lease);
  const actions: string[] = [];
  let state = await swarm.read();
  const marked = state.services.filter((service) => service.marked);
  for (const service of marked) actions.push(...(await sweepService(swarm, writer, service)));
  if (marked.length > 0) state = await swarm.read();
  for (const { id, hostname } of state.nodes.filter(isMarked))
    if (await writer.release(id)) actions.push(`Took a move's leftover label or pause off ${hostname}.`);
  for (const record of await outdatedCopies(swarm, state)) {
    await lease.renew();
    await swarm.removeRecord(record);
    actions.push(`Removed the outdated config ${record.name}.`);
  }
  return actions.map(printable);
}
