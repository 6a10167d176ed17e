import { groupBy } from "../../base/collections.js";
import type { Hold } from "../../cluster/snapshot.js";
import type { SwarmState } from "../../cluster/swarm.js";
import type { Settings } from "../../config/settings.js";
import { backOffHold, type Caution, whyFlapping, whyHalted, whyOutsideWindow } from "../../policy/safety.js";
import { readNodeChanges } from "../../store/node-states.js";
import { readUnpaidStreaks } from "../../store/outcomes.js";
import { whyRefused } from "../../store/refusals.js";
import type { Store } from "../../store/store.js";
import type { Ledger } from "../moving/ledger.js";

export type { Caution };

export function cautionOf(state: SwarmState, ledger: Ledger, store: Store, settings: Settings, now: number): Caution {
  const { safety, policy } = settings;
  const hostnames = new Map(state.nodes.map(({ id, hostname }) => [id, hostname]));
  const changes = readNodeChanges(store.database, now - safety.troubleWindow, now).flatMap(
    (id) => hostnames.get(id) ?? [],
  );
  const attempts = ledger.moves.slice(ledger.moves.findLastIndex(({ id }) => id === ledger.forgiven) + 1);
  const unpaid = readUnpaidStreaks(store.database);
  const holds = new Map<string, Hold>();
  for (const [service, own] of groupBy(attempts, (attempt) => attempt.service)) {
    const hold = backOffHold(own, unpaid.get(service) ?? 0, policy.serviceCooldown, now);
    if (hold) holds.set(service, hold);
  }
  const refusal = whyRefused(store.database, now - settings.load.staleAfter);
  return {
    alarm:
      (refusal && `Reports are not being stored. ${refusal}`) ??
      whyHalted(attempts, safety) ??
      whyFlapping(changes, safety),
    wait: whyOutsideWindow(safety, now),
    holds,
  };
}
