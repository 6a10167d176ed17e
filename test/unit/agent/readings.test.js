import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { openCgroups } from "../../../src/agent/cgroups.js";
import { usageBetween } from "../../../src/agent/counters.js";
import { countCpus, field, parseNetworkDevices } from "../../../src/agent/kernel-files.js";
import { countersFromStats } from "../../../src/agent/stats-counters.js";
import { statsSchema } from "../../../src/docker/local-stats.js";
import { scratchFolder, writeFiles } from "../../support/fake-host.js";

const FIGURES = { cpuSeconds: 2.5, periods: 40, throttledPeriods: 10, memory: 7000, diskRead: 300, diskWrite: 50 };

describe("cgroups", () => {
  test.each([
    ["cpu", "cpuacct"],
    ["cpu,cpuacct", "cpu,cpuacct"],
  ])("version 1, mounted as %s and %s", (cpu, cpuacct) => {
    const root = writeFiles(scratchFolder(), {
      [`${cpuacct}/g/cpuacct.usage`]: "2500000000\n",
      [`${cpu}/g/cpu.stat`]: "nr_periods 40\nnr_throttled 10\nthrottled_time 9\n",
      [`${cpu}/g/cpu.cfs_quota_us`]: "-1\n",
      [`${cpu}/g/cpu.cfs_period_us`]: "100000\n",
      "cpuset/g/cpuset.cpus": "0-2,7\n",
      "memory/g/memory.usage_in_bytes": "10000\n",
      "memory/g/memory.stat":
        "inactive_file 1\nhierarchical_memory_limit 9223372036854771712\ntotal_inactive_file 3000\n",
      "blkio/g/blkio.throttle.io_service_bytes":
        "8:0 Read 100\n8:0 Write 50\n8:0 Total 150\n8:16 Read 200\nTotal 350\n",
    });
    const cgroups = openCgroups(root);
    expect(cgroups.read("g")).toEqual(FIGURES);
    expect(cgroups.limits("g")).toEqual({ cpu: 4, memory: Infinity });
    expect(cgroups.read("gone")).toBeUndefined();
  });

  test("version 2", () => {
    const root = writeFiles(scratchFolder(), {
      "cgroup.controllers": "cpu io memory\n",
      "g/cpu.stat": "usage_usec 2500000\nuser_usec 1\nnr_periods 40\nnr_throttled 10\n",
      "g/cpu.max": "150000 100000\n",
      "g/cpuset.cpus.effective": "0-7\n",
      "g/memory.current": "10000\n",
      "g/memory.max": "max\n",
      "g/memory.stat": "active_file 5\ninactive_file 3000\n",
      "g/io.stat": "8:0 rbytes=100 wbytes=50 rios=1 dbytes=9\n8:16 rbytes=200 wbytes=0 rios=1 dbytes=0\n",
    });
    const cgroups = openCgroups(root);
    expect(cgroups.read("g")).toEqual(FIGURES);
    expect(cgroups.limits("g")).toEqual({ cpu: 1.5, memory: Infinity });
  });
});

describe("docker stats", () => {
  const read = "2027-01-04T03:00:00.123456789Z";
  const counters = (stats) => countersFromStats(statsSchema.parse({ read, ...stats }));

  test.each([
    ["version 1", { inactive_file: 1, total_inactive_file: 3000 }, "Read", "Write"],
    ["version 2", { inactive_file: 3000 }, "read", "write"],
  ])("on cgroup %s", (_, stats, reads, writes) => {
    const transfers = Object.entries({ [reads]: 300, [writes]: 50, Total: 350 }).map(([op, value]) => ({ op, value }));
    expect(
      counters({
        cpu_stats: { cpu_usage: { total_usage: 2.5e9 }, throttling_data: { periods: 40, throttled_periods: 10 } },
        memory_stats: { usage: 10000, stats },
        blkio_stats: { io_service_bytes_recursive: transfers },
        networks: { eth0: { rx_bytes: 1, tx_bytes: 2 }, eth1: { rx_bytes: 10, tx_bytes: 20 } },
      }),
    ).toEqual({ ...FIGURES, at: Date.UTC(2027, 0, 4, 3, 0, 0, 123), networkIn: 11, networkOut: 22 });
  });

  test("on Windows", () => {
    const stats = { num_procs: 8, cpu_stats: { cpu_usage: { total_usage: 2.5e7 } } };
    expect(counters({ ...stats, memory_stats: { commitbytes: 9000, privateworkingset: 7000 } })).toMatchObject({
      cpuSeconds: 2.5,
      memory: 7000,
    });
  });

  test("a stopped container gives nothing", () => {
    const empty = { cpu_stats: { cpu_usage: { total_usage: 0 } }, blkio_stats: { io_service_bytes_recursive: null } };
    expect(counters({ ...empty, read: "0001-01-01T00:00:00Z", memory_stats: {} })).toBeUndefined();
  });
});

describe("rates", () => {
  const before = { ...FIGURES, at: 1000, networkIn: 10, networkOut: 10 };
  const after = { ...before, at: 3000, cpuSeconds: 3.5, periods: 60, throttledPeriods: 15, diskWrite: 250 };

  test("are taken over the time between two readings", () => {
    expect(usageBetween(before, after)).toMatchObject({ cpu: 0.5, throttled: 0.25, diskRead: 0, diskWrite: 100 });
  });

  test.each(["at", "cpuSeconds", "periods", "diskRead", "networkOut"])("are not given when %s goes back", (name) => {
    expect(usageBetween(before, { ...after, [name]: 0 })).toBeUndefined();
  });
});

describe("kernel files", () => {
  const check = (...property) => fc.assert(fc.property(...property), { seed: 1 });

  test("a field is found by its whole name", () => {
    check(fc.dictionary(fc.stringMatching(/^[ab_]{1,4}$/), fc.maxSafeNat()), (fields) => {
      const text = Object.entries(fields).map(([name, value]) => `${name} ${value}\n`);
      for (const [name, value] of Object.entries(fields)) expect(field(text.join(""), name)).toBe(value);
    });
  });

  test("a CPU list counts each of its ranges", () => {
    check(fc.array(fc.integer({ min: 1, max: 9 }), { minLength: 1 }), (sizes) => {
      const ranges = sizes.map((size, at) => (size === 1 ? `${at * 10}` : `${at * 10}-${at * 10 + size - 1}`));
      expect(countCpus(`${ranges.join(",")}\n`)).toBe(sizes.reduce((a, b) => a + b));
    });
  });

  test("traffic leaves loopback out, however wide the columns grow", () => {
    check(fc.maxSafeNat(), fc.maxSafeNat(), (networkIn, networkOut) => {
      const line = (name, a, b) => `${name.padStart(6)}:${String(a).padStart(8)} 1 0 0 0 0 0 0 ${b} 1 0 0 0 0 0 0\n`;
      const text = `Inter-| Receive\n face |bytes\n${line("lo", 5, 5)}${line("eth0", networkIn, networkOut)}`;
      expect(parseNetworkDevices(text)).toEqual({ networkIn, networkOut });
    });
  });
});
