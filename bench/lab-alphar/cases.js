// Each case is played on real containers and in the simulator. The simulator is fitted on those marked `fit` alone.
const MIB = 1024 ** 2;
const shop = (more, last) => ({
  service: "web",
  cpu: 1,
  calls: [
    { service: "a", cpu: 3 },
    { service: "b", cpu: 2, ...last },
  ],
  ...more,
});
const SERIAL = { call: shop(), perSecond: 80 };
const PARALLEL = { call: shop({ parallel: true }), perSecond: 80 };
const LONG = { call: { service: "web", cpu: 2, calls: [{ service: "a", cpu: 8 }] }, perSecond: 45 };
const WRITING = { call: shop({}, { diskBytes: 16 * 1024 }), perSecond: 80 };

export const SERVICES = ["web", "a", "b"];
/** `tasks` containers of `threads` processes. */
export const BATCH = {
  hogs: { tasks: 4, threads: 1, cpu: 50, diskBytes: 0 },
  wide: { tasks: 1, threads: 4, cpu: 50, diskBytes: 0 },
  writer: { tasks: 1, threads: 4, diskBytes: MIB },
};
const favoured = Object.fromEntries(SERVICES.map((name) => [name, { cpuWeight: 1000 }]));

export const CASES = [
  { title: "Calls in turn, alone", ...SERIAL, fit: true },
  { title: "Calls in turn, four hogs", ...SERIAL, beside: "hogs", fit: true },
  { title: "Calls in turn, idle class", ...SERIAL, beside: "hogs", fixed: { hogs: { idle: true } }, fit: true },
  { title: "Writing, alone", ...WRITING, fit: true },
  { title: "Writing, a disk hog", ...WRITING, beside: "writer", fit: true },
  { title: "Parallel calls, alone", ...PARALLEL },
  { title: "Parallel calls, four hogs", ...PARALLEL, beside: "hogs" },
  { title: "Parallel calls, weight 1,000", ...PARALLEL, beside: "hogs", fixed: favoured },
  { title: "Calls in turn, hogs on one CPU", ...SERIAL, beside: "hogs", fixed: { hogs: { cpus: 1 } } },
  { title: "Long calls, alone", ...LONG },
  { title: "Long calls, one hog of four threads", ...LONG, beside: "wide" },
  { title: "Long calls, idle class", ...LONG, beside: "hogs", fixed: { hogs: { idle: true } } },
  { title: "Writing, disk hog at 40 MiB/s", ...WRITING, beside: "writer", fixed: { writer: { writeBps: 40 * MIB } } },
];
