/** Why a service is where it is, for `explain` and the dashboard. */
import { groupBy } from "../base/collections.js";
import type { Blocker } from "../cluster/blocker.js";
import { entriesFor, SETTINGS_HIDDEN, type StoredSettings } from "../cluster/stored-settings.js";
import type { Settings } from "../config/settings.js";
import type { Contention } from "../contention/slowdown.js";
import { type Explanation, explainService } from "../planners/explain/service.js";
import { withPolicyBlockers } from "../policy/policy.js";
import type { MoveEntry } from "../store/history.js";
import type { Observation } from "./observing/observer.js";
import { settingSources, type SourcedSetting } from "./settings/sources.js";

export type Story = Explanation & {
  settings?: SourcedSetting[];
  alerts?: string[];
  pending?: { tasks: number; reason: string }[];
  unattended?: Blocker[];
  moves?: MoveEntry[];
  contention?: Contention;
};

/** `name` is spelled as in the swarm. */
export function liveStory(
  observation: Observation,
  stored: StoredSettings | undefined,
  settings: Settings,
  name: string,
): Story {
  const { snapshot, state, past, safetyChecks, now } = observation;
  const isIt = (each: { name: string }): boolean => each.name === name;
  const service = snapshot.services.find(isIt)!;
  const { labels, specLabels = labels, tiedTo } = state.services.find(isIt)!;
  const sources = settingSources({ ...service, labels: specLabels }, entriesFor(stored ?? {}, service.name), settings);
  const waiting = state.tasks.filter(
    (task) =>
      task.serviceId === service.id && task.desiredState === "running" && ["new", "pending"].includes(task.state),
  );
  const pending = [...groupBy(waiting, (task) => task.error ?? "Swarm has not placed it yet")].map(
    ([reason, tasks]) => ({
      tasks: tasks.length,
      reason,
    }),
  );
  const held = withPolicyBlockers(snapshot, past, settings.policy, now).services.find(isIt)!;
  const unattended = held.holds.slice(service.holds.length).concat(safetyChecks.holds.get(service.name) ?? []);
  const explanation = explainService(snapshot, service.name);
  const tie = { code: "constraint", reason: "a drain tied it to the nodes with its data" } as const;
  return {
    ...explanation,
    nodes: explanation.nodes.map((node) =>
      tiedTo && !tiedTo.includes(node.id) ? { ...node, canRun: false, refusals: [tie, ...node.refusals] } : node,
    ),
    settings: sources,
    alerts: stored ? [] : [SETTINGS_HIDDEN],
    pending,
    unattended,
  };
}
