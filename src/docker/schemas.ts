import { z } from "zod";
import { validate } from "../base/validate.js";
import type { NodeSpec, ServiceSpec } from "../cluster/specs.js";

/** The Engine API's answers, as far as we read them. Go writes an empty value as null, or leaves it out. */

const list = <T>(item: z.ZodType<T>): z.ZodType<T[]> =>
  z
    .array(item)
    .nullish()
    .transform((items) => items ?? []);
const part = <Shape extends z.ZodRawShape>(shape: Shape): z.ZodType<z.output<z.ZodObject<Shape>>> =>
  z.preprocess((value) => value ?? {}, z.object(shape));
const text = z.string().default("");
const count = z.number().default(0);
const flag = z.boolean().default(false);
const time = text.transform((stamp) => Date.parse(stamp) || 0);
const labels = z
  .record(z.string(), z.string())
  .nullish()
  .transform((found) => found ?? {});
export const genericResources = list(
  z.object({
    NamedResourceSpec: z.object({ Kind: text, Value: text }).nullish(),
    DiscreteResourceSpec: part({ Kind: text, Value: count }),
  }),
);
const resources = part({ NanoCPUs: count, MemoryBytes: count, GenericResources: genericResources });
const platform = z.object({ OS: text, Architecture: text });
const healthcheck = part({ Test: list(z.string()) });
const stored = { ID: z.string(), Version: part({ Index: count }), CreatedAt: time, UpdatedAt: time };

/** Checked, but handed on as it came, so that an update keeps the fields that we do not know. */
const raw = <T>(shape: z.ZodType): z.ZodType<T> => z.custom<T>((value) => shape.safeParse(value).success);
const rawServiceSpec = raw<ServiceSpec>(z.object({ Name: z.string(), TaskTemplate: z.object({}) }));

export const infoSchema = z.object({
  Swarm: part({ NodeID: text, LocalNodeState: text, ControlAvailable: flag, Cluster: part({ ID: text }) }),
});

export const nodeSchema = z.object({
  ...stored,
  Spec: part({
    Labels: labels,
    Role: z.enum(["manager", "worker"]).catch("worker"),
    Availability: z.enum(["active", "pause", "drain"]).catch("pause"),
  }),
  Description: part({
    Hostname: text,
    Platform: platform.optional(),
    Resources: resources,
    Engine: part({ EngineVersion: text, Labels: labels, Plugins: list(z.object({ Type: text, Name: text })) }),
  }),
  Status: part({ State: z.enum(["ready", "down", "disconnected", "unknown"]).catch("unknown"), Addr: text }),
  ManagerStatus: z.object({ Leader: flag, Reachability: text, Addr: text }).nullish(),
});

export const storedNodeSchema = z.object({
  ...stored,
  Spec: raw<NodeSpec>(z.object({ Availability: z.string() })),
  ManagerStatus: part({ Leader: flag }),
});

export const serviceSchema = z.object({
  ...stored,
  Spec: rawServiceSpec,
  PreviousSpec: rawServiceSpec.nullish(),
  UpdateStatus: part({ State: z.string().optional(), StartedAt: time }),
  Endpoint: part({ VirtualIPs: list(z.object({ NetworkID: text, Addr: text })) }),
});

const mount = z.object({
  Type: z.string().default("volume"),
  Source: text,
  Target: text,
  ReadOnly: flag,
  VolumeOptions: part({ Labels: labels, DriverConfig: part({ Name: text, Options: labels }) }),
});

export const modeSchema = z.object({ Mode: z.object({ Replicated: z.object({ Replicas: z.number() }) }) });

export const specSchema = z.object({
  Name: z.string(),
  Labels: labels,
  Mode: z.object({
    Replicated: z.object({ Replicas: z.number().default(1) }).nullish(),
    Global: z.unknown().optional(),
    ReplicatedJob: z.unknown().optional(),
    GlobalJob: z.unknown().optional(),
  }),
  UpdateConfig: part({ Order: text }),
  EndpointSpec: part({ Ports: list(z.object({ Protocol: text, PublishedPort: count, PublishMode: text })) }),
  TaskTemplate: z.object({
    ContainerSpec: part({
      Image: z.string().optional(),
      Hostname: text,
      Env: list(z.string()),
      Mounts: list(mount),
      Healthcheck: healthcheck,
      StopSignal: text,
    }),
    Resources: part({ Limits: resources, Reservations: resources }),
    RestartPolicy: part({ Condition: text, MaxAttempts: count }),
    LogDriver: part({ Name: text }),
    Placement: part({
      Constraints: list(z.string()),
      Preferences: list(z.object({ Spread: part({ SpreadDescriptor: text }) })),
      Platforms: list(platform),
      MaxReplicas: count,
    }),
  }),
});

export const taskSchema = z.object({
  ...stored,
  ServiceID: text,
  NodeID: text,
  Slot: z.number().optional(),
  DesiredState: text,
  Status: part({ State: text, Err: text, Timestamp: time }),
  Spec: part({ Placement: part({ Constraints: list(z.string()) }), Resources: part({ Reservations: resources }) }),
  GenericResources: genericResources,
  NetworksAttachments: list(
    z.object({ Network: part({ ID: text, DriverState: part({ Name: text }) }), Addresses: list(z.string()) }),
  ),
});

export const configSchema = z.object({ ...stored, Spec: z.object({ Name: z.string(), Labels: labels, Data: text }) });

export const imageSchema = z.object({
  Config: part({ Volumes: z.record(z.string(), z.unknown()).nullish(), Healthcheck: healthcheck }),
});

export function parse<T>(schema: z.ZodType<T>, answer: unknown, what: string): T {
  return validate(schema, answer, `Docker's ${what}`, "Check that DOCKER_HOST points at an engine of 20.10 or later.");
}

export function parseList<T>(schema: z.ZodType<T>, answer: unknown, what: string): T[] {
  return parse(list(schema), answer, `list of ${what}`);
}
