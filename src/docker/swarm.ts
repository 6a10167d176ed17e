import { z } from "zod";
import { UserError } from "../base/errors.js";
import { isPlainReference, type RegistryAnswer } from "../cluster/images.js";
import type { Labels } from "../cluster/snapshot.js";
import type { NodeSpec, ServiceSpec } from "../cluster/specs.js";
import { visibleSettings, withStoredSettings } from "../cluster/stored-settings.js";
import {
  type Inspection,
  type JobApi,
  type LiveNode,
  type LiveTask,
  type StoredNode,
  type StoredRecord,
  type StoredService,
  type Swarm,
  type SwarmChange,
  SwarmError,
  type SwarmState,
} from "../cluster/swarm.js";
import { AGENT_LABEL, isOwnService } from "../protocol/agent-service.js";
import { connectDocker, type DockerClient } from "./client.js";
import { NOT_A_MANAGER, NOT_A_SWARM } from "./failures.js";
import { DockerJobs } from "./jobs.js";
import { hasHealthCheck, liveNodes, liveService, liveTask } from "./live.js";
import { askRegistry } from "./registry.js";
import * as schemas from "./schemas.js";
import { parse, parseList } from "./schemas.js";

const path = (collection: string, id: string): string => `/${collection}/${encodeURIComponent(id)}`;

function unless(...kinds: SwarmError["kind"][]): (error: unknown) => undefined {
  return (error) => {
    if (kinds.some((kind) => SwarmError.is(error, kind))) return undefined;
    throw error;
  };
}

type ServiceObject = z.infer<typeof schemas.serviceSchema>;

const isUsers = ({ Spec }: ServiceObject): boolean => !isOwnService(Spec.Labels);
const agentTaskSchema = z.object({
  Spec: z.object({ ContainerSpec: z.object({ Labels: z.object({ [AGENT_LABEL]: z.string() }) }) }),
});
const changeSchema = z.object({ Type: z.enum(["service", "node"]), Actor: z.object({ ID: z.string() }) });

const BATCH = { tasks: 1000, services: 200 };

/** The services' ids, in groups whose tasks make an answer of moderate size. */
function inBatches(services: readonly ServiceObject[], nodeCount: number): string[][] {
  const batches: string[][] = [];
  let tasks = Infinity;
  for (const { ID, Spec } of services) {
    if (tasks >= BATCH.tasks || batches.at(-1)!.length >= BATCH.services) {
      batches.push([]);
      tasks = 0;
    }
    batches.at(-1)!.push(ID);
    tasks += schemas.modeSchema.safeParse(Spec).data?.Mode.Replicated.Replicas ?? nodeCount;
  }
  return batches;
}

/** A swarm, through one of its managers. */
export class DockerSwarm implements Swarm {
  readonly jobs: JobApi;

  constructor(private readonly docker: DockerClient) {
    this.jobs = new DockerJobs(docker);
  }

  /** Real tasks take 2 kB each and Swarm keeps ended ones too, so a large swarm's are read a few services at a time. */
  private async *taskLists(services: readonly ServiceObject[], nodeCount: number): AsyncGenerator {
    const batches = inBatches(services, nodeCount);
    if (batches.length <= 1) return yield await this.docker.get("/tasks");
    const list = (service: string[]): Promise<unknown> => this.docker.find("/tasks", { filters: { service } });
    for (const batch of batches) {
      const found = await list(batch);
      if (found !== undefined) yield found;
      // One of them has just been removed, which fails the whole call.
      else for (const id of batch) yield await list([id]);
    }
  }

  async read(): Promise<SwarmState> {
    const [info, nodes, services, stored] = await Promise.all([
      this.docker.get("/info"),
      this.nodes(),
      this.docker.get("/services").then((found) => parseList(schemas.serviceSchema, found, "services").filter(isUsers)),
      visibleSettings(this),
    ]);
    const { Cluster, NodeID } = parse(schemas.infoSchema, info, "info").Swarm;
    const tasks: LiveTask[] = [];
    const drivers = new Map(services.map(({ ID }) => [ID, new Set<string>()]));
    for await (const found of this.taskLists(services, nodes.length))
      for (const task of parseList(schemas.taskSchema, found, "tasks")) {
        // The others are our own jobs and agents, and plain containers' attachments to overlay networks.
        if (drivers.has(task.ServiceID)) tasks.push(liveTask(task));
        if (task.DesiredState === "running")
          for (const { Network } of task.NetworksAttachments)
            drivers.get(task.ServiceID)?.add(Network.DriverState.Name);
      }
    return {
      swarmId: Cluster.ID,
      localNodeId: NodeID,
      nodes,
      services: withStoredSettings(
        services.map((each) => liveService(each, [...drivers.get(each.ID)!])),
        stored,
      ),
      tasks,
    };
  }

  async nodes(): Promise<LiveNode[]> {
    return liveNodes(parseList(schemas.nodeSchema, await this.docker.get("/nodes"), "nodes"));
  }

