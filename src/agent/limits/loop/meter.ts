import type { DiskRates } from "../../../allocation/loop/types.js";
import type { BlockDevices } from "../../block-devices.js";
import { field, leadingNumber } from "../../kernel-files.js";
import { devicesOf, type Transfers } from "../../waits/disk-use.js";
import { readPressure } from "../../waits/pressure.js";
import type { Members } from "../../waits/threads.js";
import { stateOf, ThreadWaits } from "./thread-waits.js";

export const NO_TRANSFERS: DiskRates = { readBps: 0, writeBps: 0, readIops: 0, writeIops: 0 };

/** A held task that runs for less than this, in cores, may be waiting without the scheduler's counting it. */
const MAY_STARVE = 0.1;
const MOST_LOOKED_AT = 8;

/** A counter that only grows, read as a rate. Times are in seconds. */
class Rate {
  private value = 0;
  private at: number | undefined;

  /** Undefined at the first reading, and without one. */
  next(value: number | undefined, now: number): number | undefined {
    if (value === undefined) return undefined;
    const rate =
      this.at === undefined || now <= this.at ? undefined : Math.max(0, value - this.value) / (now - this.at);
    [this.value, this.at] = [value, now];
    return rate;
  }
}

/** One task's use and waiting, each since it was last asked for, so that the loop pays only for what it needs. */
export class Meter {
  /** The disks that it has read or written. */
  disks: string[] = [];
  private readonly threads: ThreadWaits;
  private readonly usage = new Rate();
  private readonly stalls = { cpu: new Rate(), io: new Rate() };
  private readonly periods = { all: new Rate(), throttled: new Rate() };
  private readonly transfers = { readBytes: new Rate(), writeBytes: new Rate(), reads: new Rate(), writes: new Rate() };
  private readonly looks = { all: 0, blocked: 0 };
  private waitsReadAt: number | undefined;
  private hasPressure = false;

  constructor(
    private readonly members: Members,
    private readonly devices: BlockDevices,
  ) {
    this.threads = new ThreadWaits(members);
  }

  /** Whether its waiting was asked for, and neither its threads nor its pressure files could be read. */
  get isBlind(): boolean {
    return this.waitsReadAt !== undefined && !this.hasPressure && !this.threads.areInSight;
  }

  /** Without pressure files the kernel does not count waiting for a disk, and `look` must catch threads at it. */
  get needsLooks(): boolean {
    return !this.hasPressure;
  }

  /** In cores. Undefined at first, and once the task has ended. */
  running(now: number): number | undefined {
    const { cgroups, group } = this.members;
    const isUnified = cgroups.source === "cgroup-v2";
    const used = isUnified
      ? field(cgroups.file("cpu", group, "cpu.stat"), "usage_usec")
      : leadingNumber(cgroups.file("cpuacct", group, "cpuacct.usage"));
    return this.usage.next(used === undefined ? undefined : used / (isUnified ? 1e6 : 1e9), now);
  }

  cpuWaiting(now: number, seconds: number, running: number, isHeld: boolean): number {
    const span = Math.max(seconds, now - (this.waitsReadAt ?? now));
    this.waitsReadAt = now;
    const counted = this.threads.waited(span, running * seconds) / span;
    // Pressure is a mean over CPUs, and so too low, but it takes in threads that came and went.
    let waiting = Math.max(counted, this.stalled("cpu", now) ?? 0);
    if (isHeld && running < MAY_STARVE) waiting = Math.max(waiting, this.threads.countRunnable() - running);
    return waiting > 0 ? waiting * (1 - this.throttledShare(now)) : 0;
  }

  diskRates(now: number): DiskRates {
    const counters = [...devicesOf(this.members)].filter(([, { reads, writes }]) => reads + writes > 0);
    this.disks = counters.map(([device]) => device);
    const rate = (name: keyof Transfers): number => {
      const total = this.devices.total(counters.map(([device, each]) => ({ device, bytes: each[name] })));
      return this.transfers[name].next(total, now) ?? 0;
    };
    return {
      readBps: rate("readBytes"),
      writeBps: rate("writeBytes"),
      readIops: rate("reads"),
      writeIops: rate("writes"),
    };
  }

  diskWaiting(now: number): number | undefined {
    const { all, blocked } = this.looks;
    this.looks.all = this.looks.blocked = 0;
    return this.stalled("io", now) ?? (all > 0 ? blocked / all : undefined);
  }

  look(): void {
    const { active } = this.threads;
    const from = Math.floor(Math.random() * active.length);
    const some = [...active.slice(from), ...active.slice(0, from)].slice(0, MOST_LOOKED_AT);
    this.looks.all++;
    if (some.some((thread) => stateOf(thread) === "D")) this.looks.blocked++;
  }

  private stalled(resource: "cpu" | "io", now: number): number | undefined {
    const pressure = readPressure(this.members.cgroups, this.members.group, resource);
    this.hasPressure = pressure !== undefined;
    return this.stalls[resource].next(pressure?.seconds, now);
  }

  /** In the periods in which it met its own CPU limit, no neighbour is to blame. */
  private throttledShare(now: number): number {
    const stat = this.members.cgroups.file("cpu", this.members.group, "cpu.stat");
    const all = this.periods.all.next(field(stat, "nr_periods"), now);
    const throttled = this.periods.throttled.next(field(stat, "nr_throttled"), now);
    return all && throttled ? Math.min(1, throttled / all) : 0;
  }
}
