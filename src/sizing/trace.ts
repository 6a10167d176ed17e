import { groupBy } from "../base/collections.js";
import { SECOND } from "../base/units.js";
import type { Advice } from "./advice.js";
import { advise, growthSpanOf } from "./advise.js";
import { MIB } from "./headroom.js";
import { ServiceUse } from "./use.js";

/** One value a step, in cores and MiB. `memory` is absent if the trace has none for it. */
export type TracedReplica = { service: string; cpu: Float32Array; memory?: Float32Array };

/** In milliseconds: the time between samples, and how much of the end to go by. */
export type TraceWindow = { step: number; since: number; minHistory: number };

/** Advice for each service of a load trace, which knows no nodes, starts, kills or cache. */
export function sizeTrace(replicas: readonly TracedReplica[], { step, since, minHistory }: TraceWindow): Advice[] {
  return Array.from(
    groupBy(replicas, ({ service }) => service),
    ([name, members]) => {
      const { length } = members[0]!.cpu;
      const steps = Math.min(length, Math.max(1, Math.floor(since / step)));
      const use = new ServiceUse({ end: length * step, step, steps });
      for (const { cpu, memory } of members) {
        if (!memory) continue;
        const replica = use.addReplica();
        for (let index = length - steps; index < length; index++)
          replica.addMean((index + 1) * step, step / SECOND, cpu[index]!, memory[index]! * MIB, 0);
      }
      const summary = use.measured > 0 ? use.summary(growthSpanOf(minHistory)) : undefined;
      return advise({ name, current: {}, use: summary, kills: [] }, minHistory);
    },
  );
}
