import { z } from "zod";
import { validate } from "../base/validate.js";
import { shortDigest } from "../cluster/images.js";
import { AGENT_LABEL } from "../protocol/agent-service.js";
import { type ContainerFacts, REPORT_LIMITS } from "../protocol/report.js";
import type { DockerClient } from "./client.js";
import { networkStorageOf } from "./network-volumes.js";

export type LocalTask = ContainerFacts & { slot: number };

export type TaskIdentity = { taskId: string; service: string; slot: number };

/** Times are by the node's wall clock. `limit` is that of its memory, in bytes. */
export type ContainerLife = { startedAt: number; endedAt?: number; limit?: number; task?: TaskIdentity };

export type LocalContainer = Pick<ContainerLife, "startedAt" | "limit"> & {
  id: string;
  pid: number;
  hostNetwork: boolean;
  /** Absent for a container that Swarm did not start. */
  task?: LocalTask;
};

const strings = z.record(z.string(), z.string()).nullish();
const listSchema = z.array(z.object({ Id: z.string().regex(/^\w+$/) }));
const volumeSchema = z.object({ Options: strings });
const mountSchema = z.object({
  Type: z.string(),
  Name: z.string().optional(),
  Source: z.string().optional(),
  Destination: z.string(),
  Driver: z.string().optional(),
  RW: z.boolean(),
});
const endpointSchema = z
  .object({
    NetworkID: z.string().optional(),
    IPAddress: z.string().optional(),
    GlobalIPv6Address: z.string().optional(),
  })
  .nullish();
const containerSchema = z.object({
  Image: z.string().optional(),
  State: z.object({
    Running: z.boolean(),
    Pid: z.number(),
    Health: z.object({}).nullish(),
    StartedAt: z.string().optional(),
    FinishedAt: z.string().optional(),
  }),
  Config: z.object({ Labels: strings }),
  HostConfig: z.object({
    Memory: z.number().optional(),
    NetworkMode: z.string().optional(),
    Mounts: z.array(z.object({ Source: z.string().optional() })).nullish(),
  }),
  Mounts: z.array(mountSchema).nullish(),
  NetworkSettings: z.object({ Networks: z.record(z.string(), endpointSchema).nullish() }).nullish(),
});

const CURE = "Check DOCKER_HOST.";

export async function listRunningContainers(client: DockerClient): Promise<string[]> {
  const containers = validate(listSchema, await client.get("/containers/json"), "Docker's list of containers", CURE);
  return containers.map((container) => container.Id);
}

/**
 * Asks the volume, not the service: a volume that was there first keeps its own options, whatever the spec says.
 * One that cannot be inspected counts as local, which pins its task.
 */
async function isNetworkVolume(client: DockerClient, name: string): Promise<boolean> {
  const answer = await client.get(`/volumes/${encodeURIComponent(name)}`).catch(() => undefined);
  return networkStorageOf(volumeSchema.safeParse(answer).data?.Options) !== undefined;
}

async function describeMount(
  client: DockerClient,
  mount: z.output<typeof mountSchema>,
  requested: Set<string | undefined>,
): Promise<ContainerFacts["mounts"][number]> {
  const common = { type: mount.Type, target: mount.Destination, readOnly: !mount.RW, shared: false };
  if (mount.Type !== "volume") return mount.Source ? { ...common, source: mount.Source } : common;
  const volume = { ...common, driver: mount.Driver || "local" };
  // Docker makes up a name for an anonymous volume, so only a name that was asked for counts.
  if (!mount.Name || !requested.has(mount.Name)) return volume;
  const shared = volume.driver === "local" && (await isNetworkVolume(client, mount.Name));
  return { ...volume, source: mount.Name, shared };
}

/** A task is named SERVICE.SLOT.ID, or SERVICE.NODE.ID if its service is global. */
function slotOf(taskName = ""): number {
  return Number(/\.(\d{1,15})\.[^.]+$/.exec(taskName)?.[1] ?? 0);
}

/** From a container's labels. Undefined for one that Swarm did not start, and for our agent, which counts as the node's. */
export function taskOf(labels: Record<string, string> | null | undefined): TaskIdentity | undefined {
  if (labels?.[AGENT_LABEL] !== undefined) return undefined;
  const label = (name: string): string | undefined => labels?.[`com.docker.swarm.${name}`];
  const [taskId, service] = [label("task.id"), label("service.name")];
  return taskId && service ? { taskId, service, slot: slotOf(label("task.name")) } : undefined;
}

type Description = z.output<typeof containerSchema>;

async function describe(client: DockerClient, id: string): Promise<Description | undefined> {
  const answer = await client.find(`/containers/${id}/json`);
  return answer === undefined
    ? undefined
    : validate(containerSchema, answer, "Docker's description of a container", CURE);
}

/** Docker writes the year 1 for a time that has not come. */
const timeOf = (text = ""): number => Math.max(0, Date.parse(text) || 0);

function lifeOf({ State, HostConfig, Config }: Description): ContainerLife {
  return {
    startedAt: timeOf(State.StartedAt),
    endedAt: State.Running ? undefined : timeOf(State.FinishedAt),
    limit: HostConfig.Memory || undefined,
    task: taskOf(Config.Labels),
  };
}

/** Undefined if it has been removed. */
export async function inspectLife(client: DockerClient, id: string): Promise<ContainerLife | undefined> {
  const found = await describe(client, id);
  return found && lifeOf(found);
}

/** Undefined if it no longer runs. */
export async function inspectContainer(client: DockerClient, id: string): Promise<LocalContainer | undefined> {
  const found = await describe(client, id);
  if (!found?.State.Running) return undefined;
  const hostNetwork = found.HostConfig.NetworkMode === "host" || "host" in (found.NetworkSettings?.Networks ?? {});
  const { startedAt, limit, task } = lifeOf(found);
  const container = { id, pid: found.State.Pid, hostNetwork, startedAt, limit };
  if (!task) return container;
  const requested = new Set(found.HostConfig.Mounts?.map((mount) => mount.Source));
  const mounts = await Promise.all((found.Mounts ?? []).map((mount) => describeMount(client, mount, requested)));
  mounts.sort((a, b) => (a.target < b.target ? -1 : 1));
  const healthCheck = Boolean(found.State.Health);
  // On the default bridge and the ingress network, a task calls no service.
  const addresses = Object.entries(found.NetworkSettings?.Networks ?? {})
    .filter(([name]) => name !== "bridge" && name !== "ingress")
    .flatMap(([, end]) =>
      [end?.IPAddress, end?.GlobalIPv6Address].flatMap((ip) => (ip ? `${end?.NetworkID}/${ip}` : [])),
    )
    .slice(0, REPORT_LIMITS.mounts);
  const imageId = found.Image ? shortDigest(found.Image) : undefined;
  return { ...container, task: { ...task, mounts, healthCheck, imageId, addresses } };
}
