import { groupBy, indexBy } from "../../base/collections.js";
import { UserError } from "../../base/errors.js";
import { nameList, printable, shellWord } from "../../base/text.js";
import { label, labelList } from "../../cluster/labels.js";
import { whyOneShot } from "../../cluster/pins.js";
import { Placement } from "../../cluster/placement.js";
import type { Move } from "../../cluster/plan.js";
import type { Node, Service } from "../../cluster/snapshot.js";
import { whyStateful } from "../../cluster/stateful-images.js";
import type { LiveService, Swarm } from "../../cluster/swarm.js";
import type { Observation } from "../observing/observer.js";
import { anonymousVolumes } from "./data.js";
import { type Fate, fateOf } from "./fate.js";
import { type Comeback, comebackOf } from "./restarts.js";
import { type Objection, planTie } from "./tie-plan.js";
import { readWaits, type Wait } from "./waits.js";

/** What Swarm's own drain would do to each service on a node, and what must be done or refused to make that safe. */

export type DrainRefusal = Objection & { service: string };

export type Forecast = {
  /** By service name. */
  fates: Map<string, Fate>;
  /** `isNew` is false where an earlier drain's tie is in place, and only its record changes. */
  ties: { service: LiveService; wait: Wait; isNew: boolean }[];
  refusals: DrainRefusal[];
};

const isJob = ({ mode }: Service): boolean => mode.endsWith("job");
const mayRestart = (service: Service): boolean => /^(overlap|restart)$/i.test(label(service, "move") ?? "");
const set = ({ name }: Service, setting: string): string => `swarmopt set ${shellWord(name)} ${shellWord(setting)}`;

/** The observer looks at images only for the services that can move. */
async function inspected(swarm: Swarm, service: Service): Promise<Service> {
  const image = service.inspected || !service.image ? undefined : await swarm.inspectImage(service.image);
  if (!image) return service;
  const declared = new Set(service.mounts.map(({ target }) => target?.replace(/\/+$/, "")));
  const anonymous = image.mounts.filter(({ target }) => !declared.has(target?.replace(/\/+$/, "")));
  return { ...service, inspected: true, mounts: [...service.mounts, ...anonymous] };
}

function losesVolume(service: Service, node: Node): Objection | undefined {
  const targets = anonymousVolumes(service).map(({ target }) => target ?? "");
  if (targets.length > 0)
    return {
      reason: `Swarm would delete its anonymous volume at ${nameList(targets)} with the task`,
      remedy: `copy the data to a named volume and mount that, or give it up: ${set(service, `ignore-mounts=${[...labelList(service, "ignore-mounts"), ...targets].join(",")}`)}`,
    };
  if (service.inspected || mayRestart(service)) return undefined;
  return {
    reason: "it was never inspected, so it may have an anonymous volume, which Swarm would delete with the task",
    remedy: `run swarmopt agent on ${node.hostname}, or pull its image on this manager, or if it has none: ${set(service, "move=restart")}`,
  };
}

function runsAgain(service: Service, comebacks: readonly Comeback[]): Objection | undefined {
  if (!comebacks.some((comeback) => comeback === "yes" || comeback === "unsure")) return undefined;
  if (!whyOneShot(service) || whyStateful(service) || mayRestart(service) || service.restartAllowed) return undefined;
  return {
    reason: "it may be a batch (restart condition on-failure, no health check or port), and Swarm would run it again",
    remedy: `wait for it to finish, or if it may start again: ${set(service, "move=restart")}`,
  };
}

async function restartWindow(swarm: Swarm, { id, restartMaxAttempts }: LiveService): Promise<number | undefined> {
  if (!restartMaxAttempts) return undefined;
  const template = (await swarm.service(id))?.spec.TaskTemplate as { RestartPolicy?: { Window?: number } } | undefined;
  return (template?.RestartPolicy?.Window ?? 0) / 1e6;
}

export function refusalError({ hostname }: Node, refusals: readonly DrainRefusal[]): UserError {
  const causes = refusals.map(({ service, reason, remedy }) => `${service}: ${reason}. To go on, ${remedy}`);
  return new UserError(printable(`${hostname} was not drained. ${causes.join(". ")}`));
}

/** `moves` are to be made first. */
export async function forecastDrain(
  swarm: Swarm,
  { snapshot, state, now }: Pick<Observation, "snapshot" | "state" | "now">,
  node: Node,
  moves: readonly Move[] = [],
): Promise<Forecast> {
  const placement = new Placement(snapshot);
  const waits = indexBy(await readWaits(swarm), ({ serviceId }) => serviceId);
  const tasksOf = groupBy(state.tasks, ({ serviceId }) => serviceId);
  const moved = new Set(moves.map(({ task }) => task));
  const staying = new Set(snapshot.tasks.map(({ id }) => id).filter((id) => !moved.has(id)));
  const forecast: Forecast = { fates: new Map(), ties: [], refusals: [] };
  for (const live of state.services) {
    const tasks = tasksOf.get(live.id) ?? [];
    const here = tasks.filter((task) => task.nodeId === node.id && staying.has(task.id));
    if (here.length === 0) continue;
    const seen = placement.services.get(live.name)!;
    if (isJob(seen)) {
      forecast.fates.set(live.name, fateOf({ placement, node, service: seen, comebacks: [] }));
      continue;
    }
    const service = await inspected(swarm, seen);
    const windowMs = await restartWindow(swarm, live);
    const comebacks = here.map((task) => comebackOf(live, task, tasks, { windowMs, now }));
    const isReplaced = service.mode === "replicated" && service.restartCondition !== "none";
    const earlier = waits.get(live.id);
    const plan = isReplaced ? planTie({ snapshot, state, node, service, live, tasks, earlier }) : {};
    const objections = [losesVolume(service, node), runsAgain(service, comebacks), plan.objection];
    for (const objection of objections) if (objection) forecast.refusals.push({ service: live.name, ...objection });
    if (plan.wait) forecast.ties.push({ service: live, wait: plan.wait, isNew: !earlier || !live.tiedTo });
    forecast.fates.set(live.name, fateOf({ placement, node, service, comebacks, data: plan.data }));
  }
  return forecast;
}
