import { z } from "zod";
import { readJson } from "../base/files.js";
import { parseBytes, parseSwitch } from "../base/units.js";
import { byteCount, parseNumber, spelled, validate, word } from "../base/validate.js";
import { parseConstraint } from "./constraints.js";
import { DATA_QUALITIES, IMAGE_VERDICTS, RESTART_CONDITIONS, type Snapshot } from "./snapshot.js";

export const SNAPSHOT_LIMITS = { bytes: 256 * 1024 ** 2, nodes: 5000, services: 20_000, tasks: 200_000 };
const CURE = "Correct it, or save a new one with `swarmopt snapshot`.";

/** Exporters write null for a field that they do not have. */
function withoutNulls(value: unknown): unknown {
  if (typeof value !== "object" || value === null || !Object.values(value).includes(null)) return value;
  return Object.fromEntries(Object.entries(value).filter(([, field]) => field !== null));
}

function record<Shape extends z.ZodRawShape>(shape: Shape): z.ZodType<z.output<z.ZodObject<Shape>>, unknown> {
  return z.preprocess(withoutNulls, z.object(shape));
}

const name = z.preprocess((value) => (typeof value === "number" ? String(value) : value), z.string().min(1).max(1024));
const amount = spelled(parseNumber, z.number().min(0).max(1e18));
const share = spelled(parseNumber, z.number().min(0).max(1));
const whole = spelled(parseNumber, z.int().min(0));
const flag = spelled(parseSwitch, z.boolean());
const labels = z.record(z.string(), z.union([z.string(), z.number(), z.boolean()]).transform(String)).default({});
const load = record({ cpu: amount.default(0), memory: byteCount.default(0) }).default({ cpu: 0, memory: 0 });
const platform = record({ os: z.string().default(""), architecture: z.string().default("") });
const plugin = record({ type: z.string(), name: z.string() });
const data = word(DATA_QUALITIES).default("measured");
const genericResources = z.array(record({ kind: name, amount: amount.default(1), name: name.optional() })).optional();
const imageCheck = record({
  usual: word(IMAGE_VERDICTS),
  nodes: z.record(z.string(), word(IMAGE_VERDICTS)).default({}),
  cause: z.string().optional(),
});

const node = record({
  id: name,
  hostname: z.string().optional(),
  cpu: spelled(parseNumber, z.number().min(0.001)),
  memory: spelled(parseBytes, z.number().min(1)),
  role: word(["manager", "worker"]).default("worker"),
  availability: word(["active", "pause", "drain"]).default("active"),
  state: word(["ready", "down", "disconnected", "unknown"]).default("ready"),
  labels,
  engineLabels: labels,
  address: z.string().optional(),
  platform: platform.optional(),
  plugins: z.array(plugin).optional(),
  genericResources,
  outside: load,
  data,
  failureRate: share.default(0.01),
  price: amount.default(1),
  credibility: record({ speed: amount, idleness: share, uptime: share, success: share }).optional(),
  flowFault: z.string().optional(),
  distances: z.record(z.string(), amount).optional(),
}).transform((parsed) => ({ ...parsed, hostname: parsed.hostname || parsed.id }));

const mount = record({
  type: word(["volume", "bind", "tmpfs", "npipe", "cluster", "image"]).default("volume"),
  source: z.string().optional(),
  target: z.string().optional(),
  driver: z.string().optional(),
  readOnly: flag.default(false),
  shared: flag.default(false),
  availableOn: z.array(name).optional(),
});

const constraint = z.string().refine((text) => parseConstraint(text) !== undefined, {
  error: "expected a constraint such as node.role == worker",
});

const service = record({
  name,
  id: z.string().optional(),
  mode: word(["replicated", "global", "replicated-job", "global-job", "job"]).default("replicated"),
  image: z.string().optional(),
  imageCheck: imageCheck.optional(),
  restartCondition: word(RESTART_CONDITIONS).optional(),
  restartMaxAttempts: whole.optional(),
  updateOrder: word(["stop-first", "start-first"]).default("stop-first"),
  constraints: z.array(constraint).default([]),
  preferences: z.array(z.string().trim()).default([]),
  maxReplicasPerNode: whole.default(0),
  reservations: load,
  genericResources,
  labels,
  mounts: z.array(mount).default([]),
  platforms: z.array(platform).default([]),
  plugins: z.array(plugin).default([]),
  hostPorts: z.array(record({ port: whole, protocol: word(["tcp", "udp", "sctp"]).default("tcp") })).default([]),
  hostNetwork: flag.default(false),
  identity: z.array(z.string()).default([]),
  inspected: flag.default(true),
  healthCheck: flag.optional(),
  stopGraceSeconds: amount.optional(),
  stopSignal: z.string().optional(),
  polledBy: z.string().optional(),
  holds: z.array(record({ reason: z.string(), remedy: z.string().optional() })).default([]),
  restartAllowed: flag.optional(),
  requestRate: amount.optional(),
});

const task = record({
  id: name,
  service: name,
  node: name,
  cpu: amount,
  memory: byteCount,
  slot: whole.optional(),
  history: z.array(load).max(1000).optional(),
  data,
});

function checkReferences(snapshot: Snapshot, context: z.RefinementCtx): void {
  const fault = (path: PropertyKey[], message: string): void => context.addIssue({ code: "custom", path, message });
  const distinct = (list: string, field: string, values: string[]): Set<string> => {
    const seen = new Set<string>();
    values.forEach((value, index) => {
      if (seen.has(value)) fault([list, index, field], `"${value}" occurs twice`);
      seen.add(value);
    });
    return seen;
  };
  const nodes = distinct(
    "nodes",
    "id",
    snapshot.nodes.map(({ id }) => id),
  );
  const services = distinct(
    "services",
    "name",
    snapshot.services.map((each) => each.name),
  );
  distinct(
    "tasks",
    "id",
    snapshot.tasks.map(({ id }) => id),
  );
  snapshot.tasks.forEach((each, index) => {
    if (!nodes.has(each.node)) fault(["tasks", index, "node"], `no node has the id "${each.node}"`);
    if (!services.has(each.service)) fault(["tasks", index, "service"], `no service is named "${each.service}"`);
  });
  snapshot.traffic.forEach((edge, index) => {
    for (const end of ["from", "to"] as const)
      if (!services.has(edge[end])) fault(["traffic", index, end], `no service is named "${edge[end]}"`);
  });
}

const snapshotSchema: z.ZodType<Snapshot> = record({
  version: spelled(parseNumber, z.literal(1, { error: "expected 1, the only version that this release reads" })),
  swarmId: z.string().optional(),
  takenAt: z.string().optional(),
  window: record({ percentile: amount, seconds: amount }).optional(),
  nodes: z.array(node).min(1).max(SNAPSHOT_LIMITS.nodes),
  services: z.array(service).max(SNAPSHOT_LIMITS.services).default([]),
  tasks: z.array(task).max(SNAPSHOT_LIMITS.tasks).default([]),
  traffic: z.array(record({ from: name, to: name, bytesPerSecond: amount })).default([]),
}).superRefine(checkReferences);

export function parseSnapshot(input: unknown, subject = "The snapshot"): Snapshot {
  return validate(snapshotSchema, input, subject, CURE);
}

export function readSnapshot(path: string): Snapshot {
  return parseSnapshot(readJson(path, "snapshot", SNAPSHOT_LIMITS.bytes, CURE), `The snapshot ${path}`);
}
