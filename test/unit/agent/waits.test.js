import { expect, onTestFinished, test, vi } from "vitest";
import { NodeSampler } from "../../../src/agent/sampler.js";
import { settleClaims } from "../../../src/agent/waits/disk-claims.js";
import { isBlocked, waitingBetween } from "../../../src/agent/waits/threads.js";
import { silentLog } from "../../../src/base/log.js";
import { settingsSchema } from "../../../src/config/settings.js";
import { reportSchema } from "../../../src/protocol/report.js";
import { fakeEngine, scratchFolder, taskContainer, writeFiles } from "../../support/fake-host.js";

const ID = "c".repeat(64);
const MIB = 1024 ** 2;

const under = (folder, files) => Object.entries(files).map(([name, text]) => [`${folder}/${name}`, text]);
const pressure = (share, seconds, full = share) =>
  `some avg10=${share * 100} avg60=0 avg300=0 total=${Math.round(share * seconds * 1e6)}\nfull avg10=${full * 100} avg60=0 avg300=0 total=0\n`;

/** The counters of a node with one CPU, `t` seconds after its only task began to run for 20% and wait for 30%. */
function machine(t, { cpu = 1, disk = 0, queue = disk }) {
  const ticks = `${cpu * 100 * t} 0 0 ${Math.round((1 - cpu) * 100 * t)} 0 0 0 0 0 0`;
  return under("proc", {
    stat: `cpu  ${ticks}\ncpu0 ${ticks}\n`,
    meminfo: "MemTotal:  1000 kB\nMemFree:  100 kB\nMemAvailable:  600 kB\n",
    diskstats: `   8       0 sda 1 0 8 1 ${100 * t} 0 ${20_480 * t} ${1200 * t} 0 ${disk * 1000 * t} ${queue * 1000 * t}\n`,
    "77/cgroup": `0::/docker/${ID}\n`,
    "77/net/dev": "",
    "77/mountinfo": "2 1 8:0 /volume /data rw - ext4 /dev/sda rw",
    "77/io": `read_bytes: 0\nwrite_bytes: ${MIB * t}\ncancelled_write_bytes: 0\n`,
    "77/task/77/schedstat": `${0.2e9 * t} ${0.3e9 * t} 5\n`,
  });
}

const version2 = (t, more) => [
  ["sys/fs/cgroup/cgroup.controllers", "cpu io memory\n"],
  ...under(`sys/fs/cgroup/docker/${ID}`, {
    "cpu.stat": `usage_usec ${0.2e6 * t}\n`,
    "cpu.pressure": pressure(0.3, t, 0.15),
    "io.stat": `8:0 rbytes=0 wbytes=${MIB * t} rios=0 wios=${50 * t}\n`,
    "io.pressure": pressure(0.6, t),
    "memory.current": `${100 * MIB}\n`,
    "memory.stat": "inactive_file 0\n",
    ...more,
  }),
];

const version1 = (t) => [
  ["sys/fs/cgroup/cpuacct/release_agent", ""],
  ["sys/fs/cgroup/cpuacct/cpuacct.usage", "0\n"],
  [`sys/fs/cgroup/cpuacct/docker/${ID}/cpuacct.usage`, `${0.2e9 * t}\n`],
  ["sys/fs/cgroup/memory/memory.usage_in_bytes", "0\n"],
  ...under(`sys/fs/cgroup/memory/docker/${ID}`, {
    "memory.usage_in_bytes": "4096\n",
    "memory.stat": "total_inactive_file 0\n",
  }),
];

/** The third sample of 10 s, as a manager reads it. */
async function sampleOf(cgroups, load) {
  const [hostRoot, clock] = [scratchFolder(), vi.spyOn(performance, "now")];
  const moveTo = (t) => {
    clock.mockReturnValue(t * 1000);
    writeFiles(hostRoot, Object.fromEntries([["sys/block/sda/dev", "8:0\n"], ...machine(t, load), ...cgroups(t)]));
  };
  moveTo(10);
  const settings = { ...settingsSchema.parse({}).agent, hostRoot, flows: false };
  const sampler = await NodeSampler.create(fakeEngine({ [ID]: taskContainer() }), settings, silentLog);
  onTestFinished(() => (sampler.close(), clock.mockRestore()));
  let sample;
  for (const t of [10, 20, 30, 40]) {
    moveTo(t);
    sample = await sampler.sample();
  }
  const { samples, measuresWaits } = reportSchema.parse(await sampler.report([sample], []));
  return { busy: samples[0].busy, task: samples[0].tasks[0], measuresWaits };
}

