import type { LimitMet } from "../../protocol/report.js";
import type { Cgroups } from "../cgroups.js";
import { readKernelFile } from "../kernel-files.js";
import type { Transfers } from "./disk-use.js";

/** A container's own limits on disks, and whether it has met one. */

const RULES = [
  { kind: "read-bps", counter: "readBytes", v1: "read_bps", v2: "rbps" },
  { kind: "write-bps", counter: "writeBytes", v1: "write_bps", v2: "wbps" },
  { kind: "read-iops", counter: "reads", v1: "read_iops", v2: "riops" },
  { kind: "write-iops", counter: "writes", v1: "write_iops", v2: "wiops" },
] as const;

/** The throttle lets a little less through than it is set to. */
const MET = 0.8;

export type DiskLimit = { rule: (typeof RULES)[number]; device: string; value: number };

export function readDiskLimits(cgroups: Cgroups, group: string): DiskLimit[] {
  const unified = cgroups.source === "cgroup-v2" ? (cgroups.file("", group, "io.max") ?? "") : undefined;
  if (unified === "") return [];
  return RULES.flatMap((rule) => {
    const lines =
      unified?.matchAll(new RegExp(`^(\\d+:\\d+) .*?\\b${rule.v2}=(\\d+)`, "gm")) ??
      (readKernelFile(cgroups.path("blkio", group, `blkio.throttle.${rule.v1}_device`)) ?? "").matchAll(
        /^(\d+:\d+) (\d+)/gm,
      );
    return Array.from(lines, ([, device, value]) => ({ rule, device: device!, value: Number(value) }));
  });
}

export function diskLimitMet(limits: readonly DiskLimit[], rates: Map<string, Transfers>): LimitMet | undefined {
  const met = limits.find(({ rule, device, value }) => (rates.get(device)?.[rule.counter] ?? 0) >= MET * value);
  return met && { kind: met.rule.kind, value: met.value };
}
