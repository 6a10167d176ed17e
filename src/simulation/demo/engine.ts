import { SwarmError } from "../../cluster/swarm.js";
import { digest, markOf, type NodeSpec, type ServiceSpec, TARGET_LABEL } from "../../cluster/specs.js";
import { STACK_LABEL } from "../../cluster/labels.js";
import type { Load } from "../../cluster/snapshot.js";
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
  Status: { State: string; Err?: string; Timestamp?: string };
  Spec: ServiceSpec["TaskTemplate"];
};

const START_UP = 1500;
/** Swarm keeps this many of a slot's tasks. */
const TASK_HISTORY = 5;

/** Every sixth node came after the tasks were dealt out, and is empty. */
export const isLatecomer = (index: number): boolean => index % 6 === 5;

const pinned = (image: string): string => `${image}@sha256:${digest(image)}`;

const amounts = ({ cpu, memory }: Load): object => ({ NanoCPUs: cpu * 1e9, MemoryBytes: memory });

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

function serviceObject(service: DemoService): Stored<ServiceSpec> {
  const { name, stack, replicas, image, labels, volume, limits, reservations, constraints } = service;
  const Mounts = volume === undefined ? [] : [{ Type: "volume", Source: `${stack}_${volume}`, Target: "/data" }];
  const ContainerSpec = { Image: pinned(image), Mounts, StopGracePeriod: 1e10 };
  const Spec = {
    Name: name,
    Labels: { ...labels, [STACK_LABEL]: stack },
    Mode: { Replicated: { Replicas: replicas } },
    TaskTemplate: {
      ContainerSpec,
      Placement: constraints ? { Constraints: constraints } : {},
      ...(limits && reservations && { Resources: { Limits: amounts(limits), Reservations: amounts(reservations) } }),
    },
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
  private readonly startUp: number;

  /** Tasks are dealt out by count, as Swarm would. */
  constructor(world: World) {
    this.startUp = world.startUp ?? START_UP;
    this.nodes = world.nodes.map(nodeObject);
    this.services = world.services.map(serviceObject);
    const hosts = this.nodes.filter((_, index) => !isLatecomer(index));
    world.services.forEach(({ replicas, node }, index) => {
      for (let slot = 1; slot <= replicas; slot++)
        this.addTask(this.services[index]!, node ?? hosts[this.tasks.length % hosts.length]!.ID, slot, "running");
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

  /** The owner changes a service's image. */
  deploy(name: string, tag: string, at: number): void {
    const service = this.services.find(({ ID }) => ID === name)!;
    const Spec = structuredClone(service.Spec);
    const container = Spec.TaskTemplate.ContainerSpec!;
    container.Image = pinned(container.Image!.replace(/[:@].*/, `:${tag}`));
    const Version = { Index: service.Version.Index + 1 };
    Object.assign(service, { Spec, PreviousSpec: service.Spec, Version, UpdatedAt: new Date(at).toISOString() });
  }

  /** The one task of a service fails, and Swarm starts another, which never becomes healthy. */
  crash(name: string, at: number): void {
    const own = this.tasks.filter(({ ServiceID }) => ServiceID === name);
    const [task, Timestamp] = [own.at(-1)!, new Date(at).toISOString()];
    Object.assign(task, {
      DesiredState: "shutdown",
      Status: { State: "failed", Err: "task: non-zero exit (1)", Timestamp },
    });
    if (own.length >= TASK_HISTORY) this.tasks = this.tasks.filter((each) => each !== own[0]);
    this.addTask(
      this.services.find(({ ID }) => ID === name)!,
      task.NodeID,
      task.Slot,
      "starting",
    ).CreatedAt = Timestamp;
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
    }, this.startUp);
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
