import { groupBy, indexBy } from "../../../base/collections.js";
import { UserError } from "../../../base/errors.js";
import { printable } from "../../../base/text.js";
import type { CurableBlocker } from "../../../cluster/blocker.js";
import { BY_DIGEST, imageVerdict, whyImageIsUnknown } from "../../../cluster/likeness.js";
import { Placement } from "../../../cluster/placement.js";
import type { Move } from "../../../cluster/plan.js";
import type { Node, Service } from "../../../cluster/snapshot.js";
import type { LiveService, Swarm } from "../../../cluster/swarm.js";
import { withDataHeld } from "../../../policy/policy.js";
import type { Controller } from "../../controller.js";
import { isWanted } from "../slots.js";
import type { RegistryQuery } from "../../observing/images.js";
import type { Observation } from "../../observing/observer.js";
import { type Fate, fateOf, refugesOf } from "./fate.js";
import {
  changesCode,
  type DrainRefusal,
  interruptsJob,
  isJob,
  jobsRunOnReturn,
  losesVolume,
  runsAgain,
} from "./objections.js";
import { comebackOf } from "./restarts.js";
import { planTie } from "./tie-plan.js";
import { readWaits, type Wait } from "./waits.js";

/** What Swarm's own drain would do to each service on a node, and what must be done or refused to make that safe. */

export type Forecast = {
  /** By service name. */
  fates: Map<string, Fate>;
  /** `isNew` is false where an earlier drain's tie is in place, and only its record changes. */
  ties: { service: LiveService; wait: Wait; isNew: boolean }[];
  refusals: DrainRefusal[];
  /** What could not be checked, a sentence each. */
  doubts: string[];
};

/** The observer looks at images only for the services that can move. */
async function inspected(swarm: Swarm, service: Service): Promise<Service> {
  const image = service.inspected || !service.image ? undefined : await swarm.inspectImage(service.image);
  if (!image) return service;
  const declared = new Set(service.mounts.map(({ target }) => target?.replace(/\/+$/, "")));
  const anonymous = image.mounts.filter(({ target }) => !declared.has(target?.replace(/\/+$/, "")));
  return { ...service, inspected: true, mounts: [...service.mounts, ...anonymous] };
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

/** Asks the registries too, since a service on the node may start elsewhere, by a move or by Swarm's own drain. */
export async function observeForDrain(
  { swarm, observer, settings }: Pick<Controller, "swarm" | "observer" | "settings">,
  node: Node,
  before: RegistryQuery["before"],
): Promise<Observation> {
  const { services, tasks } = await swarm.read();
  const present = new Set(
    tasks.filter((task) => task.nodeId === node.id && isWanted(task)).map((task) => task.serviceId),
  );
  const names = services.filter(({ id, mode }) => mode === "replicated" && present.has(id)).map(({ name }) => name);
  const observation = await observer.observe(settings, { services: names, before });
  return { ...observation, snapshot: withDataHeld(observation.snapshot) };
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
  const forecast: Forecast = { fates: new Map(), ties: [], refusals: [], doubts: [] };
  const refuse = (service: string, ...objections: (CurableBlocker | undefined)[]): void => {
    for (const objection of objections) if (objection) forecast.refusals.push({ service, ...objection });
  };
  for (const live of state.services) {
    const tasks = tasksOf.get(live.id) ?? [];
    const here = tasks.filter((task) => task.nodeId === node.id && staying.has(task.id));
    if (here.length === 0) continue;
    const seen = placement.services.get(live.name)!;
    if (isJob(seen)) {
      refuse(live.name, interruptsJob(seen, tasks, node));
      forecast.fates.set(live.name, fateOf({ placement, node, service: seen, comebacks: [] }));
      continue;
    }
    const service = await inspected(swarm, seen);
    const windowMs = await restartWindow(swarm, live);
    const comebacks = here.map((task) => comebackOf(live, task, tasks, { windowMs, now }));
    const isReplaced = service.mode === "replicated" && service.restartCondition !== "none";
    const earlier = waits.get(live.id);
    const plan = isReplaced ? planTie({ snapshot, state, node, service, live, tasks, earlier }) : {};
    const facts = { placement, node, service, comebacks, data: plan.data };
    const refuges = isReplaced ? refugesOf(facts) : [];
    refuse(
      live.name,
      losesVolume(service, node),
      runsAgain(service, comebacks),
      changesCode(service, refuges),
      plan.objection,
    );
    if (refuges.some(({ id }) => imageVerdict(service, id) === "unknown"))
      forecast.doubts.push(`${live.name}: ${whyImageIsUnknown(service)}. To be sure, ${BY_DIGEST}.`);
    if (plan.wait) forecast.ties.push({ service: live, wait: plan.wait, isNew: !earlier || !live.tiedTo });
    forecast.fates.set(live.name, fateOf(facts));
  }
  forecast.refusals.push(...jobsRunOnReturn(state, placement.services, node));
  return forecast;
}
