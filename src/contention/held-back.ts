import { groupBy } from "../base/collections.js";
import { CPU_WEIGHT } from "../cluster/limits.js";
import type { Enforcement, HoldStatus } from "../protocol/limits.js";
import type { HeldBack } from "./slowdown.js";

const RESTRAINS = {
  cpu: ({ idle, cpuWeight = Infinity, cpuset }: HoldStatus): boolean =>
    idle === true || cpuWeight < CPU_WEIGHT.usual || cpuset !== undefined,
  disk: ({ readBps, writeBps, readIops, writeIops }: HoldStatus): boolean =>
    [readBps, writeBps, readIops, writeIops].some(Boolean),
};

/** The services that an agent makes wait on purpose, which must not pass for victims or for meeting their own limits. */
export function heldBackBy(enforcement: Enforcement | undefined): HeldBack[] {
  const holds = (enforcement?.loop?.holds ?? []).filter(({ service, victim }) => service !== victim);
  return (["cpu", "disk"] as const).flatMap((resource) =>
    Array.from(
      groupBy(holds.filter(RESTRAINS[resource]), ({ service }) => service),
      ([service, own]) => ({ service, resource, protects: [...new Set(own.map(({ victim }) => victim))] }),
    ),
  );
}
