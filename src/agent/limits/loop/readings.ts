import type { Hold, Reading } from "../../../allocation/loop/types.js";
import { type Meter, NO_TRANSFERS } from "./meter.js";

/** What the loop knows of a task before it reads it. `hold` is what the rule gave it at the last tick. */
export type Subject = Pick<Reading, "id" | "service" | "target" | "reserved" | "exempt"> & {
  meter: Meter;
  hold?: Hold;
};

/** In cores. The rule takes no task or service that uses less for an aggressor, so its threads need not be read. */
const WORTH_READING = { task: 0.01, service: 0.1 };

/** Times are in seconds. A task that did not run costs one read, and disks are read only if `withDisks`. */
export function readTasks(subjects: Iterable<Subject>, now: number, seconds: number, withDisks: boolean): Reading[] {
  const read: { subject: Subject; running: number }[] = [];
  const services = new Map<string, number>();
  for (const subject of subjects) {
    const running = subject.meter.running(now);
    if (running === undefined) continue;
    read.push({ subject, running });
    if (running > 0) services.set(subject.service, (services.get(subject.service) ?? 0) + running);
  }
  return read.map(({ subject: { id, service, target, reserved, exempt, meter, hold }, running }) => {
    const isActive = running > 0 || hold !== undefined;
    const isHeavy = running > WORTH_READING.task && services.get(service)! > WORTH_READING.service;
    const mayWait = isActive && (target !== undefined || hold !== undefined || isHeavy);
    const { readBps, writeBps, readIops, writeIops } = withDisks && isActive ? meter.diskRates(now) : NO_TRANSFERS;
    return {
      id,
      service,
      target,
      reserved,
      exempt,
      running,
      cpuWaiting: mayWait ? meter.cpuWaiting(now, seconds, running, hold?.idle === true) : 0,
      diskWaiting: withDisks && target !== undefined && meter.disks.length > 0 ? meter.diskWaiting(now) : undefined,
      readBps,
      writeBps,
      readIops,
      writeIops,
      disks: meter.disks,
    };
  });
}
