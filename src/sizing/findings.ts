import { percent, plural } from "../base/text.js";
import { DAY, formatBytes, formatDuration, HOUR } from "../base/units.js";
import type { Finding } from "./advice.js";
import type { Growth } from "./growth.js";
import type { UseSummary } from "./use.js";

const times = (count: number): string => (count === 1 ? "once" : `${count} times`);

export const formatCores = (cores: number): string => plural(Number(cores.toFixed(3)), "core");

export function tooLittleHistory(measured: number, needed: number): Finding {
  const code = "too-little-history";
  if (measured === 0)
    return {
      code,
      reason: "Its memory has not been measured.",
      remedy: `Run swarmopt daemon, and an agent on its nodes, for ${formatDuration(needed)}.`,
    };
  return {
    code,
    reason: `It has been measured for ${formatDuration(measured)}, and advice needs ${formatDuration(needed)}.`,
    remedy: "Wait, or if it has been through its busiest time already, lower --min-history.",
  };
}

export function leak({ perHour, span, runs }: Growth, kills: number, hasOutgrownTwo: boolean): Finding {
  const pace = span >= 2 * DAY ? `${formatBytes((perHour * DAY) / HOUR)} a day` : `${formatBytes(perHour)} an hour`;
  const facts = [
    `It leaks memory: it has grown by ${pace} for ${formatDuration(span)}${runs > 1 ? `, in each of ${runs} runs,` : ""} and has not levelled off.`,
    ...(kills > 0 ? [`It was OOM-killed ${times(kills)}.`] : []),
    "No limit is right for a leak. One only keeps it from taking the node down, and kills the task each time it gets there.",
  ];
  return {
    code: "leak",
    reason: facts.join(" "),
    remedy: hasOutgrownTwo
      ? "Fix the leak. It has outgrown two limits, so a third is not advised."
      : "Fix the leak. If this is a heap or a cache that is still filling, wait until it levels off, and size it again.",
  };
}

export function oomKilled(count: number, limit: number): Finding {
  return {
    code: "oom-killed",
    reason: `It was OOM-killed ${times(count)} at a limit of ${formatBytes(limit)}, so it needs more than was ever measured.`,
    remedy: "The new limit is a step, not a measurement. Let it run under that, and size it again.",
  };
}

export function nodeRanOut(count: number): Finding {
  return {
    code: "node-ran-out",
    reason: `It was OOM-killed ${times(count)} because its node ran out of memory. A higher limit would not have helped.`,
    remedy: "Give every service on that node a limit and a reservation.",
  };
}

export function throttled({ cpu }: UseSummary, limit: number): Finding {
  return {
    code: "throttled",
    reason: `Its CPU limit of ${formatCores(limit)} held it back ${percent(cpu.throttled)} of the time, so it wants more than it used, and how much is not known.`,
    remedy: `Unless that is intended, raise limits.cpus to ${Number((2 * limit).toFixed(3))} or remove it, and size it again.`,
  };
}

export function startPeak(peak: number, watched: boolean, { memory }: UseSummary): Finding {
  const held = watched
    ? `held ${formatBytes(peak)} as it started`
    : `may have held ${formatBytes(peak)} before the agent came, by the kernel's high-water mark`;
  return {
    code: "start-up-peak",
    reason: `It ${held}, against ${formatBytes(memory.p95)} as a rule. The limit covers that.`,
  };
}

export function startUnwatched(): Finding {
  return {
    code: "start-unwatched",
    reason: "No agent has watched it start, so it may need more then than is known.",
    remedy: "Size it again after its next deploy.",
  };
}

export function nearLimit(limit: number): Finding {
  return {
    code: "near-limit",
    reason: `It has filled its limit of ${formatBytes(limit)} without being killed.`,
    remedy: "If it sizes its heap by its limit, it will fill a higher one too: keep the one that it has.",
  };
}

export function pageCache(inUse: number, room: number): Finding {
  return {
    code: "page-cache",
    reason: `It also had ${formatBytes(inUse)} of file cache in use, which the kernel drops at need. The limit leaves ${formatBytes(room)} for that, so it may read more from disk.`,
    remedy: "If it must serve those files from memory, add their size to the limit.",
  };
}

export function meansOnly({ meansOnly: length }: UseSummary): Finding {
  return {
    code: "means-only",
    reason: `For ${formatDuration(length)} of its history only means are known, with file cache in them and without short peaks.`,
    remedy: "Run an agent of this release on its nodes, with their cgroups in sight.",
  };
}
