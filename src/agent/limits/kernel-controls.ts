import { writeFileSync } from "node:fs";
import { codeOf, messageOf, UserError } from "../../base/errors.js";
import { parseCpuList } from "../../cluster/cpu-list.js";
import { CPU_WEIGHT, type LimitValue } from "../../cluster/limits.js";
import type { Cgroups } from "../cgroups.js";
import { field, leadingNumber, readKernelFile } from "../kernel-files.js";
import type { Control, Controls } from "./control.js";
import { V1_SHARES } from "./cpu-shares.js";

type Direction = "readBps" | "writeBps";
type Layout = { cpuset: Control; cpuWeight: Control; memory: Control; rate(kind: Direction, disk: string): Control };

/** The kernel rounds memory down to pages, and no page is larger than this. */
const LARGEST_PAGE = 65_536;
const V1_UNLIMITED = 2 ** 62;

const WRITE_FAULTS: Record<string, string> = {
  EROFS: "the cgroups are read-only here. Mount /sys/fs/cgroup read-write for the agent",
  EACCES: "the agent may not write to cgroups. Run it as root",
  EPERM: "the agent may not write to cgroups. Run it as root",
};

export function writeGroupFile(path: string, text: LimitValue): void {
  try {
    writeFileSync(path, `${text}\n`, { flag: "r+" });
  } catch (error) {
    const code = codeOf(error) ?? messageOf(error);
    throw new UserError(WRITE_FAULTS[code] ?? `the kernel refused ${text} in ${path.split("/").at(-1)} (${code})`);
  }
}

function fileControl(
  key: string,
  path: string,
  initial: LimitValue,
  parse: (text: string) => LimitValue | undefined,
  format = (value: LimitValue): LimitValue => value,
): Control {
  return {
    key,
    initial,
    read() {
      const text = readKernelFile(path);
      return text === undefined ? undefined : parse(text.trim());
    },
    write: (value) => writeGroupFile(path, format(value)),
  };
}

/** The CPUs that tasks may use on this node. */
export function nodeCpus(cgroups: Cgroups): string | undefined {
  const name = cgroups.source === "cgroup-v2" ? "cpuset.cpus.effective" : "cpuset.cpus";
  return readKernelFile(cgroups.path("cpuset", "", name))?.trim() || undefined;
}

/** Cgroup v2 takes a CPU that it cannot give, and quietly gives others. */
export function onlyCpusOf(available: string): NonNullable<Control["settle"]> {
  const cpus = new Set(parseCpuList(available));
  return (list) => {
    if (parseCpuList(String(list))?.every((cpu) => cpus.has(cpu))) return list;
    throw new UserError(`this node has only the CPUs ${available}`);
  };
}

const wholePages = (bytes: LimitValue): number => Math.floor(Number(bytes) / LARGEST_PAGE) * LARGEST_PAGE;

function version1(cgroups: Cgroups, group: string): Layout {
  const softLimit = (text: string): number => (Number(text) < V1_UNLIMITED ? Number(text) : 0);
  const soft = cgroups.path("memory", group, "memory.soft_limit_in_bytes");
  const { sharesOf, weightOf } = V1_SHARES;
  const shares = cgroups.path("cpu", group, "cpu.shares");
  return {
    cpuset: fileControl("cpuset", cgroups.path("cpuset", group, "cpuset.cpus"), nodeCpus(cgroups) ?? "", String),
    cpuWeight: {
      ...fileControl("cpuWeight", shares, CPU_WEIGHT.usual, (text) => weightOf(Number(text)), sharesOf),
      settle: (weight) => weightOf(sharesOf(weight)),
    },
    memory: {
      ...fileControl("memory", soft, 0, softLimit, (bytes) => bytes || -1),
      whyIgnored: "this kernel ignores soft memory limits under cgroup v1",
    },
    rate(kind, disk) {
      const path = cgroups.path("blkio", group, `blkio.throttle.${kind === "readBps" ? "read" : "write"}_bps_device`);
      const control = fileControl(
        `${kind} ${disk}`,
        path,
        0,
        (text) => field(text, disk) ?? 0,
        (rate) => `${disk} ${rate}`,
      );
      return kind === "readBps" ? control : { ...control, caveat: "cgroup v1 does not limit buffered writes" };
    },
  };
}

function version2(cgroups: Cgroups, group: string): Layout {
  const path = (name: string): string => cgroups.path("", group, name);
  return {
    // A group starts with an empty list, which the kernel will not take back while it has tasks. So the original is
    // the list that was in effect.
    cpuset: {
      ...fileControl("cpuset", path("cpuset.cpus.effective"), nodeCpus(cgroups) ?? "", String),
      write: (list) => writeGroupFile(path("cpuset.cpus"), list),
    },
    cpuWeight: fileControl("cpuWeight", path("cpu.weight"), CPU_WEIGHT.usual, leadingNumber),
    // Docker's soft limit is memory.low too. memory.high never kills either, but without swap it stalls a task for good.
    memory: fileControl("memory", path("memory.low"), 0, (text) => leadingNumber(text) ?? 0),
    rate(kind, disk) {
      const name = kind === "readBps" ? "rbps" : "wbps";
      const pattern = new RegExp(`^${disk} .*?${name}=(\\d+)`, "m");
      return fileControl(
        `${kind} ${disk}`,
        path("io.max"),
        0,
        (text) => Number(pattern.exec(text)?.[1] ?? 0),
        (rate) => `${disk} ${name}=${rate || "max"}`,
      );
    },
  };
}

/** Newer kernels keep cgroup v1's disk counters at zero until some rule, even an empty one, is written for the disk. */
export function startDiskCounters(cgroups: Cgroups, group: string, disks: readonly string[]): void {
  if (cgroups.source !== "cgroup-v1") return;
  const counted = readKernelFile(cgroups.path("blkio", group, "blkio.throttle.io_service_bytes"));
  for (const disk of disks) {
    const rule = version1(cgroups, group).rate("readBps", disk);
    try {
      if (!counted?.includes(`${disk} `) && rule.read() === 0) void rule.write(0);
    } catch {
      // Where this cannot be written, neither can a limit, and its status gives the reason.
    }
  }
}

/** The cgroup files of one container. `disks` are device numbers, such as "8:0". */
export function kernelControls(cgroups: Cgroups, group: string, disks: readonly string[]): Controls {
  const layout = (cgroups.source === "cgroup-v2" ? version2 : version1)(cgroups, group);
  return (kind) => {
    if (kind === "cpuWeight") return [layout.cpuWeight];
    if (kind === "memory") return [{ ...layout.memory, settle: wholePages }];
    if (kind === "cpuset") return [{ ...layout.cpuset, settle: onlyCpusOf(nodeCpus(cgroups) ?? "") }];
    if (disks.length === 0) throw new UserError("the task's files are on no block device, as with ZFS or NFS");
    return disks.map((disk) => layout.rate(kind, disk));
  };
}
