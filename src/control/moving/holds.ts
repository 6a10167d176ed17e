import { shellWord } from "../../base/text.js";
import type { Hold } from "../../cluster/snapshot.js";
import { isServing, type LiveService, type LiveTask, type SwarmState } from "../../cluster/swarm.js";
import { groupBy } from "../../base/collections.js";
import { survivesMissingPlacement } from "./engine-versions.js";
import type { Ledger } from "./ledger.js";
import { isWanted } from "./slots.js";

/** Why Swarm, as it stands, cannot be trusted with a move. */

type Facts = { state: SwarmState; service: LiveService; ledger: Ledger; wanted: LiveTask[] };

const redeploy = ({ name }: LiveService): string => `docker service update --force ${shellWord(name)}`;

function missingPlacement({ state, service }: Facts): Hold | undefined {
  if (service.hasPlacement) return undefined;
  if (state.nodes.every((node) => !node.manager || survivesMissingPlacement(node.engineVersion))) return undefined;
  return {
    reason: "its spec has no Placement, so a move could crash a manager older than 29.7",
    remedy: "upgrade the managers, or deploy it with the docker CLI",
  };
}

function inexact({ service }: Facts): Hold | undefined {
  return service.inexact
    ? { reason: "its spec holds a number above 2^53, which would not be written back exactly" }
    : undefined;
}

function unsettled({ service, wanted }: Facts): Hold | undefined {
  const { marked, updateState = "", replicas } = service;
  if (marked === "spec") return { reason: "a move of it is under way or was interrupted", remedy: "swarmopt recover" };
  if (updateState.endsWith("paused"))
    return { reason: "its update is paused", remedy: "finish or roll back that update" };
  if (updateState === "updating" || updateState === "rollback_started") return { reason: "it is being updated" };
  const serving = wanted.filter(isServing).length;
  if (replicas === undefined) return undefined;
  if (serving !== replicas) return { reason: `${serving} of its ${replicas} replicas are running` };
  return wanted.length > serving ? { reason: "one of its tasks is being replaced" } : undefined;
}

function rotatedCredentials({ service, ledger, wanted }: Facts): Hold | undefined {
  const seenAt = ledger.notes.get(service.id)?.wrongTaskAt;
  if (seenAt === undefined || wanted.every((task) => task.createdAt >= seenAt)) return undefined;
  return {
    reason: "Swarm took the wrong task last time, as it does after registry credentials change",
    remedy: redeploy(service),
  };
}

function stalePorts({ service, ledger, wanted }: Facts): Hold | undefined {
  const stale = ledger.notes
    .get(service.id)
    ?.moved.some(
      ({ taskId, portsDigest }) => portsDigest !== service.portsDigest && wanted.some(({ id }) => id === taskId),
    );
  return stale ? { reason: "a moved task has missed a change to its ports", remedy: redeploy(service) } : undefined;
}

/** Callers ask about every service of one state in turn. */
const wantedTasks = new WeakMap<LiveTask[], Map<string, LiveTask[]>>();

export function engineHolds(state: SwarmState, service: LiveService, ledger: Ledger): Hold[] {
  if (service.mode !== "replicated") return [];
  const byService = wantedTasks.get(state.tasks) ?? groupBy(state.tasks.filter(isWanted), (task) => task.serviceId);
  wantedTasks.set(state.tasks, byService);
  const facts = { state, service, ledger, wanted: byService.get(service.id) ?? [] };
  return [missingPlacement, inexact, unsettled, rotatedCredentials, stalePorts].flatMap((rule) => rule(facts) ?? []);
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
