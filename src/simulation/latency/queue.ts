/** Milliseconds between two decisions. An overloaded queue grows for this long, and its clients then give up. */
export const INTERVAL = 30_000;

/** A call's stay at one resource, in milliseconds. */
export type Stay = { service: number; wait: number; chanceOfWait: number };

/**
 * An M/G/c queue, by Sakasegawa's formula, which is exact for one server and takes any fraction of servers. A call
 * needs `work` ms of one server, and less than one server is one slow server. `variability` is the squared coefficient
 * of variation of `work`.
 */
export function stay(work: number, callsPerSecond: number, servers: number, variability: number): Stay {
  if (work === 0) return { service: 0, wait: 0, chanceOfWait: 0 };
  const gap = work / servers;
  const utilisation = (callsPerSecond * gap) / 1000;
  const busy = Math.min(1, utilisation);
  const chanceOfWait = servers <= 1 ? busy : busy ** (Math.sqrt(2 * (servers + 1)) - 1);
  const residual = (chanceOfWait * gap * (1 + variability)) / 2;
  // Solves wait = residual / (1 - utilisation + 2·wait / INTERVAL). That is the steady state while there is room, and
  // in overload the mean of a backlog that grows all interval, with no break between the two.
  const idle = 1 - utilisation;
  const wait = (INTERVAL / 4) * (Math.sqrt(idle * idle + (8 * residual) / INTERVAL) - idle);
  return { service: work / Math.min(1, servers), wait, chanceOfWait };
}

/** The variance of `visits` stays of one request. A wait is zero or exponential, and much the same at each visit. */
export function varianceOf({ service, wait, chanceOfWait }: Stay, visits: number, variability: number): number {
  const waitVariance = chanceOfWait > 0 ? wait * wait * (2 / chanceOfWait - 1) : 0;
  return visits * (variability * service * service + (1 + (visits - 1) * chanceOfWait) * waitVariance);
}
