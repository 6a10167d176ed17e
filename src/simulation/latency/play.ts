import type { Targets } from "../../allocation/types.js";
import { Random } from "../../base/random.js";
import { startAgent } from "./agent.js";
import { Clients, type Served, type Stage } from "./clients.js";
import { Clock } from "./clock.js";
import { type BatchJob, type Machine, type Scene, type SceneService, servicesIn, stepAt } from "./scene.js";
import { type Counters, difference, Host, type Setting, Task } from "./task.js";

/** Targets for the fast loop, or a fixed setting for each service, by name. With neither, there are no limits. */
export type Control = { targets?: Targets; fixed?: ReadonlyMap<string, Setting> };

export type HostUse = { machine: Machine; tasks: { service: SceneService; counters: Counters }[] };

/** One interval of `length` milliseconds. Its open requests may still be answered while `clock` runs on. */
export type Played = { scene: Scene; clock: Clock; length: number; hosts: HostUse[]; clients: Served[] };

function work(job: BatchJob, task: Task, stage: Stage): void {
  const again = (): void => work(job, task, stage);
  const { level, left } = stage.levelAt(job.activity);
  if (level === 0) stage.clock.after(left, again);
  else if (job.diskBytes > 0) task.compute(job.cpu, () => task.disk.write(job.diskBytes, again));
  else task.compute(job.cpu, again);
}

/** Plays a scene event by event. One seed gives the same requests under any control. */
export class Simulation {
  private readonly clock = new Clock();
  private readonly hosts: Host[];
  private readonly clients: Clients[];
  private targets: Targets | undefined;

  constructor(
    private readonly scene: Scene,
    seed: number,
  ) {
    const { clock } = this;
    const seeds = new Random(seed);
    const stream = (): Random => new Random(seeds.below(2 ** 32));
    this.hosts = scene.machines.map((machine) => new Host(clock, machine, stream()));
    const services = new Map(
      servicesIn(scene).map((service) => {
        const tasks = service.nodes.map((node) => new Task(service, this.hosts[node]!));
        return [service.name, { tasks, calls: 0 }];
      }),
    );
    const stage: Stage = {
      clock,
      hop: scene.machines[0]!.hop,
      levelAt: (schedule) => stepAt(schedule, clock.now),
      taskFor: (name) => {
        const service = services.get(name)!;
        return service.tasks[service.calls++ % service.tasks.length]!;
      },
    };
    this.clients = scene.applications.map((application) => new Clients(application, stage, stream(), stream()));
    for (const job of scene.batch)
      for (const task of services.get(job.name)!.tasks)
        for (let thread = 0; thread < job.threads; thread++) work(job, task, stage);
    for (const host of this.hosts) startAgent(host, () => this.targets);
  }

  /** Plays the next `length` milliseconds. Queues and the fast loop's memory carry over. */
  play({ targets, fixed }: Control, length: number): Played {
    const { scene, clock } = this;
    const tasks = this.hosts.flatMap((host) => host.tasks);
    this.targets = targets;
    if (!targets) for (const task of tasks) task.set(fixed?.get(task.service.name) ?? {});
    const before = new Map(tasks.map((task) => [task, task.counters]));
    clock.runUntil(clock.now + length);
    const hosts = this.hosts.map((host) => ({
      machine: host.machine,
      tasks: host.tasks.map((task) => ({
        service: task.service,
        counters: difference(task.counters, before.get(task)!),
      })),
    }));
    return { scene, clock, length, hosts, clients: this.clients.map((clients) => clients.take()) };
  }
}
