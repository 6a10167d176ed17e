import { sum } from "../../base/collections.js";
import type { Random } from "../../base/random.js";
import { SECOND } from "../../base/units.js";
import type { BatchJob, Call, Machine, Scene, SceneApplication, SceneService, Schedule } from "./scene.js";

/** Scenes to train on: a few applications on one or two small nodes, beside one kind of trouble or none. */

const MIB = 1024 ** 2;
const TROUBLES = ["none", "hog", "hog", "bursts", "floods", "floods", "busy", "busy", "disk", "disk", "both"] as const;
const VISIBILITIES = ["traces", "traces", "traces", "traces", "imported", "flows", "flows", "stack"] as const;
/** More would only make training slow. */
const MOST_CALLS_A_SECOND = 150;

/** An episode has a calm interval, in which the loop learns habits, and then one for each decision. */
export const INTERVAL = 3 * SECOND;
export const DECISIONS = 7;

/** Evenly on a logarithmic scale. */
export function between(random: Random, least: number, most: number): number {
  return least * (most / least) ** random.next();
}

export function generateMachine(random: Random, cpus = random.pick([1, 2, 2, 2, 4])): Machine {
  return {
    cpus,
    // The kernel's base slice grows with the CPUs, and only the newest end it between ticks.
    slice: random.pick([0.7, 0.7, 1.4]) * (1 + Math.log2(Math.min(8, cpus))),
    tick: random.pick([0, 1, 4, 4]),
    hop: between(random, 0.02, 0.5),
    overlooks: random.next(),
    wakeCost: between(random, 0.02, 0.4),
    disk: {
      bytesPerSecond: between(random, 40, 800) * MIB,
      latency: between(random, 0.1, 2),
      spread: 1.4 * random.next(),
    },
  };
}

export const callsIn = (call: Call): Call[] => [call, ...(call.calls ?? []).flatMap(callsIn)];

/** A request's time on idle machines. */
export function unloadedTime(call: Call, machine: Machine): number {
  const { cpu, diskBytes = 0, delay = 0, cpuPerAnswer = 0, calls = [], parallel } = call;
  const disk = diskBytes > 0 ? machine.disk.latency + (SECOND * diskBytes) / machine.disk.bytesPerSecond : 0;
  const others = calls.map((each) => unloadedTime(each, machine) + cpuPerAnswer);
  return 2 * machine.hop + cpu + disk + delay + (parallel ? Math.max(0, ...others) : sum(others));
}

function generateCall(random: Random, names: readonly string[], usesDisk: boolean): Call {
  const size = between(random, 2, 10);
  const calls = names.map((service, index): Call => {
    const isLast = index === names.length - 1;
    return {
      service,
      cpu: size * between(random, 0.25, 2),
      spread: 0.6 * random.next(),
      diskBytes: usesDisk && (isLast || random.next() < 0.15) ? between(random, 8, 128) * 1024 : 0,
      delay: random.next() < 0.1 ? between(random, 2, 40) : 0,
      cpuPerAnswer: size * between(random, 0.02, 0.2),
      calls: [],
      parallel: random.next() < 0.5,
    };
  });
  calls.forEach((call, index) => index > 0 && calls[random.below(index)]!.calls!.push(call));
  return calls[0]!;
}

/** `cores` is what it should use, as far as its busiest service allows. */
function generateApplication(
  random: Random,
  name: string,
  machines: readonly Machine[],
  { cores, usesDisk }: { cores: number; usesDisk: boolean },
): SceneApplication {
  const services = Array.from({ length: random.pick([1, 1, 2, 2, 3, 4, 6]) }, (_, index): SceneService => {
    const nodes = Array.from({ length: random.pick([1, 1, 2]) }, () => random.below(machines.length));
    return { name: `${name}_${index}`, nodes, threads: random.pick([1, 1, 2, 4]), isProtected: true };
  });
  const names = services.map((service) => service.name);
  const call = generateCall(random, names, usesDisk);
  const works = callsIn(call).map(({ cpu }) => cpu / SECOND);
  const perSecond = Math.min(cores / sum(works), 0.5 / Math.max(...works), MOST_CALLS_A_SECOND / works.length);
  const statesGoal = random.next() < 0.7;
  return {
    name,
    goal: unloadedTime(call, machines[0]!) * between(random, 1.8, statesGoal && random.next() < 0.3 ? 30 : 6),
    statesGoal,
    seenBy: random.pick(VISIBILITIES),
    services,
    routes: [{ call, perSecond: Math.max(3, perSecond) }],
    load: Array.from({ length: 4 }, () => ({
      length: between(random, 1, 5) * SECOND,
      level: between(random, 0.7, 1.4),
    })),
  };
}

