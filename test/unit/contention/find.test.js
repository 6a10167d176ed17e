import { split } from "shlex";
import { describe, expect, test } from "vitest";
import { checkNeighbours } from "../../../src/control/doctor/neighbour-check.js";
import { parseAssignments } from "../../../src/control/settings/assignments.js";
import { contentionAfter, CPU_HOG } from "../../support/waits.js";

const MIB = 1024 ** 2;

function slowdownsIn(sample, options) {
  const { slowdowns } = contentionAfter([sample, sample], options);
  // Whatever a test's cures are, `set` must take them.
  for (const { command } of slowdowns.flatMap(({ cures }) => cures))
    if (command.startsWith("swarmopt set ")) parseAssignments(split(command).slice(3));
  return slowdowns;
}

const warnings = (...args) => slowdownsIn(...args).filter(({ minor }) => !minor);
const verdicts = (...args) =>
  warnings(...args).map(({ service, resource, cause, by }) =>
    [service, resource, cause, ...by.map((user) => user.service)].join(" "),
  );
const commandsOf = ({ cures }) => cures.map(({ command }) => command);
const labelled = (key, value) => ({ labels: { [`swarmopt.${key}`]: value } });

describe("CPU", () => {
  test("names who is slowed, by whom, where and by how much, and the cures", () => {
    const [slowdown, ...others] = warnings(CPU_HOG);
    expect(others).toEqual([]);
    expect(slowdown.message).toBe(
      "web on n1 is slowed by batch: it waits for CPU 30% of the time, so its work takes 2.5 times as long. batch uses 0.7 cores, 70% of the CPU in use.",
    );
    expect(commandsOf(slowdown)).toEqual([
      "swarmopt set web limits=auto",
      "swarmopt set batch cpu-weight=10",
      "swarmopt move batch --from n1 --to n2",
    ]);
  });

  test("the victim moves if the aggressor may not, and nothing does during a pause", () => {
    const moves = (options) => commandsOf(warnings(CPU_HOG, options)[0]).filter((text) => text.includes(" move "));
    expect(moves({ specs: { batch: labelled("move", "never") } })).toEqual(["swarmopt move web --from n1 --to n2"]);
    expect(moves({ paused: "Paused." })).toEqual([]);
  });

  test("a victim that is protected already is not told to ask for that", () => {
    const [slowdown] = warnings(CPU_HOG, { specs: { web: labelled("limits", "auto") } });
    expect(commandsOf(slowdown)).toEqual(["swarmopt move batch --from n1 --to n2", "swarmopt set batch cpu-weight=10"]);
  });

  test("one sample is not enough, and a slowdown that has passed is not told", () => {
    const calm = { tasks: { web: { cpu: 0.2 } }, busy: { cpu: 0.2 } };
    expect(contentionAfter([CPU_HOG]).slowdowns).toEqual([]);
    expect(contentionAfter([CPU_HOG, CPU_HOG, calm, calm, calm]).slowdowns).toEqual([]);
  });

  test("a task that queues its own threads blames nobody", () => {
    const tasks = { pool: { cpu: 0.9, waits: { cpu: 7 } }, web: { cpu: 0.1 } };
    expect(slowdownsIn({ tasks })).toMatchObject([{ service: "pool", cause: "own-load", by: [], minor: true }]);
    const bursts = { web: { cpu: 0.1, waits: { cpu: 0.3 } }, other: { cpu: 0.3 } };
    expect(slowdownsIn({ tasks: bursts, busy: { cpu: 0.4 } })).toEqual([]);
  });

  test("load that is no task's is not put on a task, unless a task is too new to tell", () => {
    const tasks = { web: CPU_HOG.tasks.web, small: { cpu: 0.1 } };
    expect(verdicts({ tasks })).toEqual(["web cpu outside"]);
    expect(verdicts({ tasks, busy: { cpu: 1, hasNewTasks: true } })).toEqual([]);
  });

  test("among equals nobody is blamed, but one that has left its habit is", () => {
    const tasks = { web: { cpu: 0.33, waits: { cpu: 0.4 } }, api: { cpu: 0.33 }, search: { cpu: 0.34 } };
    expect(verdicts({ tasks })).toEqual(["web cpu crowd"]);
    const earlier = { tasks: { web: { cpu: 0.33 }, api: { cpu: 0.33 }, search: { cpu: 0.01 } } };
    expect(verdicts({ tasks }, { earlier })).toEqual(["web cpu neighbour search"]);
  });

  test("a service that stays within its reservation is spared beside one that does not", () => {
    const tasks = { web: { cpu: 0.1, waits: { cpu: 0.3 } }, api: { cpu: 0.5 }, batch: { cpu: 0.4 } };
    expect(verdicts({ tasks })).toEqual(["web cpu neighbour api batch"]);
    const specs = { api: { reservations: { cpu: 0.5, memory: 0 } } };
    expect(verdicts({ tasks }, { specs })).toEqual(["web cpu neighbour batch"]);
  });

  test("batch work that has always run does not blame the server that it slows", () => {
    const tasks = { web: { cpu: 0.4, waits: { cpu: 0.4 } }, batch: { cpu: 0.6, waits: { cpu: 0.4, neverIdle: true } } };
    const earlier = { tasks: { web: { cpu: 0.01 }, batch: { cpu: 0.99 } } };
    const blamed = slowdownsIn({ tasks }, { earlier }).flatMap(({ by }) => by.map(({ service }) => service));
    expect(blamed).toEqual(["batch"]);
  });

  test("a hog on other CPUs is not blamed", () => {
    const on = (list, task) => ({ ...task, cpus: { list, busy: 1 } });
    const tasks = { web: on("0", CPU_HOG.tasks.web), near: on("0", { cpu: 0.8 }), far: on("1-3", { cpu: 3 }) };
    expect(verdicts({ tasks, host: { cpu: 4, memory: 2 ** 32 } })).toEqual(["web cpu neighbour near"]);
  });
});

