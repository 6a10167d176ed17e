import { closeSync, openSync, readSync } from "node:fs";
import { sum } from "../base/collections.js";

/** Reading and parsing the text files of /proc and /sys. They never block, so reads are synchronous, which is cheaper. */

const buffer = Buffer.allocUnsafe(1 << 16);

/** The kernel fills a page before it stops short, so a smaller read has met the end. Another would walk its tables again. */
const SURELY_ALL = 2048;

/** Undefined if it cannot be read: a container's files vanish whenever it stops. */
export function readKernelFile(path: string, mostBytes = Infinity): string | undefined {
  let descriptor: number | undefined;
  try {
    descriptor = openSync(path, "r");
    let text = "";
    for (let length = SURELY_ALL; length >= SURELY_ALL && text.length < mostBytes;) {
      length = readSync(descriptor, buffer, 0, buffer.length, null);
      text += buffer.toString("latin1", 0, length);
    }
    return text;
  } catch {
    return undefined;
  } finally {
    if (descriptor !== undefined) closeSync(descriptor);
  }
}

/** The number that a file starts with; undefined for "max" and "-1", which mean no limit. */
export function leadingNumber(text: string | undefined): number | undefined {
  const value = Number.parseInt(text ?? "", 10);
  return value >= 0 ? value : undefined;
}

const fieldPatterns = new Map<string, RegExp>();

/** The value on the line "NAME 123". Older kernels put a tab in some files. */
export function field(text: string | undefined, name: string): number | undefined {
  let pattern = fieldPatterns.get(name);
  if (!pattern) fieldPatterns.set(name, (pattern = new RegExp(`^${name}[ \\t]+(\\d+)`, "m")));
  const digits = pattern.exec(text ?? "")?.[1];
  return digits === undefined ? undefined : Number(digits);
}

/** How many CPUs a list such as "0-3,8" names. */
export function countCpus(list: string | undefined): number | undefined {
  const ranges = Array.from((list ?? "").matchAll(/(\d+)(?:-(\d+))?/g));
  return sum(ranges.map(([, first, last = first]) => Number(last) - Number(first) + 1)) || undefined;
}

const INTERFACE = /^ *([^\s:]+): *(\d+)(?: +\d+){7} +(\d+)/gm;

/** Bytes through every interface but loopback, from /proc/PID/net/dev. */
export function parseNetworkDevices(text: string): { networkIn: number; networkOut: number } {
  const traffic = { networkIn: 0, networkOut: 0 };
  for (let line; (line = INTERFACE.exec(text));) {
    if (line[1] === "lo") continue;
    traffic.networkIn += Number(line[2]);
    traffic.networkOut += Number(line[3]);
  }
  return traffic;
}

/** The whole machine's busy CPU time and memory in use. Waiting for a disk is idle, and stolen time is not ours. */
export function readMachineLoad(proc: string): { cpuSeconds: number; memory: number } | undefined {
  const ticks = /^cpu +(\d+) (\d+) (\d+) \d+ \d+ (\d+) (\d+)/.exec(readKernelFile(`${proc}/stat`) ?? "");
  const meminfo = readKernelFile(`${proc}/meminfo`);
  const [size, available] = [field(meminfo, "MemTotal:"), field(meminfo, "MemAvailable:")];
  if (!ticks || size === undefined || available === undefined) return undefined;
  const ticksPerSecond = 100;
  return { cpuSeconds: sum(ticks.slice(1).map(Number)) / ticksPerSecond, memory: Math.max(0, size - available) * 1024 };
}
