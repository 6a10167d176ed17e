import { nameList, shellWord } from "../../../base/text.js";
import type { Blocker } from "../../../cluster/blocker.js";
import { targetRefusals } from "../../../cluster/gate.js";
import { label } from "../../../cluster/labels.js";
import { ownConstraints } from "../../../cluster/pins.js";
import { Placement } from "../../../cluster/placement.js";
import type { Service, Snapshot, Task } from "../../../cluster/snapshot.js";
import { isServing } from "../../../cluster/swarm.js";
import { type DataService, type Group, hostnameOf, type Inventory } from "../../data/holdings.js";
import { whyNoJobs } from "../../data/jobs.js";
import { whyUnkeepable } from "../../data/keeping.js";
import type { Observation } from "../../observing/observer.js";
import { engineBlockers } from "../move/engine-blockers.js";
import { refusal } from "../../data/refusal.js";

/** What speaks against a move with data, as far as Swarm's own store shows. */

export type Route = { from: string; to: string };
type Facts = Route & { observation: Observation; inventory: Inventory; group: Group };

/** Data that would be left behind. Anonymous volumes are judged by what they hold. */
export function strandedData({ holdings }: Inventory, { id, name }: Pick<DataService, "id" | "name">): Blocker[] {
  return holdings.flatMap(({ source, services, leftAlone }) => {
    if (!leftAlone || leftAlone.why === "shared" || !services.some((service) => service.id === id)) return [];
    const declare = `swarmopt set ${shellWord(name)} ${shellWord(`move-binds=${source}`)}`;
    return refusal(
      `${name} mounts ${source}, which would stay behind, since ${leftAlone.reason}`,
      leftAlone.why === "undeclared" ? `if the folder is its alone: ${declare}` : undefined,
    );
  });
}

function serviceBlockers({ observation: { state, ledger }, inventory, from }: Facts, service: DataService): Blocker[] {
  const { id, name } = service;
  const serving = state.tasks.filter((task) => task.serviceId === id && isServing(task));
  const stray = serving.find(({ nodeId }) => nodeId !== from);
  // One that cannot start where its data is has nothing to wait for, and this restarts every task anyway.
  const heeded = engineBlockers(state, service, ledger).filter(
    ({ code }) => code !== "outdated-tasks" && (serving.length > 0 || !["updating", "update-paused"].includes(code)),
  );
  const hasFinished =
    serving.length === 0 &&
    Boolean(service.replicas && service.restartCondition) &&
    state.tasks.some((task) => task.serviceId === id && task.state === "complete");
  const oneShot = hasFinished ? "has finished its work, and a move would run it again" : undefined;
  return [
    ...(label(service, "move")?.toLowerCase() === "never"
      ? [{ code: "opted-out", reason: `${name} has swarmopt.move=never` } as const]
      : []),
    ...(stray
      ? [refusal(`${name} runs on ${hostnameOf(state, stray.nodeId!)}, away from its data`, "swarmopt recover")]
      : []),
    ...(oneShot === undefined
      ? []
      : [{ code: "one-shot", reason: `${name} ${oneShot}`, remedy: "scale it to 0 first" } as const]),
    ...heeded
      // After a guard's refusal an update stays paused, though its only task runs.
      .filter(({ code }) => code !== "update-paused" || service.replicas !== 1)
      .map((blocker) => ({ ...blocker, reason: `${name}: ${blocker.reason}` })),
    ...strandedData(inventory, service),
  ];
}

/** The gate's rules for the target. The survey checks mounts and images itself, and a tie needs no steering. */
function gateBlockers({ observation: { snapshot }, group, from, to }: Facts): Blocker[] {
  const names = new Set(group.services.map(({ name }) => name));
  const loosened = (service: Service): Service => ({
    ...service,
    constraints: ownConstraints(service),
    keptOn: undefined,
    mounts: service.mounts.map((mount) => ({ ...mount, availableOn: undefined })),
    imageCheck: undefined,
    barredTo: undefined,
  });
  const idle = [...names].filter((name) => !snapshot.tasks.some(({ service }) => service === name));
  const standIns = idle.map((service): Task => ({
    id: `idle ${service}`,
    service,
    node: from,
    cpu: 0,
    memory: 0,
    data: "estimated",
  }));
  const world: Snapshot = {
    ...snapshot,
    services: snapshot.services.map((service) => (names.has(service.name) ? loosened(service) : service)),
    tasks: [...snapshot.tasks, ...standIns],
  };
  const [before, now] = [new Placement(world), new Placement(world)];
  const blockers = new Map<string, Blocker>();
  for (const task of world.tasks.filter(({ service, node }) => names.has(service) && node === from)) {
    for (const blocker of targetRefusals(before, now, task, now.nodes.get(to)!)) {
      const remedy =
        blocker.code === "constraint" ? `let both nodes meet the constraints of ${task.service}` : blocker.remedy;
      if (blocker.code !== "steering") blockers.set(blocker.reason, { ...blocker, remedy });
    }
    now.play({ task: task.id, from, to });
  }
  return [...blockers.values()];
}

function nodeBlockers({ observation: { state }, inventory, group, from, to }: Facts): Blocker[] {
  const [source, target] = [from, to].map((id) => state.nodes.find((node) => node.id === id));
  if (!source || !target) return [{ code: "stale", reason: "one of the nodes has left the swarm" }];
  if (from === to) return [{ code: "in-place", reason: `its data is on ${target.hostname} already` }];
  if (group.home !== undefined && group.home !== from)
    return [{ code: "stale", reason: `its data is on ${hostnameOf(state, group.home)}` }];
  const closed = [source, target].flatMap((node): Blocker | [] => {
    const why = whyNoJobs(node);
    const remedy =
      node.availability === "active"
        ? undefined
        : `docker node update --availability active ${shellWord(node.hostname)}`;
    return why === undefined
      ? []
      : { code: "closed", reason: `${node.hostname} cannot run the copy, since ${why}`, remedy };
  });
  const untidy = [source, target].filter(({ id }) => inventory.record.chores.some(({ node }) => node === id));
  const [here, there] = [source.platform?.architecture, target.platform?.architecture];
  return [
    ...closed,
    ...(untidy.length > 0 && closed.length === 0
      ? [
          {
            code: "interrupted",
            reason: `an earlier move has not been tidied on ${nameList(untidy.map(({ hostname }) => hostname))}`,
            remedy: "swarmopt recover",
          } as const,
        ]
      : []),
    ...(here === there
      ? []
      : [
          {
            code: "platform",
            reason: `${source.hostname} is ${here} and ${target.hostname} is ${there}, and data may not be readable on another CPU architecture`,
            remedy: "choose a node of the same architecture, or dump and restore the data",
          } as const,
        ]),
  ];
}

export function ruleBlockers(facts: Facts): Blocker[] {
  const { observation, inventory, group } = facts;
  const { paused, unsteady } = observation;
  if (paused !== undefined) return [{ code: "paused", reason: paused }];
  if (unsteady !== undefined) return [{ code: "unsteady", reason: unsteady }];
  const ofNodes = nodeBlockers(facts);
  if (ofNodes.length > 0) return ofNodes;
  return [
    ...whyUnkeepable(inventory, group),
    ...group.services.flatMap((service) => serviceBlockers(facts, service)),
    ...gateBlockers(facts),
  ];
}