const sda = (more) => ({ name: "sda", busy: 1, queue: 8, latency: 12, bytes: 91 * MIB, ...more });
const onDisk = (bytes, operations, disk, name = "sda") => ({
  diskWrite: bytes,
  waits: { disk },
  disks: [{ name, bytes, operations }],
});
const DISK_HOG = {
  busy: { cpu: 0.1, disks: [sda()] },
  tasks: { db: onDisk(MIB, 50, 0.6), backup: onDisk(90 * MIB, 90, 1), cruncher: { cpu: 0.09 } },
};

describe("disk", () => {
  test("names the writer, and not who uses most CPU", () => {
    const [slowdown, ...others] = warnings(DISK_HOG);
    expect(others).toEqual([]);
    expect(slowdown.message).toMatch(/^db on n1 is slowed by backup: .* disk sda 60% .* 12 ms\. backup .* 90 MiB\/s/);
    expect(commandsOf(slowdown)).toContain("swarmopt set backup io.write-bps=30MB/s");
  });

  test("a writer that flushes in bursts is named, though the disk is often idle", () => {
    expect(verdicts({ ...DISK_HOG, busy: { cpu: 0.1, disks: [sda({ busy: 0.4 })] } })).toEqual([
      "db disk neighbour backup",
    ]);
  });

  test("a move comes first for writes that cgroup v1 cannot limit", () => {
    const tasks = { ...DISK_HOG.tasks, backup: { ...onDisk(90 * MIB, undefined, 1), diskWrite: 0 } };
    const [slowdown] = warnings({ ...DISK_HOG, tasks, source: "cgroup-v1" });
    expect(commandsOf(slowdown)[0]).toBe("swarmopt move backup --from n1 --to n2");
  });

  test("nobody is blamed for a disk that answers at once, or for using another", () => {
    expect(verdicts({ ...DISK_HOG, busy: { cpu: 0.1, disks: [sda({ latency: 0.1 })] } })).toEqual([]);
    const disks = [sda({ queue: 0.8, busy: 0.8, bytes: 3 * MIB }), sda({ name: "sdb" })];
    const tasks = { db: onDisk(MIB, 50, 0.6), backup: onDisk(90 * MIB, 90, 1, "sdb") };
    expect(verdicts({ busy: { cpu: 0.1, disks }, tasks })).toEqual([]);
  });
});

describe("memory", () => {
  const db = { memory: 200 * MIB, waits: { memory: 0.3 } };

  test("names who holds it, though that one is idle", () => {
    expect(verdicts({ tasks: { db, leak: { memory: 3600 * MIB } } })).toEqual(["db memory neighbour leak"]);
  });

  test("a short wait counts for a task that computes little, and not for a busy one", () => {
    const tasks = (cpu) => ({ db: { ...db, cpu, waits: { memory: 0.03 } }, leak: { memory: 3600 * MIB } });
    expect(verdicts({ tasks: tasks(0.04) })).toEqual(["db memory neighbour leak"]);
    expect(verdicts({ tasks: tasks(0.5) })).toEqual([]);
  });

  test("where waiting is not timed, reading much back counts, and a trickle does not", () => {
    const tasks = (readBack) => ({ db: { ...db, waits: { readBack } }, leak: { memory: 3600 * MIB } });
    expect(slowdownsIn({ tasks: tasks(8 * MIB) })[0].message).toContain(
      "by leak: it must read back 8.0 MiB/s of evicted",
    );
    expect(verdicts({ tasks: tasks(MIB) })).toEqual([]);
  });

  test("blames nobody while the node has room", () => {
    expect(slowdownsIn({ tasks: { db, leak: { memory: 1000 * MIB } } })).toEqual([]);
  });
});

