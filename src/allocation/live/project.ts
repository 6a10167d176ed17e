import { sum } from "../../base/collections.js";
import { percent } from "../../base/text.js";
import { formatBytes } from "../../base/units.js";
import { formatCpuList, parseCpuList } from "../../cluster/cpu-list.js";
import { CPU_WEIGHT, LEAST_RATE, type LearnedLimits, LIMIT_KINDS, type Limits } from "../../cluster/limits.js";
import type { Resource } from "../types.js";
import type { Bounds } from "./node-load.js";
import type { Division, Share } from "./shares.js";

/** Turns one node's shares into limits. A weight costs nothing while there is CPU to spare, so every service gets one. */

/** Under systemd a task's weight competes with dockerd's own 100, so it stays well below the kernel's bound. */
const WEIGHTS = { least: 25, most: 1000, mostBoost: 10 };
/** A cpuset or a rate wastes what it holds back. Hogs keep a little over half of what the others leave unused. */
const HOGS_PART = { cpu: 0.55, disk: 0.6 };
/** The share of a node, or of a limit, from which it counts as full. */
const FULL = { cpu: 0.85, limit: 0.7 };
/** The share of a disk's best speed from which an untraced service is a hog. A busy node never reaches that speed. */
const HOGS_DISK = 0.35;
/** Shares of the time spent waiting for a CPU from which a hog is pressing, and a traced service suffering. */
const WAITS = { hog: 0.5, traced: 0.05 };
/** Cores in use from which traced services are worth an idle CPU, and down to which they keep it. */
const USES_CPU = { from: 0.1, downTo: 0.05 };
/** Bytes a second below which a service's disk use is only its logs. */
const USES_DISK = 32 * 1024;
/** A limit stays as it is while the new one is within this ratio of it, or this many cores of a whole number. */
const SLACK = { cpuWeight: 1.5, memory: 1.25, rate: 1.1, cores: 0.05 };
const MIB = 1024 ** 2;

type Context = Division & {
  bounds: ReadonlyMap<string, Bounds>;
  before: ReadonlyMap<string, Limits>;
};

const clamp = (value: number, least: number, most: number): number => Math.min(most, Math.max(least, value));
const total = (shares: readonly Share[], of: "use" | "amount", resource: Resource): number =>
  sum(shares.map((share) => share[of][resource]));

function steady(value: number, before: number | undefined, slack: number): number {
  return before !== undefined && value <= before * slack && value >= before / slack ? before : Math.round(value);
}

/** It sends no spans, and takes more than its due. */
function overdraws({ traced, use, secured }: Share, resource: Resource): boolean {
  return !traced && use[resource] > secured[resource];
}

/** What `hogs` may have between them. */
function allowance(hogs: readonly Share[], { shares, room }: Context, resource: "cpu" | "disk"): number {
  const unused = room[resource] - total(shares, "use", resource) + total(hogs, "use", resource);
  return Math.max(total(hogs, "amount", resource), HOGS_PART[resource] * unused);
}

/** The last CPUs of a full node, for the hogs to share, so that traced services always find an idle one. */
function hogsCpuset(context: Context): { hogs: Share[]; cpuset?: string } {
  const { node, shares, bounds, before } = context;
  const cpusBefore = (share: Share): number | undefined =>
    parseCpuList(before.get(share.service)?.cpuset ?? "")?.length;
  const stillPresses = (share: Share): boolean =>
    !share.traced && !!cpusBefore(share) && (share.waiting ?? 0) > WAITS.hog;
  const hogs = shares.filter((share) => bounds.has(share.service) && (overdraws(share, "cpu") || stillPresses(share)));
  const held = Math.max(0, ...hogs.map((hog) => cpusBefore(hog) ?? 0));
  // A node that shares its machine is full long before its own use says so, which shows in everyone's waiting.
  const isContended =
    hogs.some(({ waiting = 0 }) => waiting > WAITS.hog) &&
    (held > 0 || shares.some(({ traced, waiting = 0 }) => traced && waiting > WAITS.traced));
  const isFull =
    isContended ||
    node.use.cpu >= FULL.cpu * node.capacity.cpu ||
    (held > 0 && total(hogs, "use", "cpu") >= FULL.limit * held);
  const tracedUse = sum(shares.map(({ traced, use }) => (traced ? use.cpu : 0)));
  if (hogs.length === 0 || !isFull || tracedUse < (held > 0 ? USES_CPU.downTo : USES_CPU.from)) return { hogs };
  const cores = allowance(hogs, context, "cpu");
  const isNear = held > 0 && cores > held - 1 - SLACK.cores && cores <= held + SLACK.cores;
  const count = isNear ? held : Math.max(1, Math.ceil(cores));
  return count < node.cpus.length ? { hogs, cpuset: formatCpuList(node.cpus.slice(-count)) } : { hogs };
}

