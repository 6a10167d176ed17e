import { groupBy } from "../../base/collections.js";
import { type Blocker, blockedBy } from "../../cluster/blocker.js";
import { movesWithData } from "../../cluster/pins.js";
import type { Snapshot } from "../../cluster/snapshot.js";
import type { SwarmState } from "../../cluster/swarm.js";
import type { Settings } from "../../config/settings.js";
import {
  backOffBlocker,
  dataWindowBlocker,
  type SafetyChecks,
  whyFlapping,
  whyHalted,
  whyOutsideWindow,
} from "../../policy/safety.js";
import { readNodeChanges } from "../../store/node-states.js";
import { readUnpaidStreaks } from "../../store/outcomes.js";
import { whyRefused } from "../../store/refusals.js";
import type { Store } from "../../store/store.js";
import type { Ledger } from "../actions/ledger.js";

export type { SafetyChecks };

export function safetyChecksOf(
  { state, snapshot, ledger, now }: { state: SwarmState; snapshot: Snapshot; ledger: Ledger; now: number },
  store: Store,
  settings: Settings,
): SafetyChecks {
  const { safety, policy } = settings;
  const hostnames = new Map(state.nodes.map(({ id, hostname }) => [id, hostname]));
  const changes = readNodeChanges(store.database, now - safety.troubleWindow, now).flatMap(
    (id) => hostnames.get(id) ?? [],
  );
  const attempts = ledger.moves.slice(ledger.moves.findLastIndex(({ id }) => id === ledger.forgiven) + 1);
  const unpaid = readUnpaidStreaks(store.database);
  const holds = new Map<string, Blocker>();
  for (const [service, own] of groupBy(attempts, (attempt) => attempt.service)) {
    const hold = backOffBlocker(own, unpaid.get(service) ?? 0, policy.serviceCooldown, now);
    if (hold) holds.set(service, hold);
  }
  const closed = dataWindowBlocker(settings, now);
  if (closed) for (const { name } of snapshot.services.filter(movesWithData)) holds.set(name, closed);
  const refusal = whyRefused(store.database, now - settings.load.staleAfter);
  return {
    alarm:
      blockedBy("not-storing", refusal && `Reports are not being stored. ${refusal}`) ??
      blockedBy("halted", whyHalted(attempts, safety)) ??
      blockedBy("flapping", whyFlapping(changes, safety)),
    wait: blockedBy("window", whyOutsideWindow(safety, now)),
    holds,
  };
}
