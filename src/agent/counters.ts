import type { TaskSample } from "../protocol/report.js";

/** One reading of a container. All but `memory` only ever grow. */
export type Counters = {
  /** In milliseconds, on any one clock. */
  at: number;
  cpuSeconds: number;
  periods: number;
  throttledPeriods: number;
  /** The working set, in bytes. */
  memory: number;
  diskRead: number;
  diskWrite: number;
  networkIn: number;
  networkOut: number;
};

export type Usage = Omit<TaskSample, "taskId" | "service" | "slot">;

const GROWING = [
  "cpuSeconds",
  "periods",
  "throttledPeriods",
  "diskRead",
  "diskWrite",
  "networkIn",
  "networkOut",
] as const;

/** Milliseconds since the epoch, on a clock that never steps, so that a backlog keeps its true age. */
export function steadyNow(): number {
  return performance.timeOrigin + performance.now();
}

/** Four decimals are finer than the measurement, and keep a report short. */
export function rounded(value: number): number {
  return Math.round(value * 1e4) / 1e4;
}

/** The rates between two readings, or undefined if a counter was reset between them. */
export function usageBetween(before: Counters, after: Counters): Usage | undefined {
  const seconds = (after.at - before.at) / 1000;
  if (!(seconds > 0) || GROWING.some((counter) => after[counter] < before[counter])) return undefined;
  const rate = (counter: (typeof GROWING)[number]): number => (after[counter] - before[counter]) / seconds;
  return {
    cpu: rounded(rate("cpuSeconds")),
    memory: after.memory,
    throttled: rate("periods") > 0 ? rounded(Math.min(1, rate("throttledPeriods") / rate("periods"))) : 0,
    diskRead: Math.round(rate("diskRead")),
    diskWrite: Math.round(rate("diskWrite")),
    networkIn: Math.round(rate("networkIn")),
    networkOut: Math.round(rate("networkOut")),
  };
}
