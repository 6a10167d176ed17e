import { existsSync } from "node:fs";
import { DISK_RATES, type DiskRates, type Hold } from "../../../allocation/loop/types.js";
import { formatCpuList, parseCpuList } from "../../../cluster/cpu-list.js";
import { CPU_WEIGHT, type Limits } from "../../../cluster/limits.js";
import type { HoldStatus } from "../../../protocol/limits.js";
import type { Cgroups } from "../../cgroups.js";
import { field, readKernelFile } from "../../kernel-files.js";
import { V1_SHARES } from "../cpu-shares.js";
import { nodeCpus } from "../kernel-controls.js";

/**
 * One value of one task. The loop changes only a value that is `usual`, and so has no original to get wrong: whatever
 * an operator has set, with a label or by hand, is left alone.
 */
export type Knob = {
  key: string;
  path: string;
  usual: string;
  /** What is written to `path` to give it a value. */
  text(value: string): string;
  read(): string | undefined;
};

/** A knob and its wanted value, and what a report then says. */
export type Setting = { knob: Knob; value: string; shown: Partial<HoldStatus> };

export type Group = { cgroups: Cgroups; group: string };

const RATE_NAMES: Record<keyof DiskRates, { v1: string; v2: string }> = {
  readBps: { v1: "read_bps", v2: "rbps" },
  writeBps: { v1: "write_bps", v2: "wbps" },
  readIops: { v1: "read_iops", v2: "riops" },
  writeIops: { v1: "write_iops", v2: "wiops" },
};

/** Each change of a rate restarts the kernel's accounting of it, so rates move in steps of this factor. */
const RATE_STEP = 1.03;

const isUnified = ({ cgroups }: Group): boolean => cgroups.source === "cgroup-v2";

function fileKnob(key: string, path: string, usual: string, readFrom = path): Knob {
  return { key, path, usual, text: String, read: () => readKernelFile(readFrom)?.trim() };
}

function weightSetting(place: Group, cpuWeight: number): Setting {
  const scaled = (weight: number): string => String(isUnified(place) ? weight : V1_SHARES.sharesOf(weight));
  const path = place.cgroups.path("cpu", place.group, isUnified(place) ? "cpu.weight" : "cpu.shares");
  return { knob: fileKnob("weight", path, scaled(CPU_WEIGHT.usual)), value: scaled(cpuWeight), shown: { cpuWeight } };
}

/** Kernels before 5.15 have no idle class for groups, and the least weight stands in for it. */
function idleSetting(place: Group): Setting {
  const least = weightSetting(place, CPU_WEIGHT.least);
  const path = place.cgroups.path("cpu", place.group, "cpu.idle");
  if (!existsSync(path)) return least;
  const knob = fileKnob("idle", path, "0");
  // Leaving the idle class gives a group the usual weight, so one with another weight must not enter it.
  const read = (): string | undefined => {
    const idle = knob.read();
    return idle === "0" && least.knob.read() !== least.knob.usual ? "weighted" : idle;
  };
  return { knob: { ...knob, read }, value: "1", shown: { idle: true } };
}

function cpusetSetting(place: Group, count: number): Setting {
  const all = nodeCpus(place.cgroups) ?? "";
  const path = place.cgroups.path("cpuset", place.group, "cpuset.cpus");
  const cpuset = formatCpuList((parseCpuList(all) ?? []).slice(-count));
  const knob = fileKnob("cpuset", path, all, isUnified(place) ? `${path}.effective` : path);
  return { knob, value: cpuset, shown: { cpuset } };
}

function rateKnob(place: Group, kind: keyof DiskRates, disk: string): Knob {
  const [{ v1, v2 }, key] = [RATE_NAMES[kind], `${kind} ${disk}`];
  if (!isUnified(place)) {
    const path = place.cgroups.path("blkio", place.group, `blkio.throttle.${v1}_device`);
    const read = (): string => String(field(readKernelFile(path), disk) ?? 0);
    return { key, path, usual: "0", text: (value) => `${disk} ${value}`, read };
  }
  const path = place.cgroups.path("io", place.group, "io.max");
  const read = (): string => new RegExp(`^${disk} .*?${v2}=(\\d+)`, "m").exec(readKernelFile(path) ?? "")?.[1] ?? "max";
  return { key, path, usual: "max", text: (value) => `${disk} ${v2}=${value}`, read };
}

/** A hold in the kernel's terms, without the kinds that are `fixed`. */
export function settingsOf(hold: Hold, place: Group, disks: readonly string[], fixed: Limits): Setting[] {
  const settings: Setting[] = [];
  if (fixed.cpuWeight === undefined && hold.idle) settings.push(idleSetting(place));
  if (fixed.cpuWeight === undefined && hold.cpuWeight) settings.push(weightSetting(place, hold.cpuWeight));
  if (fixed.cpuset === undefined && hold.cpus) settings.push(cpusetSetting(place, hold.cpus));
  for (const kind of DISK_RATES) {
    const rate = hold[kind];
    if (rate === undefined || Object.hasOwn(fixed, kind)) continue;
    const stepped = Math.ceil(RATE_STEP ** Math.ceil(Math.log(rate) / Math.log(RATE_STEP)));
    for (const disk of disks)
      settings.push({ knob: rateKnob(place, kind, disk), value: String(stepped), shown: { [kind]: stepped } });
  }
  return settings;
}
