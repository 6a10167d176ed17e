import { indexBy } from "../../base/collections.js";
import { isServing, type LiveService, type Swarm, SwarmError, type SwarmState } from "../../cluster/swarm.js";
import type { MoveOutcome } from "./outcome.js";
import {
  type Holder,
  historyRegister,
  type Journal,
  leaseRegister,
  type PastMove,
  type Pause,
  pauseRegister,
  type ServiceNote,
} from "./records.js";

export const MOVES_KEPT = 500;

/** What every manager knows of past and present moves, whatever has become of its database. */
export type Ledger = {
  /** The move in progress, or one that was interrupted. */
  journal?: Journal;
  /** Who took the lease last and has not given it back. They may have died since. */
  holder?: Holder;
  /** Oldest first. */
  moves: PastMove[];
  /** It may have run out. */
  pause?: Pause;
  /** The id of the last move before the latest `resume`. */
  forgiven?: string;
  notes: ReadonlyMap<string, ServiceNote>;
  /** When the owner last changed a service. Its `updatedAt` counts our moves too. */
  deployedAt(service: LiveService): number;
};

export function ledgerOf(
  facts: Partial<Omit<Ledger, "notes" | "deployedAt">> & { services?: ServiceNote[] } = {},
): Ledger {
  const { journal, holder, pause, forgiven, moves = [], services = [] } = facts;
  const notes = indexBy(services, ({ serviceId }) => serviceId);
  const deployedAt = ({ id, revision, updatedAt }: LiveService): number => {
    const known = journal?.serviceId === id ? journal : notes.get(id);
    return known && known.revision === revision ? known.deployedAt : updatedAt;
  };
  return { journal, holder, pause, forgiven, moves, notes, deployedAt };
}

/** Only reads. Behind a proxy that hides configs the ledger is empty; nothing can move there, for want of the lease. */
export async function readLedger(swarm: Swarm): Promise<Ledger> {
  try {
    const [lease, history, pause] = await Promise.all([
      leaseRegister.read(swarm),
      historyRegister.read(swarm),
      pauseRegister.read(swarm),
    ]);
    return ledgerOf({ ...lease.value, ...history.value, ...pause.value });
  } catch (error) {
    if (SwarmError.is(error, "forbidden")) return ledgerOf();
    throw error;
  }
}

function noteAfter(
  earlier: ServiceNote | undefined,
  journal: Journal,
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
  journal: Journal,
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
