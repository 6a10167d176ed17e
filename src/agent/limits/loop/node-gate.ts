import { readKernelFile } from "../../kernel-files.js";

/** A task seldom waits for a CPU, or for a disk, that is in use for less of the time than this. */
const BUSY = { cpu: 0.65, disk: 0.5 };

const CPU_LINE = /^cpu(\d+) (\d+) (\d+) (\d+) (\d+) (\d+) (\d+) (\d+)/gm;
const DISK_LINE = /^ *\d+ +\d+ (\S+)(?: \d+){9} ([1-9]\d*)/gm;

/** Whether any CPU or disk of the node has been busy since the last look. It reads two files, however many tasks run. */
export class NodeGate {
  private readonly cpus = new Map<string, { busy: number; idle: number }>();
  private readonly disks = new Map<string, number>();
  private at = 0;

  constructor(private readonly proc: string) {}

  /** What cannot be read counts as busy. `now` is in milliseconds. */
  look(now: number): { cpu: boolean; disk: boolean } {
    const [stat, diskstats] = [readKernelFile(`${this.proc}/stat`), readKernelFile(`${this.proc}/diskstats`)];
    const found = { cpu: stat === undefined, disk: diskstats === undefined };
    for (let line; (line = CPU_LINE.exec(stat ?? ""));) {
      const busy = Number(line[2]) + Number(line[3]) + Number(line[4]) + Number(line[7]) + Number(line[8]);
      const idle = Number(line[5]) + Number(line[6]);
      const before = this.cpus.get(line[1]!) ?? { busy, idle };
      found.cpu ||= (busy - before.busy) * (1 - BUSY.cpu) > (idle - before.idle) * BUSY.cpu;
      this.cpus.set(line[1]!, { busy, idle });
    }
    for (let line; (line = DISK_LINE.exec(diskstats ?? ""));) {
      const inUse = Number(line[2]);
      found.disk ||= inUse - (this.disks.get(line[1]!) ?? inUse) > BUSY.disk * (now - this.at);
      this.disks.set(line[1]!, inUse);
    }
    this.at = now;
    return found;
  }
}
