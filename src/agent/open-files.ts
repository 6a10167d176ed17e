import { closeSync, openSync, readSync, statfsSync } from "node:fs";
import { dirname } from "node:path";
import { field, readKernelFile } from "./kernel-files.js";

/** The types that statfs gives for cgroup v1 and v2. There a read fails once the group is gone; elsewhere it would not. */
const CGROUP_TYPES = [0x27_e0_eb, 0x63_67_72_70];

const buffer = Buffer.allocUnsafe(1 << 16);

/** Keeps cgroup files open from one sample to the next, since opening one costs twice as much as reading it. */
export class OpenFiles {
  private readonly files = new Map<string, { descriptor: number; isUsed: boolean }>();
  private most = 0;

  /** Until this is called, each file is opened for one read. Most of the process's descriptors are left for the rest. */
  keep(): void {
    this.most = (field(readKernelFile("/proc/self/limits"), "Max open files") ?? 0) / 4;
  }

  /** Undefined if it cannot be read. */
  readonly read = (path: string): string | undefined => {
    const file = this.files.get(path);
    if (!file) {
      const text = readKernelFile(path);
      if (text !== undefined && this.files.size < this.most) this.open(path);
      return text;
    }
    try {
      file.isUsed = true;
      return buffer.toString("latin1", 0, readSync(file.descriptor, buffer, 0, buffer.length, 0));
    } catch {
      // A container that is restarted gets a new group of the same name.
      this.drop(path);
      return readKernelFile(path);
    }
  };

  /** Closes those that were not read since the last call. */
  sweep(): void {
    for (const [path, file] of this.files) {
      if (!file.isUsed) this.drop(path);
      file.isUsed = false;
    }
  }

  close(): void {
    this.most = 0;
    for (const path of this.files.keys()) this.drop(path);
  }

  private open(path: string): void {
    try {
      if (CGROUP_TYPES.includes(statfsSync(dirname(path)).type))
        this.files.set(path, { descriptor: openSync(path, "r"), isUsed: true });
    } catch {
      // The group has just gone.
    }
  }

  private drop(path: string): void {
    closeSync(this.files.get(path)!.descriptor);
    this.files.delete(path);
  }
}
