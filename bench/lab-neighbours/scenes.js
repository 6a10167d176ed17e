// A seed draws a scene's loads and names. No name, label or reservation tells what part a service plays.
import { Random } from "../../dist/base/random.js";

const MIB = 1024 ** 2;
const NAMES = "alder birch cedar elm fir hazel larch maple oak pine rowan yew".split(" ");

const between = (random, least, most) => least + random.next() * (most - least);
const whole = (random, least, most) => least + random.below(most - least + 1);

/** It wants between `least` and `most` of a core, in requests of 2 to 20 ms. */
function server(random, least, most) {
  const [work, share] = [between(random, 2, 20), between(random, least, most)];
  return { kind: "serve", work, pause: (work * (1 - share)) / share };
}

const database = (random) => ({ kind: "commit", pause: between(random, 4, 20) });
const cache = (random, mebibytes) => ({ kind: "lookup", mebibytes, reads: whole(random, 40, 80), pause: 20 });
const directCopy = (random) => ({ kind: "copy", streams: whole(random, 1, 3), flags: "oflag=direct conv=notrunc" });

/** One sleeps, and the others wake now and then, or hold memory. */
function idlers(random) {
  const others = [
    { kind: "serve", work: 1, pause: 1000 },
    { kind: "hold", mebibytes: whole(random, 20, 100) },
  ];
  return [{ kind: "sleep" }, random.pick(others)];
}

const onCpu = (aggressor) => (random) => ({
  resource: "cpu",
  victim: server(random, 0.08, 0.25),
  aggressor: aggressor(random),
  others: [server(random, 0.08, 0.25), ...idlers(random)],
});

const onDisk = (aggressor) => (random) => ({
  resource: "disk",
  victim: database(random),
  aggressor: aggressor(random),
  others: [server(random, 0.1, 0.3), ...idlers(random)],
});

/** `others` begins with a busy bystander. `expected` is a limit of its own that the first of them must be told of. */
const KINDS = {
  "one thread": onCpu(() => ({ kind: "spin", threads: 1 })),
  "many threads": onCpu((random) => ({ kind: "spin", threads: whole(random, 3, 6) })),
  "short processes": onCpu(() => ({ kind: "forks" })),
  bursts: onCpu((random) => ({ kind: "bursts", on: between(random, 2000, 4000), off: between(random, 500, 1000) })),
  "flooded server": onCpu(() => ({ kind: "spin", threads: 2, publishes: true })),
  "direct writes": onDisk(directCopy),
  "buffered writes": onDisk((random) => ({ kind: "copy", streams: whole(random, 1, 2), flags: "conv=fsync" })),
  "memory leak": (random) => ({
    resource: "memory",
    victim: cache(random, 256),
    aggressor: { kind: "hold", mebibytes: whole(random, 600, 900) },
    others: [server(random, 0.1, 0.2), ...idlers(random)],
  }),

  "light servers": (random) => ({ others: [0, 1, 2].map(() => server(random, 0.05, 0.15)).concat(idlers(random)) }),
  "one busy server": (random) => ({
    others: [server(random, 0.35, 0.5), server(random, 0.02, 0.05), ...idlers(random)],
  }),
  "hog alone": (random) => ({ others: [{ kind: "spin", threads: whole(random, 1, 6) }, ...idlers(random)] }),
  "hog at its CPU limit": (random) => ({
    expected: "cpu",
    others: [
      { kind: "spin", threads: 2, limits: { NanoCPUs: whole(random, 10, 25) * 1e7 } },
      server(random, 0.1, 0.2),
      ...idlers(random),
    ],
  }),
  "writer alone": (random) => ({ others: [directCopy(random), server(random, 0.05, 0.15), ...idlers(random)] }),
  "database alone": (random) => ({ others: [database(random), server(random, 0.1, 0.3), ...idlers(random)] }),
  "cache at its memory limit": (random) => ({
    expected: "memory",
    others: [
      { ...cache(random, 128), limits: { MemoryBytes: 64 * MIB } },
      server(random, 0.05, 0.15),
      ...idlers(random),
    ],
  }),
};

export function sceneOf(kind, seed) {
  const random = new Random(seed);
  const { victim, aggressor, others, ...rest } = KINDS[kind](random);
  const names = random.shuffle([...NAMES]);
  const named = (workload) => workload && { name: `${names.pop()}${seed}`, ...workload };
  return { kind, seed, victim: named(victim), aggressor: named(aggressor), others: others.map(named), ...rest };
}

/** Two nodes play side by side. They share a disk, so only the first gets the scenes that use it. */
function lanesOf(kinds, count, firstSeed) {
  return kinds.map((own, lane) =>
    Array.from({ length: count }, (_, index) => sceneOf(own[index % own.length], firstSeed + 2 * index + lane)),
  );
}

const NOISY = [
  ["direct writes", "buffered writes", "memory leak"],
  ["bursts", "short processes", "flooded server", "one thread", "many threads"],
];
const CALM = [
  ["writer alone", "cache at its memory limit", "database alone"],
  ["one busy server", "hog at its CPU limit", "hog alone", "light servers"],
];

/** A short run has seeds of its own. */
export function plan(short) {
  return short
    ? { noisy: lanesOf(NOISY, 3, 101), calm: lanesOf(CALM, 1, 121) }
    : { noisy: lanesOf(NOISY, 10, 1), calm: lanesOf(CALM, 10, 21) };
}
