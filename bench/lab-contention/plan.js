// What is compared, and on what.
export const MIB = 1024 ** 2;

/** The emulator holds the disk to these rates, as a cloud does a volume. */
export const DISK = { bytes: 40 * MIB, operations: 2000 };

/** Each has a web service on its port, and workers on the ports after it. */
export const APPLICATIONS = { shop: 8000, search: 8100 };
export const WORKERS = 3;
/** `work` is milliseconds of CPU in a worker. */
export const REQUESTS = { perSecond: 20, work: 8 };
export const FLOOD = { clients: 6, work: 40 };
export const DATABASE = { port: 5432, perSecond: 30, connections: 4, rows: 1000 };

/** A client's goal is this many times its p95 on the quiet machine, taken before any setting is tried. */
export const GOAL_FACTOR = 2;

const servicesOf = (application) => [`${application}_web`, `${application}_worker`];
const [SHOP, SEARCH] = Object.keys(APPLICATIONS).map(servicesOf);
export const PROTECTED = [...SHOP, ...SEARCH, "db"];

const BOTH = Object.keys(APPLICATIONS);
const burst = [{ seconds: 1.5, hog: "batch" }, { seconds: 1 }];

/** In a phase, a `hog` runs or an application has a `flood`. The flooded one's own requests do not count. */
export const SCENES = [
  { title: "No contention", clients: [...BOTH, "db"], phases: [{ seconds: 3.5 }] },
  {
    title: "A disk hog beside Postgres",
    clients: ["db"],
    work: "MiB/s",
    phases: [
      { seconds: 2, hog: "backup", isLeadIn: true },
      { seconds: 3.5, hog: "backup" },
    ],
  },
  {
    title: "Floods in turn",
    clients: BOTH,
    work: "requests/s",
    phases: BOTH.map((flood) => ({ seconds: 3.5, flood })),
  },
  { title: "Hogs that come and go", clients: BOTH, work: "cores", phases: [...burst, ...burst] },
  {
    title: "A steady CPU hog",
    clients: BOTH,
    work: "cores",
    phases: [
      { seconds: 0.5, hog: "batch", isLeadIn: true },
      { seconds: 3, hog: "batch" },
    ],
  },
];

const each = (services, values) => Object.fromEntries(services.map((service) => [service, values]));
const backup = (share) => ({ backup: { writeBps: share * DISK.bytes } });
const weight = 10_000;
const favoured = each(PROTECTED, { weight });
const idle = { batch: { idle: true } };

/** Each pairs a setting for the CPUs with a disk rate. They act on different scenes, so hindsight may pair them anew. */
const FIXED = [
  { cpu: "weights", disk: 0.4, fixed: favoured },
  { cpu: "weights and cpu.idle", disk: 0.6, fixed: { ...favoured, ...idle } },
  {
    cpu: "a CPU for each application, and cpu.idle",
    disk: 0.8,
    fixed: { ...each(SHOP, { weight, cpus: "0" }), ...each(SEARCH, { weight, cpus: "1" }), ...idle },
  },
  { cpu: "weights, and hogs on one CPU", disk: 0.9, fixed: { ...favoured, batch: { cpus: "1" } } },
];

export const ARMS = [
  { title: "No limits" },
  ...FIXED.map(({ cpu, disk, fixed }) => ({
    title: `Fixed: ${cpu}; ${100 * disk}% of the disk`,
    parts: { cpu, disk: `${100 * disk}% of the disk` },
    fixed: { ...fixed, ...backup(disk) },
  })),
  { title: "Loop, even targets", targets: "even" },
  { title: "Loop, untrained network", targets: "untrained" },
  { title: "Loop, AlphaR", targets: "trained" },
];

/** QEMU's options for a drive that is held to `DISK`. */
export const DRIVE = `cache=unsafe,throttling.bps-total=${DISK.bytes},throttling.iops-total=${DISK.operations}`;
