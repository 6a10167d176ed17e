import { nameList, shellWord } from "../../../base/text.js";
import type { Blocker, CurableBlocker } from "../../../cluster/blocker.js";
import { isServing, type LiveService, type LiveTask, type SwarmState } from "../../../cluster/swarm.js";
import { groupBy } from "../../../base/collections.js";
import { cutsMeshConnections, majorOf, survivesMissingPlacement } from "../engine-versions.js";
import type { Ledger } from "../ledger.js";
import { isWanted } from "../slots.js";

/** Why Swarm, as it stands, cannot be trusted with a move. */

type EngineFaults = { older?: Blocker; mesh?: Blocker };
type Facts = { state: SwarmState; service: LiveService; ledger: Ledger; wanted: LiveTask[]; engines: EngineFaults };

export const OUTDATED =
  "Swarm would replace other tasks than the one to move, as it does after new registry credentials or an engine upgrade";

/** `--force` lets Swarm choose a node, where a volume or a mounted path may be empty. */
function redeploy({ name, mounts }: LiveService): string {
  return mounts.every(({ type }) => type === "tmpfs")
    ? `docker service update --force ${shellWord(name)}`
    : "wait for a deploy that replaces its tasks";
}

function missingPlacement({ state, service }: Facts): Blocker | undefined {
  if (service.hasPlacement) return undefined;
  if (state.nodes.every((node) => !node.manager || survivesMissingPlacement(node.engineVersion))) return undefined;
  return {
    code: "engine",
    reason: "its spec has no Placement, so a move could crash a manager older than 29.7",
    remedy: "upgrade the managers, or deploy it with the docker CLI",
  };
}

/** A manager drops the fields of a spec that its release does not know, and Swarm then restarts every task. */
export function olderManager({ nodes, localNodeId }: SwarmState): CurableBlocker | undefined {
  const local = nodes.find(({ id }) => id === localNodeId);
  const newer =
    local && nodes.find((node) => node.manager && majorOf(node.engineVersion) > majorOf(local.engineVersion));
  return (
    newer && {
      code: "engine",
      reason: `a write through ${local.hostname} could drop settings that only the newer Docker on ${newer.hostname} knows`,
      remedy: `run swarmopt on ${newer.hostname}, or upgrade ${local.hostname}`,
    }
  );
}

function meshFault({ nodes }: SwarmState): Blocker | undefined {
  const faulty = nodes.filter((node) => node.state === "ready" && cutsMeshConnections(node.engineVersion));
  if (faulty.length === 0) return undefined;
  const names = nameList(faulty.map(({ hostname }) => hostname));
  return {
    code: "engine",
    reason: `Docker ${faulty[0]!.engineVersion} on ${names} would cut the open connections to its virtual IP`,
    remedy: `upgrade ${names} to ${majorOf(faulty[0]!.engineVersion) === 25 ? "25.0.15" : "29.1.5"} or later`,
  };
}

function faultyEngine({ service, engines }: Facts): Blocker | undefined {
  return engines.older ?? (service.addresses?.length ? engines.mesh : undefined);
}

function inexact({ service }: Facts): Blocker | undefined {
  return service.inexact
    ? { code: "inexact-spec", reason: "its spec holds a number above 2^53, which would not be written back exactly" }
    : undefined;
}

function unsettled({ state, service, wanted }: Facts): Blocker | undefined {
  const { marked, tiedTo, updateState = "", replicas } = service;
  if (tiedTo) {
    const names = nameList(tiedTo.map((id) => state.nodes.find((node) => node.id === id)?.hostname ?? id));
    return {
      code: "tied",
      reason: `a drain tied it to ${names}, where its data is`,
      remedy: "make that node active; swarmopt recover then takes the constraint out",
    };
  }
  if (marked === "spec")
    return { code: "interrupted", reason: "a move of it is under way or was interrupted", remedy: "swarmopt recover" };
  if (marked === "rollback" && updateState !== "paused")
    return { code: "interrupted", reason: "it is being rolled back", remedy: "once that has ended, swarmopt recover" };
  if (updateState.endsWith("paused"))
    return { code: "update-paused", reason: "its update is paused", remedy: "finish or roll back that update" };
  if (updateState === "updating" || updateState === "rollback_started")
    return { code: "updating", reason: "it is being updated" };
  const serving = wanted.filter(isServing).length;
  if (replicas === undefined) return undefined;
  if (serving !== replicas) return { code: "updating", reason: `${serving} of its ${replicas} replicas are running` };
  return wanted.length > serving ? { code: "updating", reason: "one of its tasks is being replaced" } : undefined;
}

function outdatedTasks({ service, ledger, wanted }: Facts): Blocker | undefined {
  const seenAt = ledger.notes.get(service.id)?.wrongTaskAt;
  if (seenAt === undefined || wanted.every((task) => task.createdAt >= seenAt)) return undefined;
  return { code: "outdated-tasks", reason: OUTDATED, remedy: redeploy(service) };
}

function stalePorts({ service, ledger, wanted }: Facts): Blocker | undefined {
  const stale = ledger.notes
    .get(service.id)
    ?.moved.some(
      ({ taskId, portsDigest }) => portsDigest !== service.portsDigest && wanted.some(({ id }) => id === taskId),
    );
  return stale
    ? { code: "outdated-tasks", reason: "a moved task has missed a change to its ports", remedy: redeploy(service) }
    : undefined;
}

/** Callers ask about every service of one state in turn. */
const surveys = new WeakMap<SwarmState, { byService: Map<string, LiveTask[]>; engines: EngineFaults }>();

export function engineBlockers(state: SwarmState, service: LiveService, ledger: Ledger): Blocker[] {
  if (service.mode !== "replicated") return [];
  const survey = surveys.get(state) ?? {
    byService: groupBy(state.tasks.filter(isWanted), (task) => task.serviceId),
    engines: { older: olderManager(state), mesh: meshFault(state) },
  };
  surveys.set(state, survey);
  const facts = { state, service, ledger, wanted: survey.byService.get(service.id) ?? [], engines: survey.engines };
  return [missingPlacement, faultyEngine, inexact, unsettled, outdatedTasks, stalePorts].flatMap(
    (rule) => rule(facts) ?? [],
  );
}

/** A change of leader restarts Swarm's updater, which then stops the old task early. So no move starts near one. */
export function whyUnsteady({ nodes }: SwarmState): string | undefined {
  const managers = nodes.filter((node) => node.manager);
  if (!managers.some((node) => node.manager?.leader)) return "the swarm has no leader";
  const lost = managers.filter((node) => !node.manager?.reachable || node.state !== "ready");
  const spare = managers.length - lost.length - (Math.floor(managers.length / 2) + 1);
  if (lost.length === 0 || spare > 0) return undefined;
  return `the quorum has no manager to spare while ${lost.map((node) => node.hostname).join(" and ")} cannot be reached`;
}
