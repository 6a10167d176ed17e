/** What the fast loop reads and what it sets. The agent and the simulator both run the rule in rule.ts. */

/** Seconds from one correction to the next. */
export const TICK = 0.25;

/** The share of its active time that a protected service may spend waiting, unless AlphaR gives it another. */
export const EVEN_TARGET = 0.1;

export const DISK_RATES = ["readBps", "writeBps", "readIops", "writeIops"] as const;
export type DiskRates = Record<(typeof DISK_RATES)[number], number>;

/** One task since the last tick. Times are in seconds a second, summed over its threads. */
export type Reading = DiskRates & {
  id: string;
  service: string;
  /** The most that waiting / (waiting + running) may be. Only a protected task has one. */
  target?: number;
  /** The cores that its spec reserves. */
  reserved?: number;
  /** It is never held back. */
  exempt?: boolean;
  /** In cores. */
  running: number;
  /** Runnable and not running, for any reason but its own CPU limit. */
  cpuWaiting: number;
  /** Absent at a tick at which it was not measured. */
  diskWaiting?: number;
  /** The disks that it has used. Without this, it shares a disk with every task. */
  disks?: readonly string[];
};

/** What one task is set to. Whatever is absent is left as the task started. */
export type Hold = Partial<DiskRates> & {
  /** It runs only on a CPU that no other task wants. */
  idle?: true;
  /** Above the usual 100, for a protected task. */
  cpuWeight?: number;
  /** It runs on only this many of the node's CPUs, the last ones. */
  cpus?: number;
  /** The protected service for whose sake this is. */
  victim: string;
};

/** The node's size in cores, and the time since the last tick. */
export type Tick = { cpus: number; seconds: number };

export type Correction = {
  /** By task id. */
  holds: Map<string, Hold>;
  /** Whether a protected task waits more than its target allows. */
  isMissing: boolean;
};
