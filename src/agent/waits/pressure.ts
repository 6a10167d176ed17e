import type { Cgroups } from "../cgroups.js";

/**
 * Cgroup v2's count of stalls. `some` is the share of about the last ten seconds in which a thread of the group waited,
 * and `full` that in which none of its others ran on that CPU meanwhile. `seconds` is the sum of `some` so far.
 */
export type Pressure = { some: number; full?: number; seconds: number };

const PRESSURE = /^some avg10=([\d.]+) .*total=(\d+)(?:\nfull avg10=([\d.]+))?/;

/** Undefined under cgroup v1, and on a kernel that was started without `psi`. */
export function readPressure(cgroups: Cgroups, group: string, resource: "cpu" | "io" | "memory"): Pressure | undefined {
  if (cgroups.source !== "cgroup-v2") return undefined;
  const [, some, total, full] = PRESSURE.exec(cgroups.file("", group, `${resource}.pressure`) ?? "") ?? [];
  if (some === undefined) return undefined;
  return { some: Number(some) / 100, full: full ? Number(full) / 100 : undefined, seconds: Number(total) / 1e6 };
}
