import { mkdirSync, symlinkSync } from "node:fs";
import { expect, test } from "vitest";
import { Machine } from "../../../src/agent/machine.js";
import { countersFromStats } from "../../../src/agent/stats-counters.js";
import { statsSchema } from "../../../src/docker/local-stats.js";
import { scratchFolder, writeFiles } from "../../support/fake-host.js";

const NUMBERS = {
  sda: "8:0",
  "sda/sda2": "8:2",
  sdb: "8:16",
  "sdb/sdb2": "8:18",
  md0: "9:0",
  "dm-0": "253:0",
  "dm-1": "253:1",
};

/** Lays out /sys as the kernel does. `slaves` gives the devices directly under each. */
function hostWith(slaves, files) {
  const root = writeFiles(scratchFolder(), files);
  mkdirSync(`${root}/sys/dev/block`, { recursive: true });
  for (const [name, number] of Object.entries(NUMBERS)) {
    writeFiles(`${root}/sys/block/${name}`, { dev: `${number}\n`, ...(name.includes("/") && { partition: "2\n" }) });
    symlinkSync(`../../block/${name}`, `${root}/sys/dev/block/${number}`);
  }
  for (const [name, lower] of Object.entries(slaves)) {
    mkdirSync(`${root}/sys/block/${name}/slaves`);
    for (const each of lower)
      symlinkSync(`../../${each}`, `${root}/sys/block/${name}/slaves/${each.split("/").at(-1)}`);
  }
  return new Machine(root);
}

const lines = (counted, line) => counted.map(([device, bytes]) => line(device, bytes)).join("");

/** Each gives a task's counters, where it has written twice what it has read. */
const SOURCES = {
  "cgroup v1": (slaves, counted) =>
    hostWith(slaves, {
      "sys/fs/cgroup/cpuacct/g/cpuacct.usage": "1\n",
      "sys/fs/cgroup/memory/g/memory.usage_in_bytes": "1\n",
      "sys/fs/cgroup/memory/g/memory.stat": "total_inactive_file 0\n",
      "sys/fs/cgroup/blkio/g/blkio.throttle.io_service_bytes": lines(
        counted,
        (device, bytes) => `${device} Read ${bytes}\n${device} Write ${2 * bytes}\n${device} Total ${3 * bytes}\n`,
      ),
    }).cgroups.read("g"),
  "cgroup v2": (slaves, counted) =>
    hostWith(slaves, {
      "sys/fs/cgroup/cgroup.controllers": "io\n",
      "sys/fs/cgroup/g/cpu.stat": "usage_usec 1\n",
      "sys/fs/cgroup/g/memory.current": "1\n",
      "sys/fs/cgroup/g/memory.stat": "inactive_file 0\n",
      "sys/fs/cgroup/g/io.stat": lines(
        counted,
        (device, bytes) => `${device} rbytes=${bytes} wbytes=${2 * bytes} rios=1 wios=1 dbytes=0 dios=0\n`,
      ),
    }).cgroups.read("g"),
  "docker stats": (slaves, counted) => {
    const entries = counted.flatMap(([device, bytes]) => {
      const [major, minor] = device.split(":").map(Number);
      return Object.entries({ read: bytes, write: 2 * bytes }).map(([op, value]) => ({ major, minor, op, value }));
    });
    const stats = statsSchema.parse({
      read: "2027-01-04T03:00:00Z",
      cpu_stats: { cpu_usage: { total_usage: 1 } },
      blkio_stats: { io_service_bytes_recursive: entries },
    });
    return countersFromStats(stats, hostWith(slaves, {}).devices);
  },
};

const LVM = { "dm-0": ["sda/sda2"] };
const RAID = { md0: ["sda/sda2", "sdb/sdb2"] };
const LAYOUTS = [
  ["LVM on a partition", LVM, { "dm-0": 100, sda: 100 }, 100],
  ["a mirror", RAID, { md0: 100, sda: 100, sdb: 100 }, 100],
  ["stripes", RAID, { md0: 100, sda: 50, sdb: 50 }, 100],
  ["LVM on a mirror", { ...RAID, "dm-0": ["md0"] }, { "dm-0": 100, md0: 100, sda: 100, sdb: 100 }, 100],
  ["a middle layer that is not counted", { ...RAID, "dm-0": ["md0"] }, { "dm-0": 100, sda: 100 }, 100],
  ["two volumes on one disk", { ...LVM, "dm-1": ["sda/sda2"] }, { "dm-0": 100, "dm-1": 30, sda: 130 }, 130],
  ["a volume and a plain partition of one disk", LVM, { "dm-0": 100, sda: 130 }, 130],
  ["a volume and another disk", LVM, { "dm-0": 100, sda: 100, sdb: 30 }, 130],
  ["a disk whose volume the task does not use", LVM, { sda: 30 }, 30],
];

for (const [source, read] of Object.entries(SOURCES))
  test.each(LAYOUTS)(`${source} counts each byte once on %s`, (_, slaves, bytesByName, expected) => {
    const counted = Object.entries(bytesByName).map(([name, bytes]) => [NUMBERS[name], bytes]);
    expect(read(slaves, counted)).toMatchObject({ diskRead: expected, diskWrite: 2 * expected });
  });
