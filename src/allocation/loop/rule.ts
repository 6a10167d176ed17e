import { correctCpu, type CpuMemory, newCpuMemory } from "./cpu.js";
import { correctDisks, type DiskMemory } from "./disk.js";
import type { Correction, Reading, Tick } from "./types.js";

/** All that the rule remembers of one node. `now` is the sum of its ticks. */
export type LoopState = { now: number; cpu: CpuMemory; disk: DiskMemory };

export function newLoopState(): LoopState {
  return { now: 0, cpu: newCpuMemory(), disk: new Map() };
}

/**
 * One tick of the fast loop, given a reading of every task on the node. It advances `state` and touches nothing else:
 * no kernel, no clock and no chance.
 */
export function correct(state: LoopState, readings: readonly Reading[], tick: Tick): Correction {
  state.now += tick.seconds;
  const cpu = correctCpu(state.cpu, readings, tick, state.now);
  const disk = correctDisks(state.disk, readings, tick, state.now);
  for (const [id, hold] of disk.holds) cpu.holds.set(id, { ...cpu.holds.get(id), ...hold });
  if (state.disk.size > readings.length) {
    const present = new Set(readings.map(({ id }) => id));
    for (const tasks of [state.cpu.tasks, state.disk])
      for (const id of tasks.keys()) if (!present.has(id)) tasks.delete(id);
  }
  return { holds: cpu.holds, isMissing: cpu.isMissing || disk.isMissing };
}
