import type { Traffic } from "../cluster/snapshot.js";
import type { Database } from "./database.js";
import { type Budget, slicesOf } from "./slices.js";

/** A mean needs fewer samples than a percentile. */
const BUDGET: Budget = { table: "flows", bytes: 8e6, leastSamples: 6 };

/** Mean rates over a window, by caller and peer. `secondsOf` gives how long each node was watched in it. */
export function readFlows(
  database: Database,
  from: number,
  to: number,
  secondsOf: (nodeId: string) => number | undefined,
): Traffic[] {
  const rates = new Map<string, Map<string, number>>();
  const rows = database
    .prepare<number[], [string, string]>("SELECT node_id, flows FROM flows WHERE at > ? AND at <= ?")
    .raw();
  for (const slice of slicesOf(database, { from, to }, BUDGET))
    for (const [nodeId, flows] of rows.iterate(slice.from, slice.to)) {
      const seconds = secondsOf(nodeId);
      if (seconds === undefined) continue;
      for (const [service, peer, bytes] of JSON.parse(flows) as [string, string, number][]) {
        let peers = rates.get(service);
        if (!peers) rates.set(service, (peers = new Map<string, number>()));
        peers.set(peer, (peers.get(peer) ?? 0) + (slice.weight * bytes) / seconds);
      }
    }
  return [...rates].flatMap(([service, peers]) =>
    [...peers].map(([peer, bytesPerSecond]) => ({ from: service, to: peer, bytesPerSecond })),
  );
}
