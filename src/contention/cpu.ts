import { sum } from "../base/collections.js";
import { parseCpuList } from "../cluster/cpu-list.js";
import { CPU_WEIGHT, limitRequestOf } from "../cluster/limits.js";
import { blame } from "./blame.js";
import { isJob, isServer, type Moment, partiesOf } from "./parties.js";
import { type Diagnosis, isSlowed, type WaitSample, type WaitTask } from "./slowdown.js";

/** Why a task waited for CPU. */

/** The share of its periods in which a task met its quota, and the cores below which that does not matter. */
const THROTTLED = { periods: 0.25, cores: 0.01 };
/** With less of the CPUs in use, a task that waits has only sent too many of its own threads at once. */
const CROWDED = 0.7;
/** A cpuset holds a task back if the node has this many cores to spare outside it. */
const SPARE_CORES = 0.4;

const isThrottled = ({ throttled, cpu }: WaitTask): boolean => throttled >= THROTTLED.periods && cpu >= THROTTLED.cores;

/** Kernels before 6.18 count the time in which a task is throttled as waiting too. */
const waitOf = ({ waits, throttled }: WaitTask): number => Math.max(0, (waits?.cpu ?? 0) - throttled);

export function lacksCpu(task: WaitTask, { busy }: Pick<WaitSample, "busy">): boolean {
  return isThrottled(task) || (isSlowed(waitOf(task), task) && (task.cpus?.busy ?? busy?.cpu ?? 0) >= CROWDED);
}

const cpusOf = ({ cpus }: WaitTask): number[] | undefined => cpus && parseCpuList(cpus.list);

export function diagnoseCpu(moment: Moment, task: WaitTask): Diagnosis | undefined {
  const { node, sample, services } = moment;
  if (!lacksCpu(task, sample)) return undefined;
  const service = services.get(task.service);
  const own = { resource: "cpu", cause: "own-limit", by: [] } satisfies Partial<Diagnosis>;
  if (isThrottled(task)) {
    const value = task.limitsMet?.find(({ kind }) => kind === "cpu")?.value;
    return { ...own, limit: { kind: "cpu", value }, waiting: task.throttled, minor: isJob(service) };
  }

  const cpus = cpusOf(task);
  const cores = Math.min(cpus?.length ?? Infinity, node.host.cpu);
  const inUse = cores * (task.cpus?.busy ?? sample.busy!.cpu);
  // Another task's use is taken to be even over the CPUs that it may use.
  const overlap = (other: WaitTask): number => {
    const its = cpusOf(other);
    if (!its) return cores / node.host.cpu;
    return cpus ? its.filter((cpu) => cpus.includes(cpu)).length / its.length : 1;
  };
  const parties = partiesOf(moment, task, {
    resource: "cpu",
    useOf: (each) => each.cpu * overlap(each),
    isGreedy: ({ waits }) => waits?.neverIdle === true,
  });
  const { victim } = parties;
  const [byOthers, byRivals] = [Math.max(0, inUse - victim.use), sum(parties.rivals.map(({ use }) => use))];
  const rivals = parties.rivals.map((rival) => ({ ...rival, use: rival.use * Math.min(1, byOthers / byRivals || 0) }));

  // However many threads it queues, it can lose no more time to others than they ran for.
  const wait = waitOf(task);
  const lost = Math.min(wait * (1 - (task.waits?.behindItself ?? 0)), (byOthers * task.cpu) / victim.use);
  const found = isSlowed(lost, task) ? blame(victim, rivals, Math.max(0, byOthers - byRivals)) : undefined;
  if (!found || found.cause === "own-load") {
    const figures = { waiting: Math.min(1, wait), factor: 1 + wait / task.cpu };
    const spare = node.host.cpu * (1 - (sample.busy?.cpu ?? 1)) - (cores - inUse);
    if (task.cpus && spare >= SPARE_CORES)
      return { ...own, limit: { kind: "cpuset", value: task.cpus.list }, ...figures, minor: !isServer(service) };
    const load = { use: victim.use, share: Math.min(1, victim.use / inUse) };
    return { ...own, cause: "own-load", load, ...figures, minor: true };
  }
  const figures = { waiting: Math.min(1, lost), factor: 1 + lost / task.cpu };
  const weight = (service && limitRequestOf(service).fixed.cpuWeight) ?? CPU_WEIGHT.usual;
  if (weight < CPU_WEIGHT.usual)
    return { ...own, limit: { kind: "cpu-weight", value: weight }, ...figures, minor: !isServer(service) };
  return { resource: "cpu", ...found, ...figures };
}
