import { z } from "zod";
import { readDocument } from "../base/document.js";
import { parseByteRate, parseBytes, parseCores, parseSwitch } from "../base/units.js";
import { expecting, firstVersion, identifier as name, parseNumber, spelled, validate, word } from "../base/validate.js";
import { BLOCKER_CODES } from "./blocker.js";
import { parseConstraint } from "./constraints.js";
import { withDistinctNames } from "./node-names.js";
import { DATA_QUALITIES, IMAGE_VERDICTS, RESTART_CONDITIONS, type Snapshot } from "./snapshot.js";
import { resolveReferences } from "./snapshot-references.js";

export const SNAPSHOT_LIMITS = {
  bytes: 256 * 1024 ** 2,
  values: 8_000_000,
  lists: { nodes: 5000, services: 20_000, tasks: 200_000, traffic: 500_000 },
};
const CURE = "Correct it, or save a new one with `swarmopt snapshot`.";

/** A number, which as text may have a unit that `parse` knows. */
function quantity(parse: (text: string) => unknown, what: string, least = 0, most = 1e18): z.ZodType<number, unknown> {
  const error = expecting(what);
  return spelled((text) => parseNumber(text) ?? parse(text), z.number(error).min(least, error).max(most, error));
}

// The ceiling catches Docker's NanoCPUs, pasted as they are.
const cores = (least: number): z.ZodType<number, unknown> =>
  quantity(parseCores, `${least} to 100,000 cores, such as 0.5 or "500m"`, least, 100_000);
const bytes = (least: number): z.ZodType<number, unknown> =>
  quantity(parseBytes, `a size from ${least} B, such as "512MiB"`, least);
const amount = quantity(parseNumber, "a number from 0");
const share = quantity(parseNumber, "a share from 0 to 1", 0, 1);
const whole = spelled(parseNumber, z.int().min(0));
const flag = spelled(parseSwitch, z.boolean());
const labels = z.record(z.string(), z.union([z.string(), z.number(), z.boolean()]).transform(String)).default({});
const load = z.object({ cpu: cores(0).default(0), memory: bytes(0).default(0) }).default({ cpu: 0, memory: 0 });
const platform = z.object({ os: z.string().default(""), architecture: z.string().default("") });
const plugin = z.object({ type: z.string(), name: z.string() });
const data = word(DATA_QUALITIES).default("measured");
const genericResources = z.array(z.object({ kind: name, amount: amount.default(1), name: name.optional() })).optional();
const imageCheck = z.object({
  usual: word(IMAGE_VERDICTS),
  nodes: z.record(z.string(), word(IMAGE_VERDICTS)).default({}),
  cause: z.string().optional(),
});

const node = z
  .object({
    id: name,
    hostname: z.union([name, z.literal("")], "expected a name").optional(),
    sharedHostname: name.optional(),
    cpu: cores(0.001),
    memory: bytes(1),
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
    credibility: z.object({ speed: amount, idleness: share, uptime: share, success: share }).optional(),
    leaving: flag.optional(),
    flowFault: z.string().optional(),
    distances: z.record(z.string(), amount).optional(),
  })
  .transform((parsed) => ({ ...parsed, hostname: parsed.hostname || parsed.id }));

const mount = z.object({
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

const hold = z.object({
  code: word(BLOCKER_CODES).default("other"),
  reason: z.string(),
  remedy: z.string().optional(),
  until: amount.optional(),
});

const service = z.object({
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
  keptOn: name.optional(),
  dataBytes: bytes(0).optional(),
  platforms: z.array(platform).default([]),
  plugins: z.array(plugin).default([]),
  hostPorts: z.array(z.object({ port: whole, protocol: word(["tcp", "udp", "sctp"]).default("tcp") })).default([]),
  publishesPorts: flag.optional(),
  hostNetwork: flag.default(false),
  identity: z.array(z.string()).default([]),
  inspected: flag.default(true),
  healthCheck: flag.optional(),
  stopGraceSeconds: amount.optional(),
  stopSignal: z.string().optional(),
  polledBy: z.string().optional(),
  holds: z.array(hold).default([]),
  barredFrom: z.record(z.string(), hold).optional(),
  barredTo: z.record(z.string(), hold).optional(),
  restartAllowed: flag.optional(),
  requestRate: amount.optional(),
});

const task = z.object({
  id: name,
  service: name,
  node: name,
  cpu: cores(0),
  memory: bytes(0),
  slot: whole.optional(),
  history: z.array(load).max(1000).optional(),
  data,
});

const traffic = z.object({ from: name, to: name, bytesPerSecond: quantity(parseByteRate, 'a rate such as "5MB/s"') });

const schema: z.ZodType<Snapshot, unknown> = z
  .object({
    version: firstVersion,
    swarmId: z.string().trim().optional(),
    takenAt: z.string().optional(),
    window: z.object({ percentile: amount, seconds: amount }).optional(),
    nodes: z.array(node).min(1),
    services: z.array(service).default([]),
    tasks: z.array(task).default([]),
    traffic: z.array(traffic).default([]),
  })
  .transform((parsed, context) => resolveReferences({ ...parsed, nodes: withDistinctNames(parsed.nodes) }, context));

/** Checks a snapshot that a program has put together, and fills in its defaults. */
export function parseSnapshot(input: unknown, subject = "The snapshot"): Snapshot {
  return validate(schema, input, subject, CURE);
}

export function readSnapshot(path: string): Snapshot {
  return readDocument(path, { name: "snapshot", schema, limits: SNAPSHOT_LIMITS, cure: CURE });
}
