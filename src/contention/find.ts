import { groupBy, indexBy, mean, sum } from "../base/collections.js";
import { SECOND } from "../base/units.js";
import type { Snapshot } from "../cluster/snapshot.js";
import { diagnoseCpu, lacksCpu } from "./cpu.js";
import { diagnoseDisk, lacksDisk } from "./disk.js";
import { diagnoseMemory, lacksMemory } from "./memory.js";
import type { Moment } from "./parties.js";
import type { Diagnosis, HeldBack, NodeWaits, Symptom, User, WaitSample, WaitTask } from "./slowdown.js";

/** Judges each sample by itself, and keeps what several of them agree on. */

/** In milliseconds. A slowdown must have lasted for `least` within the `window`, and have been seen in the last `fresh`. */
export type Timing = { window: number; least: number; fresh: number };

const LEAST_SAMPLES = 2;
const IDLE_CORES = 0.001;
/** Of a node's tasks that wait in one sample, this many are explained, since each is compared with every other. */
const MOST_WAITING = 200;

export function timingFor(interval: number): Timing {
  const window = Math.max(40 * SECOND, 4 * interval);
  return { window, least: Math.min(15 * SECOND, 5 * interval), fresh: Math.max(10 * SECOND, 2.5 * interval) };
}

const isWaiting = (task: WaitTask, sample: Pick<WaitSample, "busy">): boolean =>
  lacksCpu(task, sample) || lacksDisk(task) || lacksMemory(task);

/** A sample for which this is false can show no slowdown. */
export const hasWaiting = (sample: WaitSample): boolean => sample.tasks.some((task) => isWaiting(task, sample));

/** Leaves out the idle tasks, unless memory is short: they hold some all the same. */
export function tasksConcerned<Task extends WaitTask>(tasks: Task[]): Task[] {
  if (tasks.some(lacksMemory)) return tasks;
  return tasks.filter(({ cpu, disks, waits, limitsMet }) => cpu >= IDLE_CORES || (disks ?? waits ?? limitsMet));
}

function diagnose(moment: Moment, task: WaitTask): Diagnosis[] {
  const [cpu, disk, memory] = [diagnoseCpu(moment, task), diagnoseDisk(moment, task), diagnoseMemory(moment, task)];
  // Whoever lacks memory reads it back from a disk, which is no second finding.
  const found = [cpu, memory && disk?.cause !== "neighbour" ? undefined : disk, memory];
  return found.flatMap((diagnosis) => {
    // A task that is too new to have been measured would pass for load from outside.
    if (!diagnosis || (diagnosis.cause === "outside" && moment.sample.busy?.hasNewTasks)) return [];
    const { resource, waiting, factor, limit } = diagnosis;
    const holdOn = (service: string): HeldBack | undefined =>
      moment.sample.heldBack?.find((each) => each.service === service && each.resource === resource);
    const held = holdOn(task.service);
    const isDespiteHold = diagnosis.by.length > 0 && diagnosis.by.every(({ service }) => holdOn(service));
    if (!held || limit?.kind === "cpu") return isDespiteHold ? { ...diagnosis, despiteHold: true } : diagnosis;
    return { resource, cause: "held-back", by: [], protects: held.protects, waiting, factor, minor: true };
  });
}

type Sighting = Diagnosis & Pick<WaitSample, "at" | "seconds"> & { service: string };

const severityOf = ({ waiting = 0 }: Diagnosis): number => waiting;

/** For each service and resource, that of the task which waited most. */
function sightingsIn(moment: Moment): Sighting[] {
  const { at, seconds, tasks } = moment.sample;
  const all = tasks
    .filter((task) => isWaiting(task, moment.sample))
    .slice(0, MOST_WAITING)
    .flatMap((task) => diagnose(moment, task).map((found) => ({ ...found, service: task.service, at, seconds })));
  const groups = groupBy(all, ({ service, resource }) => `${resource} ${service}`);
  return Array.from(groups.values(), (group) => group.reduce((a, b) => (severityOf(b) > severityOf(a) ? b : a)));
}

/** Of those named in the last two samples, any named half as often as the first, each with its mean use then. */
function usersOver(lists: readonly User[][]): User[] {
  const recent = new Set(lists.slice(-2).flatMap((list) => list.map(({ service }) => service)));
  const named = [...groupBy(lists.flat(), ({ service }) => service).values()].filter(([row]) =>
    recent.has(row!.service),
  );
  const often = Math.max(...named.map((each) => each.length)) / 2;
  const weightOf = (rows: User[]): number => sum(lists.map((list) => Number(rows.includes(list[0]!)))) + rows.length;
  return named
    .filter((rows) => rows.length >= often)
    .sort((a, b) => weightOf(b) - weightOf(a))
    .map((rows) => ({ service: rows[0]!.service, ...loadOver(rows) }));
}

function loadOver(rows: readonly Omit<User, "service">[]): Omit<User, "service"> {
  return { use: mean(rows.map(({ use }) => use)), share: mean(rows.map(({ share }) => share)) };
}

/** Sightings of one cause, oldest first, as one. */
function merged(sightings: readonly Sighting[]): Omit<Symptom, "nodeId" | "node"> {
  const { at: _at, ...last } = sightings.at(-1)!;
  const average = (figure: "waiting" | "factor" | "readBack"): number | undefined => {
    const known = sightings.flatMap((each) => each[figure] ?? []);
    return known.length > 0 ? mean(known) : undefined;
  };
  return {
    ...last,
    by: usersOver(sightings.map(({ by }) => by)),
    load: last.load && loadOver(sightings.flatMap(({ load }) => load ?? [])),
    waiting: average("waiting"),
    factor: average("factor"),
    readBack: average("readBack"),
    minor: 2 * sightings.filter(({ minor }) => minor).length >= sightings.length,
    seconds: Math.round(sum(sightings.map(({ seconds }) => seconds))),
  };
}

const CAUSES_FIRST = ["neighbour", "outside", "crowd", "own-limit", "own-load", "held-back"];

/** The worst first. */
export function findSymptoms(nodes: readonly NodeWaits[], snapshot: Snapshot, timing: Timing, now: number): Symptom[] {
  const services = indexBy(snapshot.services, ({ name }) => name);
  const hostnames = new Map(snapshot.nodes.map(({ id, hostname }) => [id, hostname]));
  const holds = (sightings: Sighting[]): boolean =>
    sightings.length >= LEAST_SAMPLES &&
    sum(sightings.map(({ seconds }) => seconds)) * SECOND >= timing.least &&
    sightings.at(-1)!.at > now - timing.fresh;
  const symptoms = nodes.flatMap((node) => {
    const { nodeId } = node;
    const sightings = node.samples.flatMap((sample) =>
      sightingsIn({ node, sample, services, tasksOf: groupBy(sample.tasks, ({ service }) => service) }),
    );
    return [...groupBy(sightings, ({ service, resource }) => `${resource} ${service}`).values()].flatMap((own) => {
      // Where the cause has changed, the newer one counts.
      const [latest] = [...groupBy(own, ({ cause }) => cause).values()]
        .filter(holds)
        .sort((a, b) => b.at(-1)!.at - a.at(-1)!.at);
      return latest ? { ...merged(latest), nodeId, node: hostnames.get(nodeId) ?? nodeId } : [];
    });
  });
  const rank = ({ minor, cause }: Symptom): number => Number(minor) * CAUSES_FIRST.length + CAUSES_FIRST.indexOf(cause);
  return symptoms.sort((a, b) => rank(a) - rank(b) || severityOf(b) - severityOf(a));
}
