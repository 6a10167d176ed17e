import { SECOND } from "../../../base/units.js";
import { markOf, overridden } from "../../../cluster/specs.js";
import { isServing, type LiveTask } from "../../../cluster/swarm.js";
import { evictionsByWrite } from "../evictions.js";
import { homecoming, withdrawal } from "./overrides.js";
import { persist, until } from "../../retry.js";
import type { MoveRun } from "./run.js";
import { hostsOf, isWanted, progressOf, rivalsOf } from "../slots.js";
import { awaitStopped, isRedeployed } from "./watch.js";

/** Ending a move whose replacement has not taken over, at the least cost to the service. */

const WITHDRAWAL = { attempts: 3, waitMs: 3 * SECOND };

type Move = Pick<MoveRun, "swarm" | "writer" | "setback"> & {
  journal: Pick<MoveRun["journal"], "id" | "serviceId"> & { to?: string };
};

const tasksOf = ({ swarm, journal }: Move): Promise<LiveTask[]> =>
  persist(() => swarm.tasks("service", journal.serviceId));

/** Has Swarm drop the replacements that share a slot with a serving task. Says whether there were any. */
export async function withdraw(move: Move): Promise<boolean> {
  const { swarm, writer, journal } = move;
  let wrote = false;
  for (let attempt = 0; attempt < WITHDRAWAL.attempts; attempt++) {
    const tasks = await tasksOf(move);
    const rivals = rivalsOf(journal.id, tasks);
    const service = await persist(() => swarm.service(journal.serviceId));
    if (rivals.length === 0 || markOf(service?.spec)?.move !== journal.id) break;
    // After a deploy both tasks may be outdated, so no spec of ours could choose. Either will do, since both serve.
    if (move.setback?.kind === "overtaken" && rivals.every(isServing)) break;
    // A rival that has no node yet may be given the target before our write arrives.
    const nodes = rivals.flatMap((task) => task.nodeId ?? journal.to ?? []);
    const bystanders = hostsOf(tasks.filter((task) => !rivals.includes(task)));
    // A node that could not be resumed without harm goes without the pause.
    for (const node of nodes.filter((id) => bystanders.has(id)))
      if (evictionsByWrite(await persist(() => swarm.read()), node).length === 0) await writer.pause(node, journal.id);
    wrote = await writer.editService(journal.serviceId, ({ spec }) =>
      markOf(spec)?.move === journal.id ? overridden(spec, withdrawal(journal.id, nodes)) : undefined,
    );
    await until(async () => rivalsOf(journal.id, await tasksOf(move)).length === 0, WITHDRAWAL.waitMs);
  }
  return wrote;
}

/** After a stop-first move has failed, starts the replica again where the service is known to run. */
export async function bringBack(run: MoveRun): Promise<boolean> {
  const { swarm, writer, journal, signal } = run;
  // Any write would start the replacement at once, beside a task that is still stopping.
  await awaitStopped(run);
  const tasks = await tasksOf(run);
  const slot = progressOf(journal, tasks)?.slot;
  if (!slot || slot.some(isServing) || signal?.aborted) return false;
  const hosts = hostsOf(tasks.filter((task) => !slot.includes(task))).add(journal.from);
  // Ruling out a node that has other replicas could stop one of those instead.
  if (slot.some((task) => task.tag === journal.id && task.nodeId !== undefined && hosts.has(task.nodeId))) return false;
  const { nodes } = await persist(() => swarm.read());
  const strangers = nodes.map(({ id }) => id).filter((id) => !hosts.has(id));
  const wrote = await writer.editService(journal.serviceId, (service) =>
    markOf(service.spec)?.tag === journal.id && !isRedeployed(run, service)
      ? overridden(service.spec, homecoming(journal.id, strangers))
      : undefined,
  );
  if (!wrote) return false;
  await writer.release(journal.from);
  // Once Swarm has placed the new task and told it to run, the owner's spec keeps it.
  const isPlaced = (task: LiveTask): boolean =>
    task.slot === slot[0]!.slot &&
    task.tag !== journal.id &&
    isWanted(task) &&
    task.desiredState === "running" &&
    !!task.nodeId;
  await until(
    async () => (await tasksOf(run)).some((task) => isPlaced(task) && (isServing(task) || signal?.aborted)),
    run.timeoutMs,
  );
  return true;
}
