import { sum } from "../../base/collections.js";
import { SECOND } from "../../base/units.js";
import { formatCpuList, parseCpuList } from "../../cluster/cpu-list.js";
import type { LimitMet, Sample, TaskSample } from "../../protocol/report.js";
import type { Cgroups } from "../cgroups.js";
import { rounded, steadyNow } from "../counters.js";
import { readKernelFile } from "../kernel-files.js";
import { disksOf } from "../limits/disks.js";
import type { Machine } from "../machine.js";
import { BlockedTime } from "./blocked-time.js";
import { type Claim, settleClaims } from "./disk-claims.js";
import { diskLimitMet, readDiskLimits } from "./disk-limits.js";
import { type DiskCounters, ratesBetween, readDiskCounters } from "./disk-use.js";
import {
  busyBetween,
  busyShare,
  type NodeBusy,
  type NodeReading,
  readNodeCounters,
  WORTH_A_LOOK,
} from "./node-busy.js";
import { type Pressure, readPressure } from "./pressure.js";
import { type Members, readThreadTimes, type ThreadTimes, waitingBetween } from "./threads.js";

/** A task that was just sampled. `refaults` is the bytes a second that it read back after they were evicted. */
export type Subject = Members & { id: string; sample: TaskSample; memoryUsage: number; refaults: number };

/** What is kept of a container from one sample to the next. */
type Kept = { pressure?: Pressure; threads?: ThreadTimes; disks?: DiskCounters; usesDisk?: boolean };

type DiskUse = NonNullable<TaskSample["disks"]>;

/** One task's turn. `seconds` have passed since `before`. */
type Turn = { subject: Subject; before: Kept; kept: Kept; seconds: number };

/** A closer look goes on for this many samples after its cause, so that load that comes and goes is seen too. */
const LINGER = 6;
/** A task that uses fewer cores than this is idle, and cannot be slowed by much. */
const ACTIVE = 0.001;
const LEAST_WAIT = 0.01;
const LEAST_THROTTLING = 0.1;
const LEAST_REFAULTS = 256 * 1024;
/** A task that has this share of its memory limit in use, cache included, must give up a page for each new one. */
const FULL = 0.9;
/** One thread that is runnable for this share of the time never runs out of work. */
const NEVER_IDLE = 0.9;
/** These bound the cost of a sample on a crowded node. The busiest tasks come first. */
const MOST = { threads: 4096, blocked: 32 };

function noteLimit(sample: TaskSample, limit: LimitMet | undefined): void {
  if (limit && limit.value < Infinity) (sample.limitsMet ??= []).push(limit);
}

/**
 * Adds to each task's sample how long it waited for CPU, disk and memory. Tasks are looked at closely only while the
 * CPUs or a disk are busy, so a quiet node pays for a few files of its own, and for one a task under cgroup v2.
 */
export class WaitMeter {
  /** The services whose threads are read even on a quiet node. */
  watchedClosely: ReadonlySet<string> = new Set();
  /** False once there are tasks, and neither pressure files nor their processes are in sight. */
  canSee = true;
  private kept = new Map<string, Kept>();
  private last: NodeReading | undefined;
  private readonly lookFor = { cpu: 0, disk: 0 };
  private readonly blocked = new BlockedTime();
  private threadsLeft = 0;
  private claims: Claim[] = [];

  constructor(
    private readonly machine: Machine,
    private readonly cgroups: Cgroups,
  ) {}

