import { indexBy } from "../../../base/collections.js";
import { isServing, type Swarm, type SwarmState } from "../../../cluster/swarm.js";
import { historyRegister, type PastMove, type ServiceNote } from "../records.js";
import type { MoveOutcome } from "./outcome.js";
import type { MoveJournal } from "./run.js";

const MOVES_KEPT = 500;

function pastMove({ message, ...move }: Omit<PastMove, "at">): PastMove {
  return { ...move, at: Date.now(), message: move.ok || move.aborted ? undefined : message?.slice(0, 500) };
}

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

/** Adds the moves of one action, once however often it is called. */
export async function addPastMoves(swarm: Swarm, added: readonly Omit<PastMove, "at">[]): Promise<void> {
  const seen = await historyRegister.read(swarm);
  if (seen.value.moves.some(({ id }) => id === added[0]?.id)) return;
  const moves = [...seen.value.moves, ...added.map(pastMove)].slice(-MOVES_KEPT);
  await historyRegister.write(swarm, seen, { ...seen.value, moves });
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
  const move = pastMove({ id, service, serviceId, from, to, ok, aborted, message: outcome.message });
  const notes = indexBy(services, (note) => note.serviceId);
  notes.set(serviceId, noteAfter(notes.get(serviceId), journal, state, outcome.wrongTaskAt));
  await historyRegister.write(swarm, seen, {
    moves: [...moves, move].slice(-MOVES_KEPT),
    services: state.services.flatMap((each) => notes.get(each.id) ?? []),
  });
}
