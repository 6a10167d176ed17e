import { field } from "./kernel-files.js";

/** One look at a cgroup's memory, in bytes. */
export type MemoryReading = {
  /** As `docker stats` counts it, with the file cache that is in use. */
  workingSet: number;
  /** What the kernel cannot drop, so that a limit below it ends in a kill: heaps, shared memory, tmpfs and swap. */
  held: number;
  /** The rest of its usage: files and directory entries that the kernel would drop first. */
  cache: number;
  /** The kernel's high-water mark of `held` and `cache` together. Cgroup v2 has one from Linux 5.19. */
  mark?: number;
  /** The most that its page faults so far can have allocated. Infinity where huge pages leave that open. */
  faulted: number;
  /** What it has had to read back so far, after the kernel evicted it. */
  refaulted: number;
};

/** A cgroup's files, of which `stat` is memory.stat, and the machine's page size. */
export type MemoryFiles = { mark?: number; stat?: string; usage?: number; pageBytes: number };

/** Cgroup v1 lumps page tables and sockets with directory entries, which can take gigabytes and are dropped at need. */
const V1_KERNEL = { least: 4 * 1024 ** 2, share: 0.1 };

/** Memory in use without the file cache that the kernel would drop first, as `docker stats` counts it. */
export function workingSet(usage: number, inactiveFile: number): number {
  return inactiveFile < usage ? usage - inactiveFile : usage;
}

/** Before Linux 5.9, version 2 has one count for files, and version 1 has only the faults that needed a disk. */
function refaultedPages(stat: string | undefined, prefix: string): number {
  const pages = (name: string): number | undefined => field(stat, prefix + name);
  const files = pages("workingset_refault_file");
  if (files === undefined) return pages("workingset_refault") ?? pages("pgmajfault") ?? 0;
  return files + (pages("workingset_refault_anon") ?? 0);
}

/** `allHuge` says that the machine gives every process huge pages, whose faults version 1 does not count apart. */
export function memoryOfVersion1(files: MemoryFiles, allHuge: boolean): MemoryReading | undefined {
  const { mark, stat, usage, pageBytes } = files;
  const inactive = field(stat, "total_inactive_file");
  if (usage === undefined || inactive === undefined) return undefined;
  const bytes = (name: string): number => field(stat, name) ?? 0;
  // Shared memory and tmpfs count as "cache", but lie on the lists of anonymous pages.
  const listed = bytes("total_active_anon") + bytes("total_inactive_anon") + bytes("total_unevictable");
  const own = Math.max(listed, bytes("total_rss") + bytes("total_shmem"));
  const kernel = Math.max(0, usage - own - inactive - bytes("total_active_file"));
  const resident = own + Math.round(Math.min(kernel, V1_KERNEL.least + V1_KERNEL.share * own));
  return {
    workingSet: workingSet(usage, inactive),
    held: resident + bytes("total_swap"),
    cache: Math.max(0, usage - resident),
    mark,
    faulted: allHuge || bytes("total_rss_huge") > 0 ? Infinity : bytes("total_pgfault") * pageBytes,
    refaulted: refaultedPages(stat, "total_") * pageBytes,
  };
}

export function memoryOfVersion2(files: MemoryFiles, swap: number): MemoryReading | undefined {
  const { mark, stat, usage, pageBytes } = files;
  const inactive = field(stat, "inactive_file");
  if (usage === undefined || inactive === undefined) return undefined;
  const bytes = (name: string): number => field(stat, name) ?? 0;
  // Summed from one file, since taking the cache from `usage` would count what changed between two reads.
  const listed = bytes("active_anon") + bytes("inactive_anon") + bytes("unevictable");
  const own = Math.max(listed, bytes("anon") + bytes("shmem"));
  const resident = own + bytes("kernel_stack") + bytes("pagetables") + bytes("slab_unreclaimable") + bytes("sock");
  // A huge page is what one page of 8-byte entries maps.
  const hugePageBytes = pageBytes ** 2 / 8;
  return {
    workingSet: workingSet(usage, inactive),
    held: resident + swap,
    cache: Math.max(0, usage - resident),
    mark,
    faulted: bytes("pgfault") * pageBytes + bytes("thp_fault_alloc") * hugePageBytes,
    refaulted: refaultedPages(stat, "") * pageBytes,
  };
}

/** Before a container's first page. */
export const EMPTY: MemoryReading = { workingSet: 0, held: 0, cache: 0, mark: 0, faulted: 0, refaulted: 0 };

/**
 * The most that was held between two readings. If the mark rose, the usage stood there for a moment. Cache that was
 * there before or after explains part of that, and a file that came and went explains what no page fault can.
 * In a brief interval, memory that was faulted in may well have gone before the cache came, so only earlier cache counts.
 */
export function peakBetween(before: MemoryReading, after: MemoryReading, isBrief = false): number {
  if (before.mark === undefined || after.mark === undefined || after.mark <= before.mark) return after.held;
  const faulted = before.faulted + after.faulted < Infinity ? after.faulted - before.faulted : Infinity;
  const cache = isBrief && faulted < Infinity ? before.cache : Math.max(before.cache, after.cache);
  return Math.max(after.held, Math.min(after.mark - cache, before.held + faulted));
}
