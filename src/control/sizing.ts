import { groupBy } from "../base/collections.js";
import { STACK_LABEL } from "../cluster/labels.js";
import type { Load } from "../cluster/snapshot.js";
import { isServing, type LiveService, type SwarmState } from "../cluster/swarm.js";
import type { Advice } from "../sizing/advice.js";
import { advise, growthSpanOf } from "../sizing/advise.js";
import { fitToNodes } from "../sizing/fit.js";
import { readServiceUse } from "../store/service-use.js";
import type { Store } from "../store/store.js";
import { readStartPeaks } from "../store/task-starts.js";

/** In milliseconds. */
export type SizingWindow = { from: number; to: number; minHistory: number };

/** The services that can be sized, by name: all but swarmopt's own one-off jobs. */
export function sizableServices({ services }: SwarmState): LiveService[] {
  return services
    .filter(({ labels }) => !Object.hasOwn(labels, "swarmopt.job"))
    .sort((a, b) => (a.name < b.name ? -1 : 1));
}

/** What the stored history speaks for, whether or not the nodes have room for it. */
function adviseFor(store: Store, state: SwarmState, services: readonly LiveService[], window: SizingWindow): Advice[] {
  const { from, to, minHistory } = window;
  const uses = readServiceUse(store.database, new Set(services.map(({ name }) => name)), window);
  const starts = readStartPeaks(
    store.database,
    from,
    state.tasks.filter(isServing).map(({ id }) => id),
  );
  const kills = groupBy(store.oomKills.between(from, to), (kill) => kill.service);
  return services.map(({ name, labels, reservations, limits }) => {
    const current = {
      cpuReservation: reservations.cpu || undefined,
      memoryReservation: reservations.memory || undefined,
      cpuLimit: limits.cpu || undefined,
      memoryLimit: limits.memory || undefined,
    };
    const evidence = {
      use: uses.get(name)?.summary(growthSpanOf(minHistory)),
      starts: starts.get(name) ?? {},
      kills: kills.get(name) ?? [],
    };
    return advise({ name, stack: labels[STACK_LABEL], current, ...evidence }, minHistory);
  });
}

const sizesOfNodes = (store: Store): Map<string, Load> =>
  new Map([...store.nodeFacts()].map(([id, { host }]) => [id, host]));

/** Advice for some of a swarm's services, from the stored history. It changes nothing. */
export function sizeServices(
  store: Store,
  state: SwarmState,
  services: readonly LiveService[],
  window: SizingWindow,
): Advice[] {
  const advices = adviseFor(store, state, services, window);
  fitToNodes(advices, state, sizesOfNodes(store));
  return advices;
}

/** The advice for every service, as `size` gives it, and as `size SERVICE` does: alone, each has all the spare room. */
export function sizeBothWays(
  store: Store,
  state: SwarmState,
  window: SizingWindow,
): Record<"together" | "alone", Advice[]> {
  const [together, sizes] = [adviseFor(store, state, sizableServices(state), window), sizesOfNodes(store)];
  const alone = structuredClone(together);
  fitToNodes(together, state, sizes);
  for (const advice of alone) fitToNodes([advice], state, sizes);
  return { together, alone };
}
