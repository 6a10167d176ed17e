import { SwarmError } from "../../cluster/swarm.js";
import { digest, markOf, type NodeSpec, type ServiceSpec, TARGET_LABEL } from "../../cluster/specs.js";
import { STACK_LABEL } from "../../cluster/labels.js";
import type { DockerClient, Query } from "../../docker/client.js";
import type { DemoNode, DemoService, World } from "./world.js";

type Stored<Spec> = { ID: string; Version: { Index: number }; UpdatedAt?: string; Spec: Spec; PreviousSpec?: Spec };
type ConfigSpec = { Name: string; Labels: object; Data?: string };

export type DemoTask = {
  ID: string;
  ServiceID: string;
  NodeID: string;
  Slot: number;
  CreatedAt: string;
  DesiredState: string;
  Status: { State: string };
  Spec: ServiceSpec["TaskTemplate"];
};

const START_UP = 1500;

function nodeObject({ id, hostname, manager, cpu, memory, labels }: DemoNode, index: number): Stored<NodeSpec> {
  const facts = {
    Spec: { Role: manager ? "manager" : "worker", Availability: "active", Labels: labels },
    Description: {
      Hostname: hostname,
      Resources: { NanoCPUs: cpu * 1e9, MemoryBytes: memory },
      Engine: { EngineVersion: "29.7.0" },
    },
    Status: { State: "ready" },
    ManagerStatus: manager ? { Leader: index === 0, Reachability: "reachable" } : null,
  };
  return { ID: id, Version: { Index: 1 }, ...facts };
}

function serviceObject({ name, stack, replicas, image, labels, volume }: DemoService): Stored<ServiceSpec> {
  const Mounts = volume === undefined ? [] : [{ Type: "volume", Source: `${stack}_${volume}`, Target: "/data" }];
  const ContainerSpec = { Image: `${image}@sha256:${digest(image)}`, Mounts, StopGracePeriod: 1e10 };
  const Spec = {
    Name: name,
    Labels: { ...labels, [STACK_LABEL]: stack },
    Mode: { Replicated: { Replicas: replicas } },
    TaskTemplate: { ContainerSpec, Placement: {} },
  };
  return { ID: name, Version: { Index: 1 }, Spec };
}

/** As much of a manager's API as swarmopt uses, and as much of Swarm's updater as a move that succeeds needs. */
export class DemoEngine implements DockerClient {
  readonly apiVersion = "1.55";
  readonly engineVersion = "29.7.0";
  tasks: DemoTask[] = [];
  private readonly nodes: Stored<NodeSpec>[];
  private readonly services: Stored<ServiceSpec>[];
  private configs: Stored<ConfigSpec>[] = [];
  private serial = 0;

  /** Tasks are dealt out by count, as Swarm would, while every sixth node was down. */
  constructor(world: World) {
    this.nodes = world.nodes.map(nodeObject);
    this.services = world.services.map(serviceObject);
    const hosts = this.nodes.filter((_, index) => index % 6 !== 5);
    world.services.forEach(({ replicas }, index) => {
      for (let slot = 1; slot <= replicas; slot++)
        this.addTask(this.services[index]!, hosts[this.tasks.length % hosts.length]!.ID, slot, "running");
    });
  }

  private addTask({ ID, Spec }: Stored<ServiceSpec>, NodeID: string, Slot: number, State: string): DemoTask {
    const CreatedAt = new Date().toISOString();
    const task = {
      ID: `task-${++this.serial}`,
      ServiceID: ID,
      NodeID,
      Slot,
      CreatedAt,
      DesiredState: "running",
      Status: { State },
      Spec: Spec.TaskTemplate,
    };
    this.tasks.push(task);
    return task;
  }

  /** Replaces one task that the new constraints rule out, start-first. */
  private rollOut(service: Stored<ServiceSpec>): void {
    const isBarred = (id: string): boolean =>
      service.Spec.TaskTemplate.Placement?.Constraints?.includes(`node.id != ${id}`) ?? false;
    const own = this.tasks.filter((task) => task.ServiceID === service.ID && task.DesiredState === "running");
    const old = own.find((task) => isBarred(task.NodeID));
    const open = this.nodes.filter(({ ID, Spec }) => !isBarred(ID) && Spec.Availability === "active");
    const target =
      open.find(({ Spec }) => Spec.Labels?.[TARGET_LABEL]) ??
      open.find(({ ID }) => own.every((task) => task.NodeID !== ID));
    if (!old || !target || own.some((task) => task.Status.State !== "running")) return;
    this.tasks = this.tasks.filter((task) => task.ServiceID !== service.ID || task.DesiredState === "running");
    const replacement = this.addTask(service, target.ID, old.Slot, "starting");
    setTimeout(() => {
      replacement.Status = { State: "running" };
      Object.assign(old, { DesiredState: "shutdown", Status: { State: "shutdown" } });
    }, START_UP);
  }

  private collection(name: string | undefined): Stored<object>[] {
    return name === "nodes" ? this.nodes : name === "services" ? this.services : name === "configs" ? this.configs : [];
  }

  private read(path: string, query: Query = {}): unknown {
    const [, kind, id] = path.split("/");
    const { service, node, name = [""] } = (query.filters ?? {}) as Record<string, string[] | undefined>;
    if (kind === "info")
      return {
        Swarm: { NodeID: this.nodes[0]!.ID, LocalNodeState: "active", ControlAvailable: true, Cluster: { ID: "demo" } },
      };
    if (kind === "tasks")
      return this.tasks.filter(
        (task) => (service?.includes(task.ServiceID) ?? true) && (node?.includes(task.NodeID) ?? true),
      );
    if (id !== undefined) return this.collection(kind).find(({ ID }) => ID === id);
    return kind === "configs"
      ? this.configs.filter(({ Spec }) => Spec.Name.startsWith(name[0]!))
      : this.collection(kind);
  }

  find(path: string, query?: Query): Promise<unknown> {
    return Promise.resolve(structuredClone(this.read(path, query)));
  }

  async get(path: string, query?: Query): Promise<unknown> {
    const found = await this.find(path, query);
    if (found === undefined) throw new SwarmError("missing", `The demo has no ${path}.`);
    return found;
  }

  post(path: string, query: Query, body: object): Promise<unknown> {
    const [, kind, id] = path.split("/");
    const spec = JSON.parse(JSON.stringify(body)) as ConfigSpec;
    if (id === "create")
      return Promise.resolve(this.configs.push({ ID: `config-${++this.serial}`, Version: { Index: 1 }, Spec: spec }));
    const stored = this.collection(kind).find(({ ID }) => ID === id);
    if (!stored || stored.Version.Index !== query.version)
      return Promise.reject(new SwarmError("conflict", "Update out of sequence."));
    const Version = { Index: stored.Version.Index + 1 };
    Object.assign(stored, {
      Version,
      UpdatedAt: new Date().toISOString(),
      PreviousSpec: stored.Spec,
      Spec: kind === "configs" ? { ...stored.Spec, ...spec } : spec,
    });
    const service = this.services.find((each) => each === stored);
    if (service && markOf(service.Spec)) this.rollOut(service);
    return Promise.resolve(undefined);
  }

  /** It has no events to tell of. */
  async *lines(): AsyncGenerator<string> {}

  delete(path: string): Promise<unknown> {
    this.configs = this.configs.filter(({ ID }) => path !== `/configs/${ID}`);
    return Promise.resolve(undefined);
  }
}
