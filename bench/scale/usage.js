import { readFileSync } from "node:fs";

const TICKS_PER_SECOND = 100;

/** CPU seconds of a process: its threads', and those of children that have ended. */
export function cpuSecondsOf(pid) {
  const fields = readFileSync(`/proc/${pid}/stat`, "utf8").split(") ").at(-1).split(" ");
  return fields.slice(11, 15).reduce((ticks, field) => ticks + Number(field), 0) / TICKS_PER_SECOND;
}

/** A process's resident set in MB: now, and at its highest. */
export function memoryOf(pid) {
  const status = readFileSync(`/proc/${pid}/status`, "utf8");
  const megabytes = (name) => Math.round((new RegExp(`^${name}:\\s*(\\d+)`, "m").exec(status)[1] * 1024) / 1e6);
  return { now: megabytes("VmRSS"), peak: megabytes("VmHWM") };
}
