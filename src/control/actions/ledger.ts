import { indexBy } from "../../base/collections.js";
import { type LiveService, type Swarm, SwarmError } from "../../cluster/swarm.js";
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

/** What every manager knows of past and present moves, whatever has become of its database. */
export type Ledger = {
  /** The action in progress, or one that was interrupted. */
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
    const known = journal?.serviceId === id && journal.revision !== undefined ? journal : notes.get(id);
    return (known?.revision === revision ? known?.deployedAt : undefined) ?? updatedAt;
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
