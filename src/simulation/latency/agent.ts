import { correct, newLoopState } from "../../allocation/loop/rule.js";
import { type Reading, TICK } from "../../allocation/loop/types.js";
import type { Targets } from "../../allocation/types.js";
import { SECOND } from "../../base/units.js";
import { type Counters, difference, type Host, type Task } from "./task.js";

function readingOf({ id, service: { name: service } }: Task, used: Counters, targets: Targets): Reading {
  const elapsed = TICK * SECOND;
  return {
    id,
    service,
    target: targets.get(service),
    running: used.running / elapsed,
    cpuWaiting: used.cpuWaiting / elapsed,
    diskWaiting: used.diskWaiting / elapsed,
    readBps: 0,
    readIops: 0,
    writeBps: used.bytes / TICK,
    writeIops: used.operations / TICK,
  };
}

/** Runs the agent's own rule on a simulated node, whenever there are targets. */
export function startAgent({ clock, machine, tasks }: Host, targetsNow: () => Targets | undefined): void {
  const state = newLoopState();
  let before = tasks.map(({ counters }) => counters);
  const tick = (): void => {
    const after = tasks.map(({ counters }) => counters);
    const targets = targetsNow();
    if (targets) {
      const readings = tasks.map((task, at) => readingOf(task, difference(after[at]!, before[at]!), targets));
      const { holds } = correct(state, readings, { cpus: machine.cpus, seconds: TICK });
      for (const task of tasks) task.set(holds.get(task.id) ?? {});
    }
    before = after;
    clock.after(TICK * SECOND, tick);
  };
  clock.after(TICK * SECOND, tick);
}
