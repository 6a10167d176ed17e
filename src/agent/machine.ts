import { existsSync } from "node:fs";
import { statfs } from "node:fs/promises";
import { hostname, release, uptime } from "node:os";
import { join, resolve } from "node:path";
import type { LocalContainer } from "../docker/local-containers.js";
import type { EngineFacts } from "../docker/local-engine.js";
import type { Report } from "../protocol/report.js";
import { BlockDevices } from "./block-devices.js";
import { type Cgroups, openCgroups, searchGroup, usualGroup } from "./cgroups.js";
import { type Counters, steadyNow } from "./counters.js";
import { parseNetworkDevices, readKernelFile, readMachineLoad } from "./kernel-files.js";
import type { MemoryReading } from "./memory-reading.js";
import { OpenFiles } from "./open-files.js";

export type NodeCounters = Pick<Counters, "at" | "cpuSeconds" | "memory">;

/** Where a container's counters are. `network` is absent if it has none of its own, or they are out of sight. */
export type Whereabouts = { group: string; network?: string };

/** Asked once, because systeminformation starts shells. */
async function readHostFacts(): Promise<Report["host"]> {
  const { default: system } = await import("systeminformation");
  const [cpu, memory] = await Promise.all([system.cpu(), system.mem()]);
  const speed = cpu.speed > 0 ? { speed: cpu.speed } : {};
  const bootedAt = Math.max(0, Math.round(steadyNow() - uptime() * 1000));
  return { cpu: cpu.cores, memory: memory.total, ...speed, bootedAt };
}

/** The kernel's files under `agent.hostRoot`, which may or may not be those of the engine's node. */
export class Machine {
  readonly root: string;
  readonly devices: BlockDevices;
  readonly cgroups: Cgroups | undefined;
  readonly files = new OpenFiles();
  readonly proc: string;
  private facts: Promise<Report["host"]> | undefined;
  private holdsContainers = false;

  constructor(hostRoot: string) {
    this.root = resolve(hostRoot);
    this.proc = join(this.root, "proc");
    // Block devices are the same in every container, so the agent's own /sys will do.
    const hasOwnSys = ["sys/block", "sys/dev/block"].some((folder) => existsSync(join(this.root, folder)));
    this.devices = new BlockDevices(hasOwnSys ? join(this.root, "sys") : "/sys");
    this.cgroups = openCgroups(join(this.root, "sys/fs/cgroup"), this.devices, this.files.read);
  }

  locate(container: LocalContainer): Whereabouts | undefined {
    const { id, pid, hostNetwork } = container;
    if (!this.cgroups) return undefined;
    const inSight = this.processOf(container) !== undefined;
    const group = usualGroup(this.cgroups, id) ?? (inSight ? searchGroup(this.cgroups, id) : undefined);
    if (group === undefined) return undefined;
    this.holdsContainers = true;
    return inSight && !hostNetwork ? { group, network: `${this.proc}/${pid}/net/dev` } : { group };
  }

  /** A container's /proc/PID, unless that is out of sight. */
  processOf({ id, pid }: LocalContainer): string | undefined {
    // In another PID namespace, that number is some other process.
    return readKernelFile(`${this.proc}/${pid}/cgroup`)?.includes(id) ? `${this.proc}/${pid}` : undefined;
  }

  /**
   * Finding one of the engine's containers in the cgroups is proof, and finding none of them is disproof: the engine
   * is elsewhere, or the root is that of the agent's own container. Only an empty node has to go by its name.
   */
  isNodeOf(engine: EngineFacts, containerCount: number): boolean {
    if (this.holdsContainers) return true;
    if (this.cgroups && (containerCount > 0 || this.rootIsOwnGroup(this.cgroups))) return false;
    return engine.kernel === release() && (this.root !== "/" || engine.hostname === hostname());
  }

  /** systemd can give a unit a cgroup namespace of its own, which leaves process 1 outside. */
  private rootIsOwnGroup(cgroups: Cgroups): boolean {
    if (!cgroups.nested || this.root !== "/") return false;
    const groupsOfInit = readKernelFile(`${this.proc}/1/cgroup`);
    return groupsOfInit?.includes(":/..") ?? !existsSync(`${cgroups.tree}/system.slice`);
  }

  /** A container that was given the node's cgroups may still have only its own files. */
  showsFilesOf(engine: EngineFacts): boolean {
    return existsSync(join(this.root, engine.dataRoot));
  }

  /** The file system of Docker's root, counted as `df` does. Undefined where that folder is out of sight. */
  async readDisk(engine: EngineFacts): Promise<Report["disk"]> {
    const found = await statfs(join(this.root, engine.dataRoot)).catch(() => undefined);
    if (!found?.blocks) return undefined;
    const used = (found.blocks - found.bfree) * found.bsize;
    return { used, total: used + found.bavail * found.bsize };
  }

  readContainer({ group, network }: Whereabouts, memory?: MemoryReading): Counters | undefined {
    const counters = this.cgroups?.read(group, memory);
    const at = steadyNow();
    const devices = network === undefined ? "" : readKernelFile(network);
    return counters && devices !== undefined ? { at, ...counters, ...parseNetworkDevices(devices) } : undefined;
  }

  /** A node that is a group of a larger machine sees all of that machine in /proc, so it goes by its cgroup. */
  readNode(): NodeCounters | undefined {
    const load = this.cgroups?.nested ? this.cgroups.read("") : readMachineLoad(this.proc);
    return load && { at: steadyNow(), cpuSeconds: load.cpuSeconds, memory: load.memory };
  }

  /** The limits are read each time, since a node can be resized while it runs. */
  async size(engine: EngineFacts): Promise<Report["host"]> {
    const facts = await (this.facts ??= readHostFacts());
    const limits = this.cgroups?.nested ? this.cgroups.limits("") : { cpu: Infinity, memory: Infinity };
    return {
      ...facts,
      cpu: Math.min(facts.cpu || engine.cpu, limits.cpu),
      memory: Math.min(facts.memory || engine.memory, limits.memory),
    };
  }
}
