import { sum } from "../../base/collections.js";
import type { Problem } from "./problem.js";

/** The traffic between services, listed at both ends. A service's links run from its entry in `first` to the next. */
export type CallGraph = {
  first: Int32Array;
  peer: Int32Array;
  /** The share of all bytes that flows between one replica of the service and one of the peer. */
  weight: Float64Array;
  /** The part of `weight` that the service sends. */
  sent: Float64Array;
};

export function callGraphOf(problem: Problem): CallGraph {
  const { snapshot, serviceIndex } = problem;
  const allBytes = sum(snapshot.traffic.map((edge) => edge.bytesPerSecond));
  const links = snapshot.services.map(() => new Map<number, { weight: number; sent: number }>());
  const add = (service: number, peer: number, weight: number, sent: number): void => {
    const known = links[service]!.get(peer) ?? { weight: 0, sent: 0 };
    links[service]!.set(peer, { weight: known.weight + weight, sent: known.sent + sent });
  };
  for (const { from, to, bytesPerSecond } of snapshot.traffic) {
    const sender = serviceIndex.get(from)!;
    const receiver = serviceIndex.get(to)!;
    const pairs = problem.replicas(sender) * problem.replicas(receiver);
    if (pairs === 0 || bytesPerSecond === 0) continue;
    const weight = bytesPerSecond / allBytes / pairs;
    add(sender, receiver, weight, weight);
    add(receiver, sender, weight, 0);
  }
  const first = new Int32Array(links.length + 1);
  links.forEach(({ size }, service) => (first[service + 1] = first[service]! + size));
  const all = links.flatMap((peers) => [...peers.values()]);
  return {
    first,
    peer: Int32Array.from(links.flatMap((peers) => [...peers.keys()])),
    weight: Float64Array.from(all, ({ weight }) => weight),
    sent: Float64Array.from(all, ({ sent }) => sent),
  };
}
