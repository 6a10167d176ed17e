import { groupBy } from "../../../base/collections.js";
import { nameList, shellWord } from "../../../base/text.js";
import type { CurableBlocker } from "../../../cluster/blocker.js";
import { label, labelList } from "../../../cluster/labels.js";
import { BY_DIGEST, imageVerdict } from "../../../cluster/likeness.js";
import { whyOneShot } from "../../../cluster/pins.js";
import type { Node, Service } from "../../../cluster/snapshot.js";
import { whyStateful } from "../../../cluster/stateful-images.js";
import type { LiveTask, SwarmState } from "../../../cluster/swarm.js";
import { evictionsByWrite } from "../evictions.js";
import { hasEnded } from "../slots.js";
import { anonymousVolumes } from "./data.js";
import type { Refuge } from "./fate.js";
import type { Comeback } from "./restarts.js";

/** The harms of Swarm's own drain that no tie prevents. */

export type DrainRefusal = CurableBlocker & { service: string };

export const isJob = ({ mode }: Pick<Service, "mode">): boolean => mode.endsWith("job");
const mayRestart = (service: Service): boolean => /^(overlap|restart)$/i.test(label(service, "move") ?? "");
const set = ({ name }: Service, setting: string): string => `swarmopt set ${shellWord(name)} ${shellWord(setting)}`;

export function losesVolume(service: Service, node: Node): CurableBlocker | undefined {
  const targets = anonymousVolumes(service).map(({ target }) => target ?? "");
  if (targets.length > 0)
    return {
      code: "data",
      reason: `Swarm would delete its anonymous volume at ${nameList(targets)} with the task`,
      remedy: `copy the data to a named volume and mount that, or give it up: ${set(service, `ignore-mounts=${[...labelList(service, "ignore-mounts"), ...targets].join(",")}`)}`,
    };
  if (service.inspected || mayRestart(service)) return undefined;
  return {
    code: "uninspected",
    reason: "it was never inspected, so it may have an anonymous volume, which Swarm would delete with the task",
    remedy: `run swarmopt agent on ${node.hostname}, or pull its image on this manager, or if it has none: ${set(service, "move=restart")}`,
  };
}

export function runsAgain(service: Service, comebacks: readonly Comeback[]): CurableBlocker | undefined {
  if (!comebacks.some((comeback) => comeback === "yes" || comeback === "unsure")) return undefined;
  if (!whyOneShot(service) || whyStateful(service) || mayRestart(service) || service.restartAllowed) return undefined;
  return {
    code: "one-shot",
    reason: "it may be a batch (restart condition on-failure, no health check or port), and Swarm would run it again",
    remedy: `wait for it to finish, or if it may start again: ${set(service, "move=restart")}`,
  };
}

export function changesCode(service: Service, refuges: readonly Refuge[]): CurableBlocker | undefined {
  const others = nameList(
    refuges.flatMap(({ id, hostname }) => (imageVerdict(service, id) === "other" ? hostname : [])),
  );
  if (others === "") return undefined;
  return {
    code: "image",
    reason: `Swarm could start it on ${others}, where ${service.image ?? "its image"} would be other code than runs now`,
    remedy: `give ${others} the image that runs now, or ${BY_DIGEST}`,
  };
}

/** Whenever one task of a global job ends, Swarm stops those on drained nodes, and it owes each such node a new one. */
export function interruptsJob(service: Service, tasks: readonly LiveTask[], node: Node): CurableBlocker | undefined {
  const runsElsewhere = tasks.some(
    (task) => task.nodeId !== node.id && task.desiredState === "complete" && !hasEnded(task),
  );
  if (service.mode !== "global-job" || !runsElsewhere || mayRestart(service)) return undefined;
  return {
    code: "one-shot",
    reason: `Swarm would stop this global job on ${node.hostname} when it ends on another node, and later run it again`,
    remedy: `wait for it to finish, or if it may start again: ${set(service, "move=restart")}`,
  };
}

/** Making the node active again is a write too. Swarm then checks the tasks of jobs, and the new ones of global services. */
export function jobsRunOnReturn(state: SwarmState, services: ReadonlyMap<string, Service>, node: Node): DrainRefusal[] {
  const staying = new Set(state.services.filter(({ mode }) => mode !== "replicated").map(({ id }) => id));
  const drained = { ...state, tasks: state.tasks.filter(({ serviceId }) => staying.has(serviceId)) };
  return [...groupBy(evictionsByWrite(drained, node.id), ({ service }) => service)].flatMap(([name, [first]]) => {
    const service = services.get(name)!;
    if (!isJob(service) || service.restartCondition === "none" || mayRestart(service)) return [];
    const reason = `Swarm would run this job again when ${node.hostname} returns, because ${first!.reason}`;
    return { service: name, code: "one-shot", reason, remedy: first!.remedy };
  });
}
