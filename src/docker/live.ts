import type { z } from "zod";
import { STACK_LABEL } from "../cluster/labels.js";
import { withDistinctNames } from "../cluster/node-names.js";
import { pollingProxyOf } from "../cluster/polling-proxy.js";
import type { GenericResource, Labels, Load, Mount, Platform, Plugin } from "../cluster/snapshot.js";
import {
  digest,
  MARK_LABEL,
  ownerSpec,
  PAUSED_LABEL,
  RETURNING_LABEL,
  revisionOf,
  tagOf,
  whereMarked,
} from "../cluster/specs.js";
import type { LiveMount, LiveNode, LiveService, LiveTask } from "../cluster/swarm.js";
import { isTied, keptConstraint, tieOf } from "../cluster/tie.js";
import { networkStorageOf } from "./network-volumes.js";
import {
  type genericResources,
  type nodeSchema,
  parse,
  type serviceSchema,
  specSchema,
  type taskSchema,
} from "./schemas.js";

/** From the Engine API's objects to ours. Nothing that may be secret gets through. */

type Spec = z.infer<typeof specSchema>;
type Container = Spec["TaskTemplate"]["ContainerSpec"];

function loadOf({ NanoCPUs, MemoryBytes }: { NanoCPUs: number; MemoryBytes: number }): Load {
  return { cpu: NanoCPUs / 1e9, memory: MemoryBytes };
}

function genericResourcesOf(entries: z.infer<typeof genericResources>): GenericResource[] | undefined {
  if (entries.length === 0) return undefined;
  return entries.map(({ NamedResourceSpec: named, DiscreteResourceSpec: discrete }) =>
    named ? { kind: named.Kind, amount: 1, name: named.Value } : { kind: discrete.Kind, amount: discrete.Value },
  );
}

function platformOf({ OS, Architecture }: { OS: string; Architecture: string }): Platform {
  return { os: OS, architecture: Architecture };
}

function liveNode({ ID, UpdatedAt, Spec, Description, Status, ManagerStatus }: z.infer<typeof nodeSchema>): LiveNode {
  const { Engine, Platform } = Description;
  // A manager that advertises no address of its own reports 0.0.0.0.
  const address = Status.Addr === "0.0.0.0" ? ManagerStatus?.Addr.replace(/^\[?(.*?)\]?:\d+$/, "$1") : Status.Addr;
  // These pauses are swarmopt's, and say nothing of what the operator wants of the node.
  const isOurPause = PAUSED_LABEL in Spec.Labels || (RETURNING_LABEL in Spec.Labels && Status.State === "down");
  return {
    id: ID,
    hostname: Description.Hostname || ID,
    role: Spec.Role,
    availability: Spec.Availability === "pause" && isOurPause ? "active" : Spec.Availability,
    state: Status.State,
    labels: Spec.Labels,
    engineLabels: Engine.Labels,
    address: address || undefined,
    platform: Platform && platformOf(Platform),
    plugins:
      Engine.Plugins.length > 0 ? Engine.Plugins.map(({ Type, Name }) => ({ type: Type, name: Name })) : undefined,
    ...loadOf(Description.Resources),
    genericResources: genericResourcesOf(Description.Resources.GenericResources),
    engineVersion: Engine.EngineVersion,
    updatedAt: UpdatedAt,
    manager: ManagerStatus
      ? {
          leader: ManagerStatus.Leader,
          reachable: ManagerStatus.Reachability === "reachable",
          address: ManagerStatus.Addr,
        }
      : undefined,
  };
}

export function liveNodes(nodes: readonly z.infer<typeof nodeSchema>[]): LiveNode[] {
  return withDistinctNames(nodes.map(liveNode));
}

export function liveTask(task: z.infer<typeof taskSchema>): LiveTask {
  const { Reservations } = task.Spec.Resources;
  return {
    id: task.ID,
    serviceId: task.ServiceID,
    nodeId: task.NodeID || undefined,
    slot: task.Slot,
    state: task.Status.State,
    desiredState: task.DesiredState,
    addresses: task.NetworksAttachments.flatMap(({ Network, Addresses }) =>
      Addresses.map((cidr) => addressOn(Network.ID, cidr)),
    ),
    error: task.Status.Err || undefined,
    reservations: Reservations.NanoCPUs || Reservations.MemoryBytes ? loadOf(Reservations) : undefined,
    genericResources: genericResourcesOf(task.GenericResources),
    tag: tagOf(task.Spec.Placement.Constraints),
    createdAt: task.CreatedAt,
    changedAt: task.Status.Timestamp,
  };
}

function modeOf({ Mode }: Spec): LiveService["mode"] {
  if (Mode.Replicated) return "replicated";
  if (Mode.Global) return "global";
  if (Mode.ReplicatedJob) return "replicated-job";
  return Mode.GlobalJob ? "global-job" : "job";
}

function mountOf({ Type, Source, Target, ReadOnly, VolumeOptions }: Container["Mounts"][number]): LiveMount {
  const { Name, Options } = VolumeOptions.DriverConfig;
  const storage = Type === "volume" ? networkStorageOf(Options) : undefined;
  return {
    type: Type,
    source: Source || undefined,
    target: Target,
    driver: Type === "volume" ? Name || "local" : undefined,
    readOnly: ReadOnly,
    shared: storage !== undefined,
    storage,
  };
}

