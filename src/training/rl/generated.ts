import { sum } from "../../base/collections.js";
import type { Random } from "../../base/random.js";
import { type Load, type Resource, RESOURCES, type Task } from "../../cluster/snapshot.js";
import { parseSnapshot } from "../../cluster/snapshot-file.js";
import type { SkillName } from "../../planners/rl/skills.js";
import type { Scenario } from "./scenario.js";

const GIB = 1024 ** 3;
/** The parts of a generated history. As many follow it. */
const PARTS = 6;

function between(random: Random, least: number, most: number): number {
  return least + (most - least) * random.next();
}

function generateNodes(random: Random): (Load & { id: string; failureRate: number; price: number })[] {
  const sizes = random.pick([[8], [4, 8], [4, 8, 16], [2, 4, 8, 16, 32]]);
  const ratios = random.pick([[4], [2, 4], [1, 2, 4, 8]]);
  return Array.from({ length: random.pick([3, 4, 6, 8, 12, 16, 24]) }, (_, index) => {
    const cpu = random.pick(sizes);
    const [failureRate, price] = [0.05 * random.next() ** 2, Math.sqrt(cpu) * between(random, 0.3, 2)];
    return { id: `n${index}`, cpu, memory: cpu * random.pick(ratios) * GIB, failureRate, price };
  });
}

function generateLabels(random: Random, skill: SkillName, services: number): Record<string, string> {
  return {
    "swarmopt.prefer": random.pick(["performance", "balanced", "cost"]),
    ...(random.next() < 0.1 && { "swarmopt.move": "never" }),
    ...(skill === "together" && { "swarmopt.together": `g${random.below(Math.ceil(services / 2))}` }),
  };
}

/** A load that drifts and jitters about its level: its history, and the peak of that and of what follows. */
function withDrift(random: Random, task: Task, restlessness: number): { seen: Task; outcome: Task } {
  const [cpu, memory] = RESOURCES.map((resource) => {
    const strength = restlessness * random.next() * (resource === "cpu" ? 1 : 0.4);
    const drift = (strength * random.normal()) / PARTS;
    return Array.from({ length: 2 * PARTS }, (_, part) =>
      Math.max(0, task[resource] * (1 + drift * (part - PARTS) + 0.5 * strength * random.normal())),
    );
  }) as [number[], number[]];
  const peak = (first: number): Load => ({
    cpu: Math.max(...cpu.slice(first, first + PARTS)),
    memory: Math.max(...memory.slice(first, first + PARTS)),
  });
  const history = cpu.slice(0, PARTS).map((cores, part) => ({ cpu: cores, memory: memory[part]! }));
  return { seen: { ...task, ...peak(0), history }, outcome: { ...task, ...peak(PARTS) } };
}

/** A made-up cluster: nodes of mixed size, some of them empty, and log-normal tasks placed with no eye to load. */
export function generateScenario(random: Random, skill: SkillName): Scenario {
  const nodes = generateNodes(random);
  const serviceCount = Math.ceil(nodes.length * random.pick(skill === "pack" ? [0.5, 1, 3] : [1, 2, 4, 7]));
  const services = Array.from({ length: serviceCount }, (_, index) => ({
    name: `s${index}`,
    updateOrder: "start-first",
    labels: generateLabels(random, skill, serviceCount),
    requestRate: Math.exp(random.normal()),
  }));
  const hosts = nodes.slice(0, Math.ceil(nodes.length * random.pick([0.5, 0.75, 0.9, 1, 1])));
  const variety = between(random, 0.3, 1.3);
  const drafts = services.flatMap(({ name }) => {
    const size = variety * random.normal();
    const [cpu, memory] = [Math.exp(size + 0.6 * random.normal()), Math.exp(0.6 * size + 0.6 * random.normal())];
    return Array.from({ length: random.pick([1, 1, 2, 2, 3, 4, 8]) }, (_, slot) => ({
      id: `${name}.${slot}`,
      service: name,
      node: random.pick(hosts).id,
      cpu: cpu * between(random, 0.7, 1.3),
      memory: memory * between(random, 0.9, 1.1),
      data: "measured" as const,
    }));
  });
  const scaleOf = (resource: Resource): number =>
    (between(random, 0.05, skill === "balance" ? 0.65 : 0.35) * sum(nodes.map((node) => node[resource]))) /
    sum(drafts.map((task) => task[resource]));
  const [perCore, perByte] = [scaleOf("cpu"), scaleOf("memory")];
  const tasks = drafts.map((task) => ({ ...task, cpu: task.cpu * perCore, memory: task.memory * perByte }));
  const traffic = Array.from({ length: skill === "traffic" ? 2 * serviceCount : 0 }, () => ({
    from: random.pick(services).name,
    to: random.pick(services).name,
    bytesPerSecond: Math.exp(8 + random.normal()),
  }));
  const empty = parseSnapshot({ version: 1, nodes, services, tasks: [], traffic });
  if (skill !== "balance" || random.next() < 0.6) return { seen: { ...empty, tasks } };
  const restlessness = between(random, 0.05, 0.5);
  const drifting = tasks.map((task) => withDrift(random, task, restlessness));
  return {
    seen: { ...empty, tasks: drifting.map(({ seen }) => seen) },
    outcome: { ...empty, tasks: drifting.map(({ outcome }) => outcome) },
  };
}