/** Bytes a second for each disk hog, when it shares a full disk with a traced service that needs it. */
function hogsRates(context: Context): Map<string, number> {
  const { node, shares, bounds, before } = context;
  const stillPresses = ({ service, use, tasks, traced }: Share): boolean => {
    const { readBps, writeBps } = before.get(service) ?? {};
    return !traced && use.disk / tasks >= FULL.limit * Math.max(readBps ?? 0, writeBps ?? 0) && !!(readBps ?? writeBps);
  };
  const isHeavy = ({ traced, use }: Share): boolean => !traced && use.disk >= HOGS_DISK * node.capacity.disk;
  const hogs = shares.filter((share) => bounds.has(share.service) && (isHeavy(share) || stillPresses(share)));
  if (!shares.some(({ traced, use }) => traced && use.disk >= USES_DISK)) return new Map();
  const scale = allowance(hogs, context, "disk") / total(hogs, "amount", "disk");
  return new Map(hogs.map(({ service, amount }) => [service, amount.disk * scale]));
}

/**
 * 100 stands for an even part of the node. Headroom is meant to shorten waits, which a weight does only by being
 * ahead, so it counts a second time. Only a hog is ever put below the weight that it started with.
 */
function weightOf(share: Share, isHog: boolean, { shares, room, bounds }: Context): number {
  const allowed = bounds.get(share.service)!.limits.cpu || Infinity;
  const amount = Math.min(share.amount.cpu / share.tasks, allowed);
  const boost = clamp(amount / (share.use.cpu / share.tasks) || 1, 1, WEIGHTS.mostBoost);
  const even = room.cpu / sum(shares.map(({ tasks }) => tasks));
  const weight = (CPU_WEIGHT.usual * amount * boost) / even;
  return isHog ? clamp(weight, WEIGHTS.least, CPU_WEIGHT.usual) : clamp(weight, CPU_WEIGHT.usual, WEIGHTS.most);
}

/** Its share, but no more than twice its use, since the rest would be held against services that have no soft limit. */
function memoryOf({ amount, use, tasks }: Share, { limits, reservations }: Bounds, before: number | undefined): number {
  const bytes = Math.max(Math.min(amount.memory, 2 * use.memory) / tasks, reservations.memory, MIB);
  return Math.min(steady(Math.ceil(bytes / MIB) * MIB, before, SLACK.memory), limits.memory || Infinity);
}

/** Each direction gets its measured part, and at least a quarter, so that a writer can still read. */
function ratesOf({ readShare, tasks }: Share, rate: number, before: Limits): Limits {
  const part = (share: number): number => Math.max(LEAST_RATE, (rate * Math.max(0.25, share)) / tasks);
  return {
    readBps: steady(part(readShare), before.readBps, SLACK.rate),
    writeBps: steady(part(1 - readShare), before.writeBps, SLACK.rate),
  };
}

function reasonsFor(share: Share, limits: Limits, { room }: Context): LearnedLimits["reasons"] {
  const { use, amount, waiting } = share;
  const waits = waiting === undefined ? "" : `, waits ${percent(waiting)} of the time`;
  const cpu = `uses ${use.cpu.toFixed(2)} cores${waits}; its share is ${amount.cpu.toFixed(2)}`;
  const disk = `moves ${formatBytes(use.disk)}/s of about ${formatBytes(room.disk)}/s, beside a traced service on the same node`;
  const reasons = {
    cpuset: "it would fill the node; the other CPUs are kept for traced services",
    cpuWeight: cpu,
    memory: `uses ${formatBytes(use.memory / share.tasks)}`,
    readBps: disk,
    writeBps: disk,
  };
  return Object.fromEntries(LIMIT_KINDS.flatMap((kind) => (kind in limits ? [[kind, reasons[kind]]] : [])));
}

/** The limits for the services in `bounds`, on one node. `before` are those in force there, by service. */
export function project(division: Division, bounds: Context["bounds"], before: Context["before"]): LearnedLimits[] {
  const context = { ...division, bounds, before };
  const { hogs, cpuset } = hogsCpuset(context);
  // A rate hides the disk's true speed from then on, so the first waits until the CPU has been shared out.
  const lasts = [...before.values()];
  const cpuIsSettled = lasts.length > 0 && lasts.find((last) => last.cpuset)?.cpuset === cpuset;
  const rates =
    cpuIsSettled || lasts.some(({ readBps, writeBps }) => readBps ?? writeBps) ? hogsRates(context) : undefined;
  return division.shares.flatMap((share) => {
    const { service } = share;
    const [own, last = {}, rate] = [bounds.get(service), before.get(service), rates?.get(service)];
    if (!own) return [];
    const isHog = hogs.includes(share);
    const limits: Limits = {
      ...(isHog && cpuset !== undefined && { cpuset }),
      cpuWeight: steady(weightOf(share, isHog, context), last.cpuWeight, SLACK.cpuWeight),
      memory: memoryOf(share, own, last.memory),
      ...(rate !== undefined && ratesOf(share, rate, last)),
    };
    for (const kind of LIMIT_KINDS) if (kind in own.fixed) delete limits[kind];
    return {
      service,
      node: division.node.id,
      limits,
      isHog: isHog || rate !== undefined,
      reasons: reasonsFor(share, limits, context),
    };
  });
}
