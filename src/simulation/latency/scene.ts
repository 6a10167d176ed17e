import type { Random } from "../../base/random.js";

/** What the simulator plays. Times are milliseconds. */

export type Machine = {
  cpus: number;
  /** How long a group may run before the scheduler chooses again. */
  slice: number;
  /** A slice ends only at a timer tick, unless this is 0. */
  tick: number;
  /** From one service's sending a call or an answer to the other's waking. */
  hop: number;
  /** What a thread computes more when it wakes on a CPU that was asleep. */
  wakeCost: number;
  /** The chance that a waking thread overlooks the CPUs that are asleep, and queues on its last one. */
  overlooks: number;
  /** One operation at a time, each taking `latency` and its bytes' time, scattered by `spread` as a call's `cpu` is. */
  disk: { bytesPerSecond: number; latency: number; spread: number };
};

/** One service's part in a request: it computes, uses the disk, calls others, and computes on each answer. */
export type Call = {
  service: string;
  cpu: number;
  /** The standard deviation of the logarithm of `cpu`. */
  spread?: number;
  diskBytes?: number;
  /** Time that no resource here shortens, such as a call to the outside. */
  delay?: number;
  cpuPerAnswer?: number;
  calls?: Call[];
  /** Whether `calls` are made at once. */
  parallel?: boolean;
};

/** A level that repeats: each step holds for its `length`. */
export type Schedule = { length: number; level: number }[];

export type SceneService = {
  name: string;
  /** The machine of each of its tasks, which take calls in turn. */
  nodes: number[];
  /** Of each task. */
  threads: number;
  /** Whether it has `limits=auto`. */
  isProtected: boolean;
};

/** What the daemon can see of an application's graph. */
export type Visibility = "traces" | "imported" | "flows" | "stack";

export type SceneApplication = {
  name: string;
  /** The response time within which a request counts as good. */
  goal: number;
  /** Whether the goal is given as `swarmopt.slo`. */
  statesGoal: boolean;
  seenBy: Visibility;
  services: SceneService[];
  /** Requests arrive by chance, or at the recorded times `sentAt`. */
  routes: { call: Call; perSecond: number; sentAt?: number[] }[];
  /** Multiplies every route's rate. */
  load?: Schedule;
  /** Clients that ask again as soon as they are answered. While they do, the application's requests are not judged. */
  flood?: { call: Call; clients: number; activity: Schedule };
};

/** Each thread computes for `cpu`, moves `diskBytes`, and starts again, while the level of `activity` is above 0. */
export type BatchJob = SceneService & { cpu: number; diskBytes: number; activity?: Schedule };

export type Scene = { machines: Machine[]; applications: SceneApplication[]; batch: BatchJob[] };

/** A log-normal draw with the mean `value`. */
export function scattered(value: number, spread: number, random: Random): number {
  return spread > 0 ? value * Math.exp(spread * (random.normal() - spread / 2)) : value;
}

/** The level at `time`, and for how long it still holds. */
export function stepAt(schedule: Schedule | undefined, time: number): { level: number; left: number } {
  if (!schedule) return { level: 1, left: Infinity };
  let into = time % schedule.reduce((total, { length }) => total + length, 0);
  for (const { length, level } of schedule) {
    if (into < length) return { level, left: Math.max(1e-3, length - into) };
    into -= length;
  }
  return { level: schedule[0]!.level, left: schedule[0]!.length };
}

export function servicesIn({ applications, batch }: Scene): SceneService[] {
  return [...applications.flatMap(({ services }) => services), ...batch];
}