  /** `running` counts every task, and `nodeCpu` is the cores that the node used. The first call only takes a reading. */
  measure(subjects: Subject[], running: number, nodeCpu = 0): Sample["busy"] {
    const [last, now] = [this.last, readNodeCounters(this.machine.proc, steadyNow())];
    this.last = now;
    if (!last) return undefined;
    const seconds = (now.at - last.at) / SECOND;
    const busy = busyBetween(last, now, this.machine.devices.sys);
    const own = this.ownCpus(busy, nodeCpu);
    const isCrowded = own.busy >= WORTH_A_LOOK || own.cpus.some((cpu) => busy.cpus.get(cpu)! >= WORTH_A_LOOK);
    this.lookFor.cpu = isCrowded ? LINGER : this.lookFor.cpu - 1;
    this.lookFor.disk = busy.disks.size > 0 ? LINGER : this.lookFor.disk - 1;
    this.threadsLeft = MOST.threads;

    const [earlier, toWatch] = [this.kept, new Map<string, Members>()];
    this.kept = new Map();
    this.claims = [];
    for (const subject of subjects.toSorted((a, b) => b.sample.cpu - a.sample.cpu)) {
      const turn: Turn = { subject, before: earlier.get(subject.id) ?? {}, kept: {}, seconds };
      this.kept.set(subject.id, turn.kept);
      this.measureCpu(turn, busy, own);
      this.measureDisks(turn, busy);
      this.measureMemory(turn);
      const mayBeBlocked = turn.kept.usesDisk === true || subject.refaults >= LEAST_REFAULTS;
      if (mayBeBlocked && !turn.kept.pressure && toWatch.size < MOST.blocked) toWatch.set(subject.id, subject);
    }
    for (const disk of busy.disks.values())
      settleClaims(
        disk,
        subjects.map(({ sample }) => sample),
        this.claims,
      );
    this.blocked.watch(toWatch, seconds * SECOND);
    this.canSee = subjects.length === 0 || subjects.some(({ id, process }) => this.kept.get(id)!.pressure ?? process());
    const hasNewTasks = running > subjects.length || subjects.some(({ id }) => !earlier.has(id));
    const disks = [...busy.disks.values()];
    return { cpu: own.busy, ...(disks.length > 0 && { disks }), ...(hasNewTasks && { hasNewTasks }) };
  }

  close(): void {
    this.blocked.close();
  }

  /** A node that is a group of a larger machine has only some of its CPUs, or a quota of their time. */
  private ownCpus(busy: NodeBusy, nodeCpu: number): { cpus: number[]; busy: number } {
    const { cgroups } = this;
    const cpus = (cgroups.nested ? this.cpusOf("") : undefined) ?? [...busy.cpus.keys()];
    const ofQuota = cgroups.nested ? nodeCpu / cgroups.limits("").cpu : 0;
    return { cpus, busy: rounded(Math.min(1, Math.max(busyShare(busy, cpus), ofQuota))) };
  }

  private cpusOf(group: string): number[] | undefined {
    const name = this.cgroups.source === "cgroup-v2" ? "cpuset.cpus.effective" : "cpuset.cpus";
    return parseCpuList(readKernelFile(this.cgroups.path("cpuset", group, name)) ?? "");
  }

  private measureCpu(turn: Turn, busy: NodeBusy, node: { cpus: number[]; busy: number }): void {
    const { subject, before, kept, seconds } = turn;
    const { sample, group } = subject;
    const pressure = (kept.pressure = readPressure(this.cgroups, group, "cpu"));
    if (pressure && before.pressure)
      sample.waiting = rounded(Math.min(1, Math.max(0, pressure.seconds - before.pressure.seconds) / seconds));
    if (sample.throttled >= LEAST_THROTTLING) noteLimit(sample, { kind: "cpu", value: this.cgroups.quota(group) });

    const isSuspect = this.lookFor.cpu > 0 && sample.cpu >= ACTIVE;
    const cpus = isSuspect ? this.cpusOf(group) : undefined;
    if (cpus && cpus.length < node.cpus.length)
      sample.cpus = { list: formatCpuList(cpus), busy: busyShare(busy, cpus) };
    const isCrowded = isSuspect && ((sample.cpus?.busy ?? node.busy) >= WORTH_A_LOOK || before.threads !== undefined);
    // Pressure is a mean over the CPUs that a task used, so the sum over its threads can be that many times as much.
    const mayWait = !pressure || (sample.waiting ?? pressure.some) * node.cpus.length >= LEAST_WAIT;
    const isWanted = (isCrowded && mayWait) || (!pressure && this.watchedClosely.has(sample.service));
    if (isWanted && this.threadsLeft > 0) kept.threads = readThreadTimes(subject);
    this.threadsLeft -= kept.threads?.size ?? 0;

    const threads = before.threads && kept.threads && waitingBetween(before.threads, kept.threads, seconds);
    if (threads) sample.waiting ??= rounded(Math.min(1, threads.waited));
    // Pressure also counts the threads that came and went between two samples.
    const waited = Math.max(threads?.waited ?? 0, sample.waiting ?? 0);
    if (!isSuspect || waited < LEAST_WAIT) return;
    sample.waits = { cpu: rounded(waited) };
    if (threads && threads.busiest >= NEVER_IDLE) sample.waits.neverIdle = true;
    if (pressure?.full !== undefined && pressure.some > 0)
      sample.waits.behindItself = rounded(Math.max(0, 1 - pressure.full / pressure.some));
  }