describe("a service's own limit", () => {
  const met = (kind, value) => ({ limitsMet: [{ kind, value }] });

  test.each([
    ["CPU limit of 0.2 cores", { ...CPU_HOG.tasks.web, throttled: 0.9, ...met("cpu", 0.2) }, "--limit-cpu 0.4 web"],
    ["memory limit of 256 MiB", { waits: { memory: 0.4 }, ...met("memory", 256 * MIB) }, "--limit-memory 512M web"],
    ["limit on writing, 1.0 MiB/s", met("write-bps", MIB), "io.write-bps=none", labelled("io.write-bps", "1MB/s")],
    ["CPU weight of 5", CPU_HOG.tasks.web, "cpu-weight=none", labelled("cpu-weight", "5")],
  ])("its %s is told, and the hog beside it is not blamed", (words, web, cure, spec) => {
    const tasks = { web, batch: { cpu: 0.8, memory: 3600 * MIB } };
    const [slowdown, ...others] = slowdownsIn({ tasks }, { specs: { web: { ...spec, publishesPorts: true } } });
    expect(others).toEqual([]);
    expect(slowdown).toMatchObject({ cause: "own-limit", by: [], minor: false });
    expect(slowdown.message).toContain(`held back by its own ${words}`);
    expect(commandsOf(slowdown)[0]).toContain(cure);
  });

  test("a cpuset is the cause only while other CPUs are free", () => {
    const tasks = { web: { cpu: 1, waits: { cpu: 2 }, cpus: { list: "0", busy: 1 } } };
    const specs = { web: labelled("cpuset", "0") };
    const [slowdown] = slowdownsIn({ tasks, busy: { cpu: 0.25 }, host: { cpu: 4, memory: 2 ** 32 } }, { specs });
    expect(commandsOf(slowdown)).toEqual(["swarmopt set web cpuset=none"]);
    expect(slowdownsIn({ tasks, host: { cpu: 4, memory: 2 ** 32 } }, { specs })[0].cause).toBe("own-load");
  });

  test("a rate that swarmopt set for another's sake is not the service's own", () => {
    const holds = [{ taskId: "backup", service: "backup", victim: "db", age: 1, writeBps: MIB }];
    const limits = { manager: "n1", revision: 0, statuses: [], loop: { holds } };
    expect(slowdownsIn({ tasks: { backup: met("write-bps", MIB), db: {} }, limits })).toMatchObject([
      { cause: "held-back", protects: ["db"], minor: true },
    ]);
  });
});

test("beside a hog that is already held back, it says so and offers no weight", () => {
  const holds = [{ taskId: "batch", service: "batch", victim: "web", age: 1, idle: true }];
  const [slowdown] = slowdownsIn({ ...CPU_HOG, limits: { manager: "n1", revision: 0, statuses: [], loop: { holds } } });
  expect(slowdown.message).toMatch(/^web on n1 is slowed by batch.*already holds batch back/);
  expect(slowdown.cures.map(({ command }) => command).join()).not.toContain("swarmopt set");
});

test("a hog that has gone is no longer blamed beside the one that followed it", () => {
  const { batch, ...others } = CPU_HOG.tasks;
  const later = { tasks: { ...others, second: batch } };
  const [{ by }] = contentionAfter([CPU_HOG, CPU_HOG, later, later]).slowdowns;
  expect(by.map(({ service }) => service)).toEqual(["second"]);
});

describe("doctor", () => {
  test("warns with the best cure first", () => {
    expect(checkNeighbours(contentionAfter([CPU_HOG, CPU_HOG]))[0]).toMatchObject({
      check: "neighbours",
      status: "warn",
      fix: expect.stringMatching(/^swarmopt set web limits=auto \(/),
      otherFixes: [expect.stringContaining("cpu-weight"), expect.stringContaining("move")],
    });
  });

  test("an older agent's node is called unmeasured, and its throttled tasks are still told", () => {
    const old = { tasks: { web: { cpu: 0.5, throttled: 0.8 } }, busy: false, measuresWaits: undefined };
    expect(checkNeighbours(contentionAfter([old, old])).map(({ message }) => message)).toEqual([
      expect.stringMatching(/^web on n1 is held back by its own CPU limit: /),
      expect.stringContaining("Waiting is not measured on n1, n2."),
    ]);
  });
});
