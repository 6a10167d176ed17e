import { expect, test } from "vitest";
import { EMPTY, memoryOfVersion1, memoryOfVersion2, peakBetween } from "../../../src/agent/memory-reading.js";

const MIB = 1024 ** 2;
/** A memory.stat with these figures in MiB. The payloads benchmark reads real ones. */
const statOf = (fields) =>
  Object.entries(fields)
    .map(([name, value]) => `${name} ${value * MIB}\n`)
    .join("");

test("version 2 holds its own pages, the kernel's for it and its swap, but no files or directory entries", () => {
  const stat = statOf({
    anon: 200,
    file: 850,
    kernel: 307,
    kernel_stack: 1,
    pagetables: 2,
    sock: 8,
    shmem: 50,
    anon_thp: 100,
    inactive_anon: 190,
    active_anon: 60,
    inactive_file: 300,
    active_file: 500,
    unevictable: 0,
    slab_reclaimable: 300,
    slab_unreclaimable: 4,
    slab: 304,
  });
  const faults = "pgfault 256\nthp_fault_alloc 50\n";
  const reading = memoryOfVersion2({ stat: stat + faults, usage: 1365 * MIB, pageBytes: 4096 }, 30 * MIB);
  expect(reading).toEqual({
    refaulted: 0,
    workingSet: 1065 * MIB,
    held: 295 * MIB,
    cache: 1100 * MIB,
    faulted: 101 * MIB,
  });
});

test("version 1 holds shared memory, and only a little of the kernel's, which it does not itemise", () => {
  const stat = statOf({
    cache: 1,
    rss: 1,
    total_cache: 850,
    total_rss: 150,
    total_shmem: 50,
    total_swap: 30,
    total_inactive_anon: 140,
    total_active_anon: 60,
    total_inactive_file: 300,
    total_active_file: 500,
  });
  const heldAt = (usage) => memoryOfVersion1({ stat, usage: usage * MIB, pageBytes: 4096 }, false).held / MIB;
  expect([heldAt(1005), heldAt(3000)]).toEqual([235, 254]);
});

const BEFORE = { held: 50, cache: 10, mark: 60, faulted: 50 };

test.each([
  ["a heap that came and went", { held: 50, cache: 10, mark: 310, faulted: 300 }, 300],
  ["cache that stayed", { held: 50, cache: 500, mark: 550, faulted: 900 }, 50],
  ["a file that came and went", { held: 50, cache: 10, mark: 560, faulted: 52 }, 52],
  ["a mark from earlier", { held: 20, cache: 0, mark: 60, faulted: 900 }, 20],
  ["huge pages, which leave it open", { held: 50, cache: 10, mark: 310, faulted: Infinity }, 300],
  ["a kernel without a mark", { held: 55, cache: 10, faulted: 900 }, 55],
])("the peak between two readings, with %s", (_, after, peak) => {
  expect(peakBetween(BEFORE, after)).toBe(peak);
});

test("in a brief interval, page faults show a peak that the cache after it would hide", () => {
  const after = { held: 50, cache: 400, mark: 450, faulted: 300 };
  expect([peakBetween(BEFORE, after), peakBetween(BEFORE, after, true)]).toEqual([50, 300]);
  expect(peakBetween(BEFORE, { ...after, faulted: 50 }, true)).toBe(50);
});

test("a first reading tells of the life before it", () => {
  expect(peakBetween(EMPTY, { held: 50, cache: 10, mark: 310, faulted: 400 })).toBe(300);
});
