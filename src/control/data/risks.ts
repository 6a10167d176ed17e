import { nameList, plural, shellWord } from "../../base/text.js";
import { ownConstraints, START_FIRST, wouldWriteTwice } from "../../cluster/pins.js";
import { isServing, type LiveNode } from "../../cluster/swarm.js";
import { isPath } from "../../protocol/job.js";
import { isGuarded } from "./guards.js";
import { type DataService, type Holding, hostnameOf, type Inventory } from "./holdings.js";
import { admits, replicasAllowed } from "./ties.js";

/** Whether a deploy, a restart or a drain could part a service from its data, as far as Swarm's store shows. */

/** `reason` goes on from the service's name. A risk that is not `losing` keeps it from running, with its data safe. */
export type Risk = { service: string; source: string; reason: string; remedy: string; losing: boolean };
type Fault = Pick<Risk, "reason" | "remedy" | "losing">;

const hostnames = (nodes: readonly LiveNode[]): string => nameList(nodes.map(({ hostname }) => hostname));

function keptFault({ state, record }: Inventory, { kept, source }: Holding, service: DataService): Fault | undefined {
  const [name, home] = [shellWord(service.name), hostnameOf(state, kept!.node)];
  const [constraints, node] = [ownConstraints(service), state.nodes.find(({ id }) => id === kept!.node)];
  const stuck = (reason: string, remedy: string): Fault => ({ reason, remedy, losing: false });
  const stray = state.tasks.find(
    (task) => task.serviceId === service.id && isServing(task) && task.nodeId !== node?.id,
  );
  if (stray)
    return {
      reason: `runs on ${hostnameOf(state, stray.nodeId!)}, but its data is kept on ${home}`,
      remedy: `swarmopt recover takes it back; to stay where it is: swarmopt data release ${name}`,
      losing: true,
    };
  if (!node)
    return stuck(
      `waits for ${source}, which was on ${home}`,
      `to start it without that: swarmopt data release ${name}`,
    );
  if (service.mode !== "replicated")
    return stuck(`can start only on ${home}, where ${source} is kept`, `swarmopt data release ${shellWord(source)}`);
  if (!admits(constraints, node))
    return stuck(
      `cannot start, since its constraints rule out ${home}, where its data is`,
      `swarmopt move ${name} --from ${shellWord(home)} --to NODE --with-data; or to start it empty: swarmopt data release ${name}`,
    );
  if (wouldWriteTwice(service))
    return {
      ...START_FIRST,
      reason: START_FIRST.reason.replace(/^it /, ""),
      remedy: START_FIRST.remedy!,
      losing: true,
    };
  const allowed = replicasAllowed(service.name, record);
  if (service.replicas! > allowed && service.maxReplicasPerNode === 0)
    return stuck(
      `has ${service.replicas} replicas, but ${plural(allowed, "replica")} may write to ${source}`,
      `if they can share it: swarmopt data keep ${name}`,
    );
  const open = state.nodes.filter(
    (other) => other !== node && !isPath(source) && admits(constraints, other) && !isGuarded(record, kept!, other.id),
  );
  return open.length === 0
    ? undefined
    : {
        reason: `could be deployed to ${hostnames(open)}, where no guard would stop it`,
        remedy: `swarmopt data keep ${name}${open.every(({ availability, state }) => availability === "active" && state === "ready") ? "" : ", once that is up and active"}`,
        losing: true,
      };
}

function looseFault({ state, record }: Inventory, holding: Holding, service: DataService): Fault | undefined {
  const { source, nodes, leftAlone } = holding;
  if (service.mode !== "replicated" || (leftAlone && leftAlone.why !== "undeclared")) return undefined;
  const admitted = state.nodes.filter((node) => admits(service.constraints, node));
  const others = admitted.filter(({ id }) => !nodes.includes(id));
  if (others.length === 0 || admitted.length === 1 || service.tiedTo) return undefined;
  const name = shellWord(service.name);
  const doubt = record.passedOver.find((each) => each.source === source)?.reason;
  const keep = `swarmopt data keep ${name}`;
  if (isPath(source))
    return {
      reason: `could start on another node that has a folder ${source}, with other files`,
      remedy: leftAlone
        ? `if the folder is its alone: swarmopt set ${name} ${shellWord(`move-binds=${source}`)} && ${keep}`
        : keep,
      losing: true,
    };
  return {
    reason: `could start on another node, on an empty ${source}${doubt === undefined ? "" : `; ${doubt}`}`,
    remedy: wouldWriteTwice(service) ? `${START_FIRST.remedy}, then ${keep}` : keep,
    losing: true,
  };
}

export function risksOf(inventory: Inventory): Risk[] {
  return inventory.holdings.flatMap((holding) =>
    holding.services.flatMap((service) => {
      const fault = (holding.kept ? keptFault : looseFault)(inventory, holding, service);
      return fault
        ? {
            service: service.name,
            source: holding.source,
            reason: fault.reason,
            remedy: fault.remedy,
            losing: fault.losing,
          }
        : [];
    }),
  );
}

/** One for each service, a losing one first. */
export function worstRisks(inventory: Inventory): Risk[] {
  const risks = risksOf(inventory).sort((a, b) => Number(a.losing) - Number(b.losing));
  return [...new Map(risks.map((risk) => [risk.service, risk])).values()].sort((a, b) =>
    a.service < b.service ? -1 : 1,
  );
}
