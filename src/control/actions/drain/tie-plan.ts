import { nameList, shellWord } from "../../../base/text.js";
import type { CurableBlocker } from "../../../cluster/blocker.js";
import type { Node, Service, Snapshot } from "../../../cluster/snapshot.js";
import type { LiveService, LiveTask, SwarmState } from "../../../cluster/swarm.js";
import { survivesMissingPlacement } from "../engine-versions.js";
import { harmOfWrite } from "../evictions.js";
import { hasEnded, isWanted } from "../slots.js";
import { isConfined, type Whereabouts, whereabouts } from "./data.js";
import { dataLabel, mountKey, type Wait } from "./waits.js";

/** The tie that one service needs before a node is drained, or why it cannot have one. */

type Facts = {
  snapshot: Snapshot;
  state: SwarmState;
  node: Node;
  service: Service;
  live: LiveService;
  /** All of the service's, ended ones too. */
  tasks: readonly LiveTask[];
  earlier?: Wait;
};

/** With `data` alone, the owner's own constraints already keep the service there. */
type TiePlan = { data?: Whereabouts; wait?: Wait; objection?: CurableBlocker };

const wantedOf = ({ tasks }: Facts): LiveTask[] => tasks.filter((task) => isWanted(task) && !hasEnded(task));
const countOn = (facts: Facts, id: string): number => wantedOf(facts).filter(({ nodeId }) => nodeId === id).length;
const hostnames = ({ snapshot }: Facts, ids: readonly string[]): string =>
  nameList(ids.map((id) => snapshot.nodes.find((node) => node.id === id)?.hostname ?? id));

export function isUpdating(updateState: string | undefined): boolean {
  return updateState !== undefined && !updateState.endsWith("completed");
}

/** Why a write to the service would do more than add the constraint. */
function whyUnwritable(facts: Facts): CurableBlocker | undefined {
  const { state, live, node } = facts;
  const ownConstraint = `deploy it with the constraint node.id == ${node.id}`;
  if (isUpdating(live.updateState))
    return live.updateState?.endsWith("paused")
      ? {
          code: "update-paused",
          reason: "its update is paused, and tying it to its data would resume that",
          remedy: "finish or roll back that update",
        }
      : {
          code: "updating",
          reason: "it is being updated, so it cannot be tied to its data yet",
          remedy: "wait for the update to finish",
        };
  const placed = wantedOf(facts).filter(({ nodeId }) => nodeId !== undefined).length;
  if (placed !== live.replicas || wantedOf(facts).length !== placed)
    return {
      code: "updating",
      reason: `it has ${placed} tasks on nodes for ${live.replicas} replicas, and tying it to its data would have Swarm start the others again`,
      remedy: `wait for it to settle, or scale it to what runs; see docker service ps ${shellWord(live.name)}`,
    };
  if (live.inexact)
    return {
      code: "inexact-spec",
      reason: "its spec holds a number above 2^53, so it cannot be tied to its data",
      remedy: ownConstraint,
    };
  if (!live.hasPlacement && state.nodes.some((each) => each.manager && !survivesMissingPlacement(each.engineVersion)))
    return {
      code: "engine",
      reason:
        "its spec has no Placement, so after a tie to its data its next deploy could crash a manager older than 29.7",
      remedy: `upgrade the managers, or ${ownConstraint}`,
    };
  return undefined;
}

function whyNotLabelled(facts: Facts, ids: readonly string[]): CurableBlocker | undefined {
  for (const { id, hostname, availability } of facts.state.nodes) {
    const harm = ids.includes(id) && availability === "active" && harmOfWrite(facts.state, id);
    if (harm) return { ...harm, reason: `labelling ${hostname} as a node with its data ${harm.reason}` };
  }
  return undefined;
}

function wouldJoin(facts: Facts, others: readonly string[]): CurableBlocker {
  return {
    code: "data",
    reason: `a replica from ${facts.node.hostname} could join the volume on ${hostnames(facts, others)}, which runs fewer of them`,
    remedy: "scale it so that its nodes run equal numbers of replicas, or give each replica a service of its own",
  };
}

/** A second drain while the service is tied: the tie stays as it is, and the record gains a node. */
function extended(facts: Facts, earlier: Wait, data: Whereabouts): TiePlan {
  const { node, service, snapshot } = facts;
  const count = countOn(facts, node.id);
  const plan = { data: { ...data, nodes: earlier.nodes } };
  const isAway = (id: string): boolean => snapshot.nodes.find((each) => each.id === id)?.availability !== "active";
  const away = Object.keys(earlier.awaited).filter((id) => id !== node.id && (isAway(id) || countOn(facts, id) === 0));
  const remedy = `bring ${hostnames(facts, away)} back first`;
  if (!data.shared && away.length > 0 && service.identity.includes("{{.Task.Slot}}"))
    return {
      ...plan,
      objection: {
        code: "identity",
        reason: "its replicas go by {{.Task.Slot}}, and two that wait could swap nodes",
        remedy,
      },
    };
  if (count > (earlier.perNode ?? Infinity))
    return {
      ...plan,
      objection: {
        code: "max-replicas",
        reason: `its tie would let only ${earlier.perNode} of its ${count} replicas return`,
        remedy,
      },
    };
  const since = Math.max(...facts.tasks.map(({ createdAt }) => createdAt));
  const stillAwaited = Object.fromEntries(away.map((id) => [id, earlier.awaited[id]!]));
  const awaited = data.shared ? {} : { ...stillAwaited, [node.id]: count };
  return { ...plan, wait: { ...earlier, awaited, since, outdated: undefined } };
}

export function planTie(facts: Facts): TiePlan {
  const { snapshot, node, service, live, tasks, earlier } = facts;
  const data = whereabouts(service, wantedOf(facts), snapshot.nodes);
  if (!data) return {};
  if (earlier && live.tiedTo) return extended(facts, earlier, data);
  const { nodes, shared } = data;
  const count = countOn(facts, node.id);
  const perNode = shared || nodes.length === 1 ? undefined : count;
  const roomier = perNode === undefined ? [] : nodes.filter((id) => countOn(facts, id) < perNode);
  if (roomier.length > 0) return { data, objection: wouldJoin(facts, roomier) };
  if (isConfined(service, nodes, snapshot.nodes) && (perNode === undefined || service.maxReplicasPerNode === perNode))
    return { data };

  const others = nodes.filter((id) => id !== node.id);
  const objection = whyUnwritable(facts) ?? whyNotLabelled(facts, others);
  if (objection) return { data, objection };
  const targets = new Set(data.mounts.map(({ target }) => target));
  const wait: Wait = {
    serviceId: live.id,
    nodes,
    constraint: others.length === 0 ? `node.id == ${node.id}` : `node.labels.${dataLabel(live.id)} == true`,
    perNode,
    awaited: shared && others.length > 0 ? {} : { [node.id]: count },
    since: Math.max(...tasks.map(({ createdAt }) => createdAt)),
    mounts: live.mounts.filter(({ target }) => targets.has(target)).map(mountKey),
  };
  return { data, wait };
}
