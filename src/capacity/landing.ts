import { groupBy, percentile, sum } from "../base/collections.js";
import { Random } from "../base/random.js";
import { labelValue } from "../cluster/constraints.js";
import { type DataQuality, type Resource, RESOURCES } from "../cluster/snapshot.js";
import { slots, take } from "../planners/explain/fit.js";
import type { Scheduler } from "../planners/explain/scheduler.js";
import type { Casualty, Loss } from "../planners/explain/survival.js";

/** The fullest of the nodes that take tasks in, as a share of its size: in the median order, and in the worst. */
export type Peak = { usual: number; worst: number; node: string };

/** `peaks` is absent when no task lands, or a load that they rest on was not measured. */
export type Landing = {
  orders: number;
  ordersThatFit: number;
  isMeasured: boolean;
  peaks?: Record<Resource, Peak>;
};

/** A large swarm gets fewer orders, so that about this many choices of a node are weighed in all. */
const WORK = 10_000_000;

export const isKnown = ({ data }: { data: DataQuality }): boolean => data === "measured" || data === "thin";

function withLeast<T>(items: readonly T[], measure: (item: T) => number): T[] {
  const values = items.map(measure);
  const least = values.reduce((a, b) => Math.min(a, b), Infinity);
  return items.filter((_, index) => values[index] === least);
}

/** One order. As in swarmkit: the emptiest zone of each preference, then the fewest of the service, then of all tasks. */
function play(scheduler: Scheduler, { casualties, members }: Loss, random: Random): Map<number, Casualty["replaced"]> {
  const { nodes, placement, tasksOn } = scheduler;
  const free = new Map<number, Float64Array>();
  const landed = new Map<number, Casualty["replaced"]>();
  const up = [...nodes.keys()].filter((index) => !members.includes(nodes[index]!));
  const totals = nodes.map(({ id }) => tasksOn.get(id)?.length ?? 0);
  for (const { service, replaced, claim } of random.shuffle(casualties.filter(({ claim }) => claim.count > 0))) {
    const most = [...claim.most];
    const counts = nodes.map(({ id }) => placement.count(service.name, id));
    for (const task of random.shuffle([...replaced])) {
      let branch = up;
      const hasRoom = (at: number): boolean => slots(free.get(at) ?? scheduler.free[at]!, claim.needs, most[at]!) > 0;
      if (!branch.some(hasRoom)) break;
      for (const key of service.preferences) {
        const zones = [...groupBy(branch, (at) => labelValue(nodes[at]!, key)).values()];
        const open = zones.filter((zone) => zone.some(hasRoom));
        branch = random.pick(withLeast(open, (zone) => sum(zone.map((at) => counts[at]!))));
      }
      const emptiest = withLeast(branch.filter(hasRoom), (at) => counts[at]!);
      const target = random.pick(withLeast(emptiest, (at) => totals[at]!));
      if (!free.has(target)) free.set(target, scheduler.free[target]!.slice());
      take(free.get(target)!, claim.needs, 1);
      most[target]!--;
      counts[target]!++;
      totals[target]!++;
      landed.set(target, [...(landed.get(target) ?? []), task]);
    }
  }
  return landed;
}

/** Where Swarm would put the lost tasks, which it does without regard to load, over many random orders. */
export function landingOf(scheduler: Scheduler, loss: Loss): Landing {
  const { nodes, placement, snapshot } = scheduler;
  const orders = Math.max(5, Math.min(100, Math.floor(WORK / (nodes.length * snapshot.tasks.length))));
  const random = new Random(1);
  const runs = Array.from({ length: orders }, () => [...play(scheduler, loss, random)]);
  const wanted = sum(loss.casualties.map(({ replaced }) => replaced.length));
  const ordersThatFit = runs.filter((run) => sum(run.map(([, tasks]) => tasks.length)) === wanted).length;
  const isMeasured = runs.flat().every(([at, tasks]) => isKnown(nodes[at]!) && tasks.every(isKnown));
  if (!isMeasured || runs[0]!.length === 0) return { orders, ordersThatFit, isMeasured };
  const [cpu, memory] = RESOURCES.map((resource): Peak => {
    const peaks = runs.map((run) => {
      const shares = run.map(([at, tasks]) => {
        const node = nodes[at]!;
        const added = sum(tasks.map((task) => task[resource])) / node[resource];
        return { node: node.hostname, share: placement.utilisation(node, resource) + added };
      });
      return withLeast(shares, ({ share }) => -share)[0]!;
    });
    const worst = withLeast(peaks, ({ share }) => -share)[0]!;
    const shares = peaks.map(({ share }) => share);
    return { usual: percentile(shares, 50), worst: worst.share, node: worst.node };
  });
  return { orders, ordersThatFit, isMeasured, peaks: { cpu: cpu!, memory: memory! } };
}