  private measureDisks({ subject, before, kept, seconds }: Turn, busy: NodeBusy): void {
    const { sample, group, id } = subject;
    const isCounted = sample.diskRead + sample.diskWrite > 0;
    // A task that is held to a rate leaves its disk idle.
    const limits = isCounted ? readDiskLimits(this.cgroups, group) : [];
    const isSuspect = this.lookFor.disk > 0 && (isCounted || sample.cpu > 0);
    if (!isSuspect && limits.length === 0) return;
    kept.disks = readDiskCounters(subject);
    const rates = before.disks && ratesBetween(before.disks, kept.disks, seconds);
    kept.usesDisk = isCounted || (rates ? (rates.ownBytes ?? 0) > 0 : sample.cpu >= ACTIVE);
    if (rates) noteLimit(sample, diskLimitMet(limits, rates.devices));
    // Until there are two readings, its total stands for each disk.
    const disks = rates
      ? this.useOfBusyDisks(subject, rates, busy)
      : this.spreadOver(subject, sample.diskRead + sample.diskWrite, busy);
    if (disks.length > 0) sample.disks = disks;
    const waited = kept.usesDisk ? (readPressure(this.cgroups, group, "io")?.some ?? this.blocked.shareOf(id)) : 0;
    if (waited !== undefined && waited >= LEAST_WAIT) (sample.waits ??= {}).disk = rounded(waited);
  }

  /** For bytes that name no device: they go to each busy disk under the task's mounts. */
  private spreadOver({ process }: Subject, bytes: number, busy: NodeBusy): DiskUse {
    if (bytes === 0 || busy.disks.size === 0) return [];
    const { proc, devices } = this.machine;
    const mounted = disksOf({ proc, sys: devices.sys, process: process() });
    return [...new Set(mounted.flatMap((device) => [device, ...devices.under(device)]))].flatMap((device) => {
      const disk = busy.disks.get(device);
      return disk ? { name: disk.name, bytes: Math.round(Math.min(bytes, disk.bytes)) } : [];
    });
  }

  private useOfBusyDisks(subject: Subject, rates: DiskCounters, busy: NodeBusy): DiskUse {
    const counted = sum(Array.from(rates.devices.values(), ({ readBytes, writeBytes }) => readBytes + writeBytes));
    const { ownBytes = 0 } = rates;
    if (ownBytes > 2 * counted)
      for (const use of this.spreadOver(subject, ownBytes - counted, busy))
        this.claims.push({ sample: subject.sample, ...use });
    return [...busy.disks].flatMap(([device, { name }]) => {
      const { readBytes = 0, writeBytes = 0, reads = 0, writes = 0 } = rates.devices.get(device) ?? {};
      const bytes = Math.round(readBytes + writeBytes);
      return bytes > 0 ? { name, bytes, operations: rounded(reads + writes) } : [];
    });
  }

  private measureMemory({ subject }: Turn): void {
    const { sample, group, id, refaults, memoryUsage } = subject;
    if (refaults < LEAST_REFAULTS) return;
    const pressure = readPressure(this.cgroups, group, "memory")?.some;
    const limit = this.cgroups.ownMemoryLimit(group);
    const isFull = memoryUsage >= FULL * limit;
    // Memory pressure counts only pages that were hot. Under a tight limit few get hot, and the wait is booked as I/O.
    const ioWait = isFull ? (readPressure(this.cgroups, group, "io")?.some ?? 0) : 0;
    const readBackShare = refaults / Math.max(refaults, sample.diskRead + sample.diskWrite);
    const waited =
      pressure === undefined ? (this.blocked.shareOf(id) ?? 0) : Math.max(pressure, readBackShare * ioWait);
    if (waited >= LEAST_WAIT) (sample.waits ??= {}).memory = rounded(waited);
    // A read from a fast disk can end while the agent looks, and on a shared CPU the next cannot begin meanwhile.
    if (pressure === undefined) (sample.waits ??= {}).readBack = Math.round(refaults);
    else if (waited < LEAST_WAIT) return;
    if (isFull) noteLimit(sample, { kind: "memory", value: limit });
  }
}
