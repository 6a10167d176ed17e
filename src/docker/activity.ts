import { z } from "zod";
import { groupBy } from "../base/collections.js";
import type { Activity, ActivityQuery, WatchedService } from "../cluster/activity.js";
import { changedFields, deployOf } from "../cluster/deploys.js";
import { digest, isJob, markOf, ownerSpec } from "../cluster/specs.js";
import type { LiveTask } from "../cluster/swarm.js";
import { tieOf } from "../cluster/tie.js";
import { isOwnService } from "../protocol/agent-service.js";
import type { DockerClient } from "./client.js";
import { liveNodes, liveTask } from "./live.js";
import { nodeSchema, parse, parseList, serviceSchema, taskSchema } from "./schemas.js";

/** The running tasks and the services in one request. Swarm keeps up to four ended tasks beside each running one. */
const BATCH = { tasks: 200, services: 100 };
/** With a longer restart delay, in nanoseconds, a service that exits is being run on a schedule. */
const SCHEDULED = 30e9;

const listedSchema = z.looseObject({
  ID: z.string(),
  Version: z.object({ Index: z.number() }),
  UpdateStatus: z.looseObject({ StartedAt: z.string().nullish() }).nullish(),
  ServiceStatus: z.object({ RunningTasks: z.number(), DesiredTasks: z.number() }).nullish(),
});
const restartSchema = z.object({ Condition: z.string().default("any"), Delay: z.number().default(0) });

type Listed = z.infer<typeof listedSchema>;
type Entry = { service: WatchedService; size: number; isShort: boolean };

/** Undefined for swarmopt's own jobs and agents. */
function watchedService(listed: Listed): WatchedService | undefined {
  const { ID, CreatedAt, UpdatedAt, Spec, PreviousSpec, UpdateStatus } = parse(serviceSchema, listed, "service");
  if (isOwnService(Spec.Labels)) return undefined;
  const startedAt = Date.parse(listed.UpdateStatus?.StartedAt ?? "") || undefined;
  const restart = restartSchema.safeParse((Spec.TaskTemplate as { RestartPolicy?: unknown }).RestartPolicy).data;
  const isOurs = markOf(Spec) !== undefined || markOf(PreviousSpec ?? undefined) !== undefined;
  // To restore what `docker service rollback` returns to, a tie puts the deploy before in place for a moment.
  const isInterim = PreviousSpec && tieOf(Spec)?.interim === digest(ownerSpec(PreviousSpec));
  const [spec, previous] = isInterim ? [PreviousSpec, Spec] : [Spec, PreviousSpec ?? undefined];
  return {
    id: ID,
    name: Spec.Name,
    createdAt: CreatedAt,
    // Swarm's notes on a rollout count as updates too.
    writtenAt: startedAt ?? UpdatedAt,
    deploy: deployOf(spec),
    previous: previous && deployOf(previous),
    changes: previous ? changedFields(previous, spec) : [],
    rollout: UpdateStatus.State && startedAt && !isOurs ? { state: UpdateStatus.State, startedAt } : undefined,
    mayEnd: isJob(Spec) || (restart !== undefined && (restart.Condition !== "any" || restart.Delay >= SCHEDULED)),
  };
}

/** Swarm and runc quote the variable that they cannot take, value and all. */
function withoutEnvironment(task: LiveTask): LiveTask {
  return { ...task, error: task.error?.replace(/(expanding env|environment variable|setenv)\b.*/is, "$1") };
}

function inBatches(entries: readonly Entry[]): Entry[][] {
  const batches: Entry[][] = [];
  let tasks = Infinity;
  for (const entry of entries) {
    if (tasks >= BATCH.tasks || batches.at(-1)!.length >= BATCH.services) {
      batches.push([]);
      tasks = 0;
    }
    batches.at(-1)!.push(entry);
    tasks += entry.size;
  }
  return batches;
}

/**
 * Reads the swarm for the timeline, cheaply enough to do so every few seconds. Of a large swarm it reads the tasks of
 * the services that lack a replica, and of one batch of the others in turn.
 */
export class ActivityWatch {
  private parsed = new Map<string, WatchedService | undefined>();
  private nodeStates = "";
  private turn = 0;

  constructor(private readonly docker: DockerClient) {}

  private entriesOf(listed: readonly Listed[], nodeCount: number): Entry[] {
    const known = this.parsed;
    this.parsed = new Map();
    return listed.flatMap((each) => {
      const key = `${each.ID} ${each.Version.Index}`;
      const service = known.has(key) ? known.get(key) : watchedService(each);
      this.parsed.set(key, service);
      if (!service) return [];
      const { RunningTasks = 0, DesiredTasks = 0 } = each.ServiceStatus ?? {};
      return { service, size: service.deploy.replicas ?? nodeCount, isShort: RunningTasks < DesiredTasks };
    });
  }

  /** Undefined if one of the services has just been removed, which fails the whole call. */
  private async tasksOf(batch: readonly Entry[]): Promise<Map<string, LiveTask[]> | undefined> {
    const found = await this.docker.find("/tasks", { filters: { service: batch.map(({ service }) => service.id) } });
    if (found === undefined) return undefined;
    return groupBy(
      parseList(taskSchema, found, "tasks").map(liveTask).map(withoutEnvironment),
      (task) => task.serviceId,
    );
  }

  read = async ({ all, urgent }: ActivityQuery): Promise<Activity> => {
    const at = Date.now();
    const [listed, nodes] = await Promise.all([
      this.docker.get("/services", { status: true }).then((found) => parseList(listedSchema, found, "services")),
      this.docker.get("/nodes").then((found) => liveNodes(parseList(nodeSchema, found, "nodes"))),
    ]);
    const entries = this.entriesOf(listed, nodes.length);
    // Only the tasks say which services a node took down with it.
    const nodeStates = nodes
      .map(({ id, state }) => `${id} ${state}`)
      .sort()
      .join();
    const batches = inBatches(entries);
    const inTurn = new Set(batches[this.turn++ % batches.length]);
    const isWanted = (entry: Entry): boolean =>
      all || nodeStates !== this.nodeStates || entry.isShort || urgent.has(entry.service.id) || inTurn.has(entry);

    const tasks = new Map<string, LiveTask[]>();
    for (const batch of inBatches(entries.filter(isWanted))) {
      const found = await this.tasksOf(batch);
      if (found) for (const { service } of batch) tasks.set(service.id, found.get(service.id) ?? []);
    }
    this.nodeStates = nodeStates;
    return { at, nodes, services: entries.map(({ service }) => ({ ...service, tasks: tasks.get(service.id) })) };
  };
}