/** Only the field's name is taken from a template, since the text around it may be a password. */
function identityOf({ Hostname, Env, Mounts }: Container): string[] {
  const templates = JSON.stringify([Hostname, Env, Mounts]).match(/\{\{.*?\}\}/g) ?? [];
  const fields = templates.flatMap((template) => template.match(/\.Task\.Slot|\.Node\.(ID|Hostname|Platform)/g) ?? []);
  return [...new Set(fields)].map((field) => `{{${field}}}`);
}

/** The plugins that Swarm's scheduler looks for on a node. */
function pluginsOf({ TaskTemplate }: Spec, mounts: Mount[], networkDrivers: readonly string[]): Plugin[] {
  const named = (type: string, names: readonly (string | undefined)[], builtIn: string[]): Plugin[] =>
    [...new Set(names)].flatMap((name) => (name && !builtIn.includes(name) ? [{ type, name }] : []));
  const volumeDrivers = mounts.map(({ driver }) => driver);
  return [
    ...named("Volume", volumeDrivers, ["local"]),
    ...named("Network", networkDrivers, ["overlay", "host", "bridge"]),
    ...named("Log", [TaskTemplate.LogDriver.Name], ["none"]),
  ];
}

function addressOn(networkId: string, cidr: string): string {
  return `${networkId}/${cidr.split("/")[0]}`;
}

function hasHugeNumber(value: unknown): boolean {
  if (typeof value === "number") return Math.abs(value) > Number.MAX_SAFE_INTEGER;
  return typeof value === "object" && value !== null && Object.values(value).some(hasHugeNumber);
}

function ourLabels(labels: Labels): Labels {
  const isOurs = (key: string): boolean => key === STACK_LABEL || (/^\s*swarmopt\./i.test(key) && key !== MARK_LABEL);
  return Object.fromEntries(Object.entries(labels).filter(([key]) => isOurs(key)));
}

/** Undefined when the test is left to the image. */
export function hasHealthCheck({ Test }: Container["Healthcheck"]): boolean | undefined {
  return Test.length === 0 ? undefined : Test[0] !== "NONE";
}

/** `networkDrivers` come from the service's tasks: its spec names networks by id alone. */
export function liveService(service: z.infer<typeof serviceSchema>, networkDrivers: readonly string[]): LiveService {
  const owned = ownerSpec(service.Spec);
  const previous = service.PreviousSpec ?? undefined;
  const spec = parse(specSchema, owned, `service ${service.ID}`);
  const { ContainerSpec: container, Placement: placement, Resources: resources } = spec.TaskTemplate;
  const { Condition, MaxAttempts } = spec.TaskTemplate.RestartPolicy;
  const mounts = container.Mounts.map(mountOf);
  const tie = tieOf(service.Spec);
  const keptOn = tie?.kept && isTied(service.Spec) ? tie.nodes[0] : undefined;
  return {
    id: service.ID,
    name: spec.Name,
    mode: modeOf(spec),
    replicas: spec.Mode.Replicated?.Replicas,
    image: container.Image,
    restartCondition: Condition === "none" || Condition === "on-failure" ? Condition : undefined,
    restartMaxAttempts: MaxAttempts || undefined,
    updateOrder: spec.UpdateConfig.Order === "start-first" ? "start-first" : "stop-first",
    constraints: keptOn === undefined ? placement.Constraints : [...placement.Constraints, keptConstraint(keptOn)],
    keptOn,
    preferences: placement.Preferences.map(({ Spread }) => Spread.SpreadDescriptor),
    maxReplicasPerNode: placement.MaxReplicas,
    platforms: placement.Platforms.map(platformOf),
    hasPlacement: Boolean(owned.TaskTemplate.Placement),
    reservations: loadOf(resources.Reservations),
    genericResources: genericResourcesOf(resources.Reservations.GenericResources),
    limits: loadOf(resources.Limits),
    labels: ourLabels(spec.Labels),
    mounts,
    plugins: pluginsOf(spec, mounts, networkDrivers),
    hostPorts: spec.EndpointSpec.Ports.filter(({ PublishMode }) => PublishMode === "host").map((port) => ({
      port: port.PublishedPort,
      protocol: port.Protocol || "tcp",
    })),
    publishesPorts: spec.EndpointSpec.Ports.length > 0 || undefined,
    addresses: service.Endpoint.VirtualIPs.map(({ NetworkID, Addr }) => addressOn(NetworkID, Addr)),
    hostNetwork: networkDrivers.includes("host"),
    stopGraceSeconds: (owned.TaskTemplate.ContainerSpec?.StopGracePeriod ?? 0) / 1e9 || undefined,
    stopSignal: container.StopSignal || undefined,
    polledBy: pollingProxyOf(spec.Labels),
    inexact: hasHugeNumber(owned),
    identity: identityOf(container),
    healthCheck: hasHealthCheck(container.Healthcheck),
    updateState: service.UpdateStatus.State,
    marked: whereMarked(service.Spec, previous, service.UpdateStatus.State),
    tiedTo: tie?.kept ? undefined : tie?.nodes,
    revision: revisionOf(service.Spec, previous),
    portsDigest: digest(owned.EndpointSpec),
    createdAt: service.CreatedAt,
    updatedAt: service.UpdatedAt,
  };
}
