import { Random } from "../../base/random.js";
import { MINUTE } from "../../base/units.js";
import type { Labels, Load } from "../../cluster/snapshot.js";

/** An invented swarm: a few shops of the same shape, whose load comes in waves. */

export type DemoNode = Load & { id: string; hostname: string; manager: boolean; labels: Labels };

/** `cpu` and `memory` are a replica's usual load. `calls` gives bytes a second to each service that it calls. */
export type DemoService = Load & {
  name: string;
  stack: string;
  replicas: number;
  image: string;
  labels: Labels;
  volume?: string;
  calls: Record<string, number>;
  /** In radians, so that services peak at different times. */
  phase: number;
  /** 0 is none. */
  limits?: Load;
  reservations?: Load;
  constraints?: string[];
  /** The id of the node on which it starts. */
  node?: string;
  /** The milliseconds that each call to it waits. */
  delay?: number;
};

/** `startUp` is the milliseconds that a task takes to become healthy. */
export type World = { nodes: DemoNode[]; services: DemoService[]; startUp?: number };

const GIB = 1024 ** 3;
const STACKS = ["shop", "blog", "maps", "mail", "chat", "docs"];
const NODES_PER_STACK = 3;
const WAVE = 12 * MINUTE;

type Role = [
  role: string,
  replicas: number,
  cpu: number,
  gibibytes: number,
  calls: Record<string, number>,
  more?: Partial<DemoService>,
];

const ROLES: Role[] = [
  ["web", 4, 0.35, 0.4, { api: 3e6 }, { labels: { "swarmopt.limits": "auto", "swarmopt.slo": "200ms" } }],
  ["api", 3, 0.55, 0.9, { db: 1.5e6, cache: 2e6, search: 6e5 }],
  ["worker", 3, 0.6, 1.1, { db: 4e5 }],
  ["search", 2, 0.3, 1.5, {}],
  ["reports", 1, 0.4, 0.7, { db: 1e5 }, { labels: { "swarmopt.cpuset": "0-1" } }],
  ["cache", 1, 0.1, 0.6, {}, { image: "redis:7" }],
  ["db", 1, 0.5, 2, {}, { image: "postgres:17", volume: "data", labels: { "swarmopt.io.write-bps": "50MB" } }],
];

export function inventWorld(nodeCount: number, seed: number): World {
  const random = new Random(seed);
  const nodes = Array.from({ length: nodeCount }, (_, index) => ({
    id: `node-id-${index + 1}`,
    hostname: `node${index + 1}`,
    manager: index < 3,
    cpu: 4,
    memory: 12 * GIB,
    labels: { zone: "abc"[index % 3]! },
  }));
  const stacks = Array.from({ length: Math.ceil(nodeCount / NODES_PER_STACK) }, (_, index) => {
    return `${STACKS[index % STACKS.length]}${index < STACKS.length ? "" : Math.floor(index / STACKS.length) + 1}`;
  });
  const services = stacks.flatMap((stack) =>
    ROLES.map(([role, replicas, cpu, gibibytes, calls, more]): DemoService => ({
      name: `${stack}_${role}`,
      stack,
      replicas,
      cpu: cpu * (0.7 + 0.6 * random.next()),
      memory: gibibytes * GIB * (0.7 + 0.6 * random.next()),
      image: `example/${stack}-${role}`,
      labels: {},
      calls: Object.fromEntries(
        Object.entries(calls).map(([callee, rate]) => [`${stack}_${callee}`, rate * (0.5 + random.next())]),
      ),
      phase: 2 * Math.PI * random.next(),
      ...more,
    })),
  );
  return { nodes, services };
}

/** How busy a service is at a moment, 1 being usual. */
export function busyness({ phase }: DemoService, at: number): number {
  const angle = (2 * Math.PI * at) / WAVE;
  return 1 + 0.4 * Math.sin(angle / 4 + phase) + 0.2 * Math.sin(angle + 3 * phase);
}
