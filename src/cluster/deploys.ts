import { z } from "zod";
import { formatBytes } from "../base/units.js";
import { nameList } from "../base/text.js";
import { SERVICE_LABELS } from "./labels.js";
import { canonicalJson, digest, ownerSpec, type ServiceSpec } from "./specs.js";
import { replicasOf } from "./tie.js";

/** What an owner deployed, and how two deploys differ, in words that hold no value of an environment or a label. */

const RESOURCES = ["CPU limit", "memory limit", "CPU reservation", "memory reservation"] as const;

export type Deploy = {
  /** Of the whole spec but its replicas. A digest of the environment alone would let a weak password be guessed. */
  digest: string;
  image?: string;
  /** Absent for a global service. */
  replicas?: number;
  resources: Partial<Record<(typeof RESOURCES)[number], string>>;
};

type Tree = Record<string, unknown>;

const OWNERS_LABELS = new Set(SERVICE_LABELS.map((name) => `swarmopt.${name}`));

const amounts = z.object({ NanoCPUs: z.number().optional(), MemoryBytes: z.number().optional() }).optional();
const resourcesSchema = z.object({ Limits: amounts, Reservations: amounts }).catch({});

const isTree = (value: unknown): value is Tree => typeof value === "object" && value !== null && !Array.isArray(value);

/** Engines and clients differ in which empty values they write, and our own moves leave `Placement: {}` behind. */
function withoutEmpty(value: unknown): unknown {
  if (Array.isArray(value)) return value.length === 0 ? undefined : value.map(withoutEmpty);
  if (!isTree(value)) return value || undefined;
  const entries = Object.entries(value)
    .map(([key, inner]) => [key, withoutEmpty(inner)])
    .filter(([, inner]) => inner !== undefined);
  return entries.length === 0 ? undefined : Object.fromEntries(entries);
}

/** The owner's spec as one level of fields. A container's own labels are told from the service's. */
function fieldsOf(spec: ServiceSpec): Tree {
  const { TaskTemplate, Labels = {}, Mode: _mode, ...service } = ownerSpec(spec);
  const { ContainerSpec, ...task } = TaskTemplate;
  const { Labels: ContainerLabels, ...container } = (ContainerSpec ?? {}) as Tree;
  const owners = Object.entries(Labels).filter(([key]) => !key.startsWith("swarmopt.") || OWNERS_LABELS.has(key));
  return withoutEmpty({
    ...service,
    ...task,
    ...container,
    ContainerLabels,
    Labels: Object.fromEntries(owners),
  }) as Tree;
}

export function deployOf(spec: ServiceSpec): Deploy {
  const fields = fieldsOf(spec);
  const { Limits, Reservations } = resourcesSchema.parse(fields.Resources);
  const cores = (nano?: number): string | undefined => (nano ? String(nano / 1e9) : undefined);
  const size = (bytes?: number): string | undefined => (bytes ? formatBytes(bytes) : undefined);
  return {
    digest: digest(fields),
    image: typeof fields.Image === "string" ? fields.Image : undefined,
    replicas: replicasOf(ownerSpec(spec)),
    resources: {
      "CPU limit": cores(Limits?.NanoCPUs),
      "memory limit": size(Limits?.MemoryBytes),
      "CPU reservation": cores(Reservations?.NanoCPUs),
      "memory reservation": size(Reservations?.MemoryBytes),
    },
  };
}

const FIELD_WORDS: Record<string, string> = {
  Args: "command",
  EndpointSpec: "ports",
  ForceUpdate: "a forced restart",
  Healthcheck: "health check",
  UpdateConfig: "update settings",
  RollbackConfig: "rollback settings",
};

/** An entry without a plain name may be a value that was pasted in by mistake. */
function changedVariables(before: unknown, after: unknown): string[] {
  const [old, now] = [before, after].map((list) => new Set(Array.isArray(list) ? list.map(String) : []));
  const differing = [...old!, ...now!].filter((entry) => old!.has(entry) !== now!.has(entry));
  return [...new Set(differing.flatMap((entry) => /^[A-Za-z_][\w.]{0,63}(?==)/.exec(entry)?.[0] ?? []))];
}

/** The fields that differ, by name alone. `describeChanges` adds the image and the resources. */
export function changedFields(before: ServiceSpec, after: ServiceSpec): string[] {
  const [old, now] = [fieldsOf(before), fieldsOf(after)];
  // `docker stack deploy` repeats the image in a label.
  for (const fields of [old, now]) if (isTree(fields.Labels)) delete fields.Labels["com.docker.stack.image"];
  const words = Object.keys({ ...old, ...now })
    .filter((key) => key !== "Image" && key !== "Resources" && canonicalJson(old[key]) !== canonicalJson(now[key]))
    .map((key) => {
      if (key !== "Env") return FIELD_WORDS[key] ?? key.replace(/(?<=[a-z])(?=[A-Z])/g, " ").toLowerCase();
      const names = changedVariables(old.Env, now.Env);
      return names.length === 0 ? "environment" : `environment (${nameList(names)})`;
    });
  return [...new Set(words)];
}

const withoutDigest = (image = "none"): string => image.replace(/@sha256:\w+$/, "");
export const imageName = ({ image }: Deploy): string => withoutDigest(image);

/** As "image a:1 to a:2" and "memory limit none to 512 MiB". */
export function describeChanges(before: Deploy, after: Deploy): string[] {
  // Under one tag, only the digest tells two images apart.
  const named = (deploy: Deploy): string =>
    imageName(before) === imageName(after)
      ? (deploy.image ?? "").replace(/(?<=@sha256:\w{12})\w+/, "")
      : imageName(deploy);
  return [
    ...(before.image === after.image ? [] : [`image ${named(before)} to ${named(after)}`]),
    ...RESOURCES.filter((name) => before.resources[name] !== after.resources[name]).map(
      (name) => `${name} ${before.resources[name] ?? "none"} to ${after.resources[name] ?? "none"}`,
    ),
  ];
}
