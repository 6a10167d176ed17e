import { plural } from "../../base/text.js";
import type { WatchedService } from "../../cluster/activity.js";
import { type Deploy, describeChanges, imageName } from "../../cluster/deploys.js";
import type { Event } from "../../store/events.js";
import { type Look, type Seen, type SeenService, sometime } from "./seen.js";

/** Finds what owners did to their services. */

type Step = { at: number; from: Deploy; to: Deploy; fields?: string[]; isRollback?: boolean; note?: string };

const keyOf = ({ digest, replicas }: Deploy): string => `${digest} ${replicas}`;

const isScaled = (from: Deploy, to: Deploy): boolean =>
  from.replicas !== undefined && to.replicas !== undefined && from.replicas !== to.replicas;

const differ = (from: Deploy, to: Deploy): boolean => from.digest !== to.digest || isScaled(from, to);

function stepEvents(subject: string, { at, from, to, fields = [], isRollback, note = "" }: Step): Event[] {
  const events: Event[] = [];
  if (from.digest !== to.digest) {
    const changes = [...describeChanges(from, to), ...fields];
    const message = `${subject} was ${isRollback ? "rolled back" : "deployed"}${changes.length > 0 ? `: ${changes.join(", ")}` : ""}.${note}`;
    events.push({ at, topic: "deploy", kind: isRollback ? "rolled-back" : "updated", subject, message });
  }
  if (isScaled(from, to)) {
    const message = `${subject} was scaled from ${from.replicas} to ${plural(to.replicas!, "replica")}.${note}`;
    events.push({ at, topic: "scale", kind: to.replicas! > from.replicas! ? "up" : "down", subject, message });
  }
  return events;
}

function creation({ name, createdAt, deploy, previous }: WatchedService): Event {
  // Once a service has been updated, Swarm no longer says what it began as.
  const replicas = deploy.replicas === undefined ? "" : `, with ${plural(deploy.replicas, "replica")}`;
  const message = `${name} was created${previous ? "" : ` from ${imageName(deploy)}${replicas}`}.`;
  return { at: createdAt, topic: "deploy", kind: "created", subject: name, message };
}

/** Swarm has the last two specs, so two writes between two looks are both found. */
function steps(
  { deploy, previous, changes, writtenAt, rollout }: WatchedService,
  seen: SeenService,
  look: Look,
): Step[] {
  const isRollback = rollout?.state.startsWith("rollback");
  const hasTwo = previous !== undefined && differ(previous, deploy);
  const isNew = hasTwo && (differ(seen.deploy, deploy) || !seen.earlier.includes(keyOf(previous)));
  if (!isNew) return [{ at: writtenAt, from: seen.deploy, to: deploy, isRollback, note: sometime(look) }];
  return [
    { at: writtenAt - 1, from: seen.deploy, to: previous, note: sometime(look) },
    { at: writtenAt, from: previous, to: deploy, fields: changes, isRollback },
  ];
}

function rolloutEvents({ name, rollout, previous }: WatchedService, { at }: Look, wasTold: boolean): Event[] {
  const event = { at, topic: "deploy", subject: name };
  if (rollout?.state.endsWith("paused")) {
    const message = `The ${rollout.state === "paused" ? "deploy" : "rollback"} of ${name} has paused, because a task failed.`;
    return [{ ...event, at: rollout.startedAt + 1, kind: "paused", message }];
  }
  // When Swarm rolls back by itself, it keeps no previous spec.
  if (!rollout?.state.startsWith("rollback") || previous || wasTold) return [];
  const message = `A deploy of ${name} failed, and Swarm rolled it back.`;
  return [{ ...event, at: rollout.startedAt, kind: "rolled-back", message }];
}

function serviceEvents(service: WatchedService, seen: SeenService, look: Look): Event[] {
  const { name, deploy, previous, rollout } = service;
  const events = steps(service, seen, look).flatMap((step) => stepEvents(name, step));
  const stage = rollout && `${rollout.state.replace(/_(started|completed)/, "")} ${rollout.startedAt}`;
  if (stage !== seen.rollout) events.push(...rolloutEvents(service, look, events.length > 0));
  seen.rollout = stage;
  const passed = [seen.deploy, previous ?? deploy].filter((each) => differ(each, deploy));
  if (passed.length > 0) seen.earlier = passed.map(keyOf);
  seen.deploy = deploy;
  return events;
}

/** Brings `seen` up to date, and gives the events. */
export function findDeploys(services: readonly WatchedService[], seen: Seen, look: Look): Event[] {
  const events: Event[] = [];
  const present = new Set(services.map(({ id }) => id));
  for (const [id, { name, loop }] of Object.entries(seen.services)) {
    if (present.has(id)) continue;
    delete seen.services[id];
    // Its successor of the same name may have been created before this look.
    const at = Math.min(look.at, (services.find((each) => each.name === name)?.createdAt ?? Infinity) - 1);
    events.push({
      at,
      topic: "deploy",
      kind: "removed",
      subject: name,
      message: `${name} was removed.${sometime(look)}`,
    });
    const message = `${name} has been removed, after ${plural(loop?.failures ?? 0, "failure")}.`;
    if (loop) events.push({ at, topic: "crash-loop", kind: "ended", subject: name, message });
  }
  for (const service of services) {
    const { id, name, deploy, previous } = service;
    if (!seen.services[id]) events.push(creation(service));
    seen.services[id] ??= { name, deploy: previous ?? deploy, earlier: [], ended: [], failures: [] };
    events.push(...serviceEvents(service, seen.services[id], look));
  }
  return events;
}
