import { indexBy } from "../../../base/collections.js";
import { isServing, type Swarm, type SwarmState } from "../../../cluster/swarm.js";
import { historyRegister, type ServiceNote } from "../records.js";
import type { MoveOutcome } from "./outcome.js";
import type { MoveJournal } from "./run.js";

const MOVES_KEPT = 500;

function noteAfter(
  earlier: ServiceNote | undefined,
  journal: MoveJournal,
  state: SwarmState,
  wrongTaskAt?: number,
): ServiceNote {
  const { serviceId, revision, deployedAt, portsDigest } = journal;
  const serving = state.tasks.filter((task) => task.serviceId === serviceId && isServing(task));
  const moved = serving.flatMap(({ id, tag }) =>
    tag?.startsWith(journal.id)
      ? [{ taskId: id, portsDigest }]
      : (earlier?.moved.filter(({ taskId }) => taskId === id) ?? []),
  );
  return { serviceId, revision, deployedAt, moved, wrongTaskAt: wrongTaskAt ?? earlier?.wrongTaskAt };
}

/** Adds a finished move, once however often it is called, and forgets services that are gone. */
export async function recordMove(
  swarm: Swarm,
  journal: MoveJournal,
  outcome: MoveOutcome,
  state: SwarmState,
): Promise<void> {
  const seen = await historyRegister.read(swarm);
  const { moves, services } = seen.value;
  if (moves.some(({ id }) => id === journal.id)) return;
  const { id, service, serviceId, from, to } = journal;
  const aborted = outcome.status === "aborted" || undefined;
  const ok = outcome.status === "landed";
  const message = ok || aborted ? undefined : outcome.message.slice(0, 500);
  const move = { id, service, serviceId, from, to, at: Date.now(), ok, aborted, message };
  const notes = indexBy(services, (note) => note.serviceId);
  notes.set(serviceId, noteAfter(notes.get(serviceId), journal, state, outcome.wrongTaskAt));
  await historyRegister.write(swarm, seen, {
    moves: [...moves, move].slice(-MOVES_KEPT),
    services: state.services.flatMap((each) => notes.get(each.id) ?? []),
  });
}