  async inspectImage(image: string): Promise<Inspection | undefined> {
    if (!isPlainReference(image)) return undefined;
    const found = await this.docker.get(`/images/${image}/json`).catch(unless("missing", "forbidden"));
    if (found === undefined) return undefined;
    const { Volumes, Healthcheck } = parse(schemas.imageSchema, found, "image").Config;
    return {
      mounts: Object.keys(Volumes ?? {}).map((target) => ({ type: "volume", target, readOnly: false, shared: false })),
      healthCheck: hasHealthCheck(Healthcheck) ?? false,
    };
  }

  askRegistry(image: string): Promise<RegistryAnswer> {
    return askRegistry(this.docker, image);
  }

  /** Never with `insertDefaults`: writing those back can restart every task. */
  async service(id: string): Promise<StoredService | undefined> {
    const found = await this.docker.find(path("services", id));
    if (found === undefined) return undefined;
    const { ID, Version, Spec, PreviousSpec, UpdateStatus, UpdatedAt } = parse(schemas.serviceSchema, found, "service");
    const previousSpec = PreviousSpec ?? undefined;
    const update = { updateState: UpdateStatus.State, updateStartedAt: UpdateStatus.StartedAt || undefined };
    return { id: ID, version: Version.Index, spec: Spec, previousSpec, updatedAt: UpdatedAt, ...update };
  }

  /** Sends no credentials, so the engine keeps those that it has for the registry. */
  async updateService({ id, version }: StoredService, spec: ServiceSpec): Promise<void> {
    await this.docker.post(`${path("services", id)}/update`, { version }, spec);
  }

  async rollBackService({ id, version, spec }: StoredService): Promise<void> {
    await this.docker.post(`${path("services", id)}/update`, { version, rollback: "previous" }, spec);
  }

  async node(id: string): Promise<StoredNode | undefined> {
    const found = await this.docker.find(path("nodes", id));
    if (found === undefined) return undefined;
    const { ID, Version, Spec, ManagerStatus } = parse(schemas.storedNodeSchema, found, "node");
    return { id: ID, version: Version.Index, spec: Spec, leader: ManagerStatus.Leader };
  }

  async updateNode({ id, version }: StoredNode, spec: NodeSpec): Promise<void> {
    await this.docker.post(`${path("nodes", id)}/update`, { version }, spec);
  }

  async tasks(of: "service" | "node", id: string): Promise<LiveTask[]> {
    const found = await this.docker.find("/tasks", { filters: { [of]: [id] } });
    const listed = parseList(z.unknown(), found, "tasks");
    // No drain or move waits for our own agent.
    const wanted = of === "node" ? listed.filter((task) => !agentTaskSchema.safeParse(task).success) : listed;
    return parseList(schemas.taskSchema, wanted, "tasks").map(liveTask);
  }

  async *changes(signal: AbortSignal): AsyncGenerator<SwarmChange> {
    for await (const line of this.docker.lines("/events", { filters: { type: ["service", "node"] } }, signal)) {
      const { Type, Actor } = parse(changeSchema, JSON.parse(line), "event");
      yield { of: Type, id: Actor.ID };
    }
  }

  async records(prefix: string): Promise<StoredRecord[]> {
    const found = await this.docker.get("/configs", { filters: { name: [prefix] } });
    return parseList(schemas.configSchema, found, "configs").map(({ ID, Version, Spec }) => ({
      id: ID,
      version: Version.Index,
      name: Spec.Name,
      labels: Spec.Labels,
      data: Buffer.from(Spec.Data, "base64").toString(),
    }));
  }

  async createRecord(name: string, labels: Labels, data: string): Promise<void> {
    await this.docker.post(
      "/configs/create",
      {},
      { Name: name, Labels: labels, Data: Buffer.from(data).toString("base64") },
    );
  }

  async updateRecord({ id, version, name }: StoredRecord, labels: Labels): Promise<void> {
    await this.docker.post(`${path("configs", id)}/update`, { version }, { Name: name, Labels: labels });
  }

  async removeRecord({ id }: StoredRecord): Promise<void> {
    await this.docker.delete(path("configs", id)).catch(unless("missing"));
  }
}

/** Connects to a manager, through `docker` if given. */
export async function connectSwarm(docker?: DockerClient): Promise<Swarm> {
  const client = docker ?? (await connectDocker());
  const { LocalNodeState, ControlAvailable } = parse(schemas.infoSchema, await client.get("/info"), "info").Swarm;
  if (LocalNodeState === "inactive" || LocalNodeState === "") throw new UserError(NOT_A_SWARM);
  if (LocalNodeState === "active" && !ControlAvailable) {
    // A manager that is still starting says the same, and only its refusal of a call tells the two apart.
    await client.get("/nodes");
    throw new UserError(NOT_A_MANAGER);
  }
  return new DockerSwarm(client);
}
