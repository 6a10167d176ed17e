import { mkdirSync, mkdtempSync, readdirSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { openCgroups } from "../../dist/agent/cgroups.js";
import { kernelControls } from "../../dist/agent/limits/kernel-controls.js";
import { readOwnCounts } from "../../dist/agent/oom/counters.js";
import { readPressure } from "../../dist/agent/waits/pressure.js";

/** Lays the files out as a mounted hierarchy, in which they are the root group's. */
function mounted(files, root, version) {
  for (const name of readdirSync(files)) {
    const folder = version === 1 ? join(root, name.split(".")[0]) : root;
    mkdirSync(folder, { recursive: true });
    symlinkSync(join(files, name), join(folder, name));
  }
  if (version === 2) writeFileSync(join(root, "cgroup.controllers"), "");
  return openCgroups(root);
}

const limitsInForce = (cgroups, disk) =>
  ["cpuset", "cpuWeight", "readBps", "writeBps"].map((kind) => kernelControls(cgroups, "", [disk])(kind)[0].read());

const version1 = (cgroups) => [
  [
    "cpuacct.usage cpu.stat memory.usage_in_bytes memory.stat blkio.throttle.io_service_bytes",
    "counters",
    cgroups.read(""),
    // 295,997,440 bytes less 40,108,032 of inactive files. The reads are the file's own total.
    {
      cpuSeconds: 95.996653175,
      periods: 769_021,
      throttledPeriods: 1046,
      memory: 255_889_408,
      diskRead: 1_648_128,
      diskWrite: 0,
    },
  ],
  // Its usage less 64,921,600 bytes of files.
  ["memory.usage_in_bytes memory.stat", "memory held", cgroups.memory("").held, 231_075_840],
  [
    "cpu.cfs_quota_us cpu.cfs_period_us cpuset.cpus memory.limit_in_bytes",
    "size",
    cgroups.limits(""),
    { cpu: 4, memory: Infinity },
  ],
  [
    "cpu.shares blkio.throttle.read_bps_device blkio.throttle.write_bps_device",
    "limits in force",
    limitsInForce(cgroups, "7:0"),
    ["0-3", 100, 1000, 3000],
  ],
];

const version2 = (cgroups) => [
  [
    "cpu.stat memory.current memory.stat io.stat",
    "counters",
    cgroups.read(""),
    // 13,071,106,048 bytes less 2,935,459,840 of inactive files.
    {
      cpuSeconds: 98_701.325189,
      periods: 3_936_904,
      throttledPeriods: 6004,
      memory: 10_135_646_208,
      diskRead: 74_526_720,
      diskWrite: 3_789_381_632,
    },
  ],
  [
    "memory.stat memory.peak",
    "memory held, and the high-water mark",
    [cgroups.memory("").held, cgroups.memory("").mark],
    // Anonymous and shared pages, kernel stacks, page tables and slab that cannot be reclaimed.
    [2_471_759_872 + 9_699_328 + 16_302_080 + 5_318_968, 87_302_021_120],
  ],
  ["memory.events", "OOM counts", readOwnCounts(cgroups, ""), { kills: 0, limitsMet: 0 }],
  ["cpu.max cpuset.cpus.effective memory.max", "size", cgroups.limits(""), { cpu: 48, memory: 96 * 1024 ** 3 }],
  ["cpuset.cpus.effective cpu.weight io.max", "limits in force", limitsInForce(cgroups, "259:8"), ["0-95", 79, 0, 0]],
  ["cpu.pressure", "seconds of waiting", [readPressure(cgroups, "", "cpu").seconds], [293.391454]],
];

export function cgroupChecks(folder) {
  const scratch = mkdtempSync(join(tmpdir(), "swarmopt-payloads-"));
  try {
    return [version1, version2].flatMap((checksOf, index) => {
      const files = `cgroup/v${index + 1}`;
      const checks = checksOf(mounted(join(folder, files), join(scratch, files), index + 1));
      return checks.map(([names, ...rest]) => [names.replace(/\S+/g, `${files}/$&`), ...rest]);
    });
  } finally {
    rmSync(scratch, { recursive: true });
  }
}