test("under cgroup v1, waiting for CPU comes from the threads", async () => {
  const { busy, task, measuresWaits } = await sampleOf(version1, {});
  expect([busy, task.waits, measuresWaits]).toEqual([{ cpu: 1 }, { cpu: 0.3 }, true]);
});

test("under cgroup v2, pressure says how much of it was behind the task's own threads", async () => {
  expect((await sampleOf(version2, {})).task.waits).toEqual({ cpu: 0.3, behindItself: 0.5 });
});

test("on a quiet node no task is looked at closely", async () => {
  const { task } = await sampleOf(version1, { cpu: 0.3, disk: 0.3 });
  expect([task.waits, task.disks]).toEqual([undefined, undefined]);
});

test("a disk with a queue is reported with the task's part in it, and its waiting", async () => {
  const { busy, task } = await sampleOf(version2, { cpu: 0.3, disk: 0.4, queue: 4 });
  expect(busy.disks).toEqual([{ name: "sda", busy: 0.4, queue: 4, latency: 12, bytes: 10 * MIB }]);
  expect([task.waits, task.disks]).toEqual([{ disk: 0.6 }, [{ name: "sda", bytes: MIB, operations: 50 }]]);
});

test("writes that cgroup v1 does not count are taken from the processes", async () => {
  expect((await sampleOf(version1, { disk: 0.9 })).task.disks).toEqual([{ name: "sda", bytes: MIB }]);
});

test("a process is given no more than its disk moved uncounted", () => {
  const counted = (bytes) => ({ disks: [{ name: "sda", bytes, operations: 5 }] });
  const [hog, db] = [counted(250), counted(1)];
  settleClaims({ name: "sda", bytes: 254 }, [hog, db], [{ sample: db, name: "sda", bytes: 100 }]);
  expect([hog, db]).toEqual([counted(250), { disks: [{ name: "sda", bytes: 4 }] }]);
});

const refaults = (t) => ({
  "memory.stat": `inactive_file 0\nworkingset_refault_file ${1000 * t}\n`,
  "memory.pressure": pressure(0.4, t),
});
const throttling = (t) => ({ "cpu.stat": `usage_usec ${0.2e6 * t}\nnr_periods ${10 * t}\nnr_throttled ${9 * t}\n` });

test.each([
  ["cpu", 0.2, (t) => ({ ...throttling(t), "cpu.max": "20000 100000\n" })],
  ["write-iops", 50, () => ({ "io.max": "8:0 rbps=max wbps=999999999 riops=max wiops=50\n" })],
  ["memory", 101 * MIB, (t) => ({ ...refaults(t), "memory.max": `${101 * MIB}\n` })],
])("a limit on %s that the task meets is reported", async (kind, value, files) => {
  const { task } = await sampleOf((t) => version2(t, files(t)), { cpu: 0.3 });
  expect(task.limitsMet).toEqual([{ kind, value }]);
});

test("a task that loses memory far below its limit has not met that", async () => {
  const { task } = await sampleOf((t) => version2(t, { ...refaults(t), "memory.max": `${900 * MIB}\n` }), { cpu: 0.3 });
  expect([task.waits, task.limitsMet]).toEqual([{ memory: 0.4 }, undefined]);
});

test.each([
  [101, 0.15],
  [900, 0.02],
])("under a limit of %i MiB, I/O pressure counts for memory only at the limit, by its share", async (limit, memory) => {
  const files = (t) => ({
    ...refaults(t),
    "memory.pressure": pressure(0.02, t),
    "memory.max": `${limit * MIB}\n`,
    "io.stat": `8:0 rbytes=${4_096_000 * t} wbytes=${3 * 4_096_000 * t} rios=${1000 * t} wios=${t}\n`,
  });
  const { task } = await sampleOf((t) => version2(t, files(t)), { cpu: 0.3 });
  expect(task.waits.memory).toBeCloseTo(memory, 2);
});

test("a new thread counts from its start, and one that was only unlisted does not", () => {
  const times = (waits) => new Map(Object.entries(waits).map(([thread, waited]) => [thread, { ran: 0, waited }]));
  const [before, after] = [times({ stays: 1, goes: 50 }), times({ stays: 3, starts: 1, unlisted: 70 })];
  expect(waitingBetween(before, after, 10).waited).toBe(0.3);
});

test("a thread's name cannot pass for its state", () => {
  const root = writeFiles(scratchFolder(), { "1/stat": "1 (a) D (b) S 0", "2/stat": "2 (a) S (b) D 0" });
  expect([1, 2, 3].map((id) => isBlocked(`${root}/${id}`))).toEqual([false, true, false]);
});
