import type { Resources } from "../../allocation/types.js";
import { sum } from "../../base/collections.js";
import type { Grant } from "./performance.js";
import { stay } from "./queue.js";
import { demandOf, type Station } from "./world.js";

/** What each would get if it always had work, while the others take what they want, up to their weight's worth. */
function reach(wants: readonly number[], weights: readonly number[], supply: number): number[] {
  const order = wants.map((_, index) => index).sort((a, b) => wants[a]! * weights[b]! - wants[b]! * weights[a]!);
  const allWeight = sum(weights);
  return weights.map((own, index) => {
    let [left, weight] = [supply, allWeight];
    for (const other of order) {
      if (other === index) continue;
      if (wants[other]! * weight > left * weights[other]!) break;
      left -= wants[other]!;
      weight -= weights[other]!;
    }
    return left * Math.min(1, own / weight);
  });
}

/**
 * Work-conserving sharing of one pool, which lends what is idle to whoever needs it. With equal weights, this is what
 * a kernel does with no limits. Memory goes by working set.
 */
export function share(stations: readonly Station[], pool: Resources, weights?: readonly Resources[]): Grant[] {
  const demands = stations.map(demandOf);
  const [cpu, disk] = (["cpu", "disk"] as const).map((resource) =>
    reach(
      demands.map((demand) => demand[resource]),
      stations.map((_, index) => weights?.[index]![resource] ?? 1),
      pool[resource],
    ),
  );
  const allMemory = sum(demands.map(({ memory }) => memory)) || 1;
  // Means alone miss that calls to different services collide, so the pool is also taken as one queue.
  const busyCores = sum(demands.filter((_, index) => !stations[index]!.model.appetite).map((demand) => demand.cpu));
  const pooled = stay(1, 1000 * Math.min(busyCores, 0.9 * pool.cpu), pool.cpu, 1);
  return demands.map(({ memory }, index) => ({
    cpu: cpu![index]!,
    memory: (pool.memory * memory) / allMemory,
    disk: disk![index]!,
    crowding: pooled.service + pooled.wait,
  }));
}