/** After the calm interval, on for turn `turn` of every `turns`, each `length` long. */
export function inTurns(length: number, turn: number, turns: number): Schedule {
  const count = Math.ceil((DECISIONS * INTERVAL) / length);
  const steps = Array.from({ length: count }, (_, at) => ({ length, level: Number(at % turns === turn) }));
  return [{ length: INTERVAL, level: 0 }, ...steps];
}

export function generateBatch(random: Random, trouble: (typeof TROUBLES)[number], { cpus }: Machine): BatchJob[] {
  const activity = inTurns(between(random, 0.7, 7) * SECOND, 0, trouble === "bursts" ? 2 : 1);
  const threads = Math.ceil(cpus * between(random, 0.7, 3));
  const shape = random.next() < 0.5 ? { nodes: [0], threads } : { nodes: Array<number>(threads).fill(0), threads: 1 };
  // A rule for a whole stack gives `limits=auto` to its batch jobs too.
  const hog = { name: "hog", ...shape, isProtected: random.next() < 0.2, cpu: 50, diskBytes: 0, activity };
  // To the fast loop, a hog that has always run is a habit and not a flood.
  const steady = random.next() < 0.5 ? hog : { ...hog, activity: undefined };
  const writes = { threads: random.pick([1, 2, 4, 8]), cpu: 0.3, diskBytes: between(random, 0.5, 4) * MIB };
  const backup = { name: "backup", nodes: [0], isProtected: false, ...writes, activity };
  return { none: [], floods: [], busy: [], hog: [steady], bursts: [hog], disk: [backup], both: [hog, backup] }[trouble];
}

/** A protected service of long requests and a lax goal, which leaves its node little to spare. `beside` is in cores. */
export function generateBusy(random: Random, { cpus }: Machine, beside: number): SceneApplication {
  const call = { service: "reports", cpu: between(random, 20, 150), spread: 0.5 };
  const cores = Math.max(0.3 * cpus, between(random, 0.75, 0.95) * cpus - beside);
  return {
    name: "reports",
    goal: call.cpu * between(random, 8, 60),
    statesGoal: random.next() < 0.7,
    seenBy: random.pick(VISIBILITIES),
    services: [
      { name: "reports", nodes: Array<number>(cpus).fill(0), threads: random.pick([2, 4]), isProtected: true },
    ],
    routes: [{ call, perSecond: (SECOND * cores) / call.cpu }],
  };
}

export function generateScene(random: Random, trouble = random.pick(TROUBLES)): Scene {
  const machines = Array.from({ length: random.pick([1, 1, 1, 2]) }, () => generateMachine(random));
  const count = trouble === "floods" ? 2 + random.below(2) : 1 + random.below(3);
  const cores = (between(random, 0.12, 0.6) * machines.length * Math.min(...machines.map(({ cpus }) => cpus))) / count;
  const applications = Array.from({ length: count }, (_, index) => {
    const usesDisk = random.next() < (trouble === "disk" || trouble === "both" ? 0.8 : 0.3);
    return generateApplication(random, `app${index}`, machines, { cores: cores * between(random, 0.6, 1.5), usesDisk });
  });
  if (trouble === "busy") {
    const used = applications.flatMap(({ routes }) =>
      routes.map(({ call, perSecond }) => (perSecond * sum(callsIn(call).map(({ cpu }) => cpu))) / SECOND),
    );
    applications.push(generateBusy(random, machines[0]!, sum(used) / machines.length));
  }
  if (trouble === "floods") {
    const length = between(random, 2, 14) * SECOND;
    applications.slice(0, 2).forEach((application, turn) => {
      const times = random.pick([1, 2, 4, 8]);
      const heavier = (call: Call): Call => ({ ...call, cpu: times * call.cpu, calls: call.calls?.map(heavier) });
      const call = heavier(application.routes[0]!.call);
      application.flood = { call, clients: random.pick([4, 8, 16]), activity: inTurns(length, turn, 2) };
    });
  }
  return { machines, applications, batch: generateBatch(random, trouble, machines[0]!) };
}
