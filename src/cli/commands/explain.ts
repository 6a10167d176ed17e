import { groupBy } from "../../base/collections.js";
import { readSnapshot } from "../../cluster/snapshot-file.js";
import { entriesFor, SETTINGS_HIDDEN, type StoredSettings, visibleSettings } from "../../cluster/stored-settings.js";
import { withSettings } from "../../config/overlay.js";
import type { Settings } from "../../config/settings.js";
import type { Observation } from "../../control/observing/observer.js";
import { settingSources } from "../../control/settings/sources.js";
import { explainService } from "../../planners/explain/service.js";
import { withPolicyBlockers } from "../../policy/policy.js";
import { readHistory } from "../../store/history.js";
import type { Run } from "../command.js";
import { findService } from "../lookup.js";
import { renderStory, type Story } from "../render/explain.js";
import { withController } from "../session.js";
import { printResult } from "../terminal.js";

function liveStory(
  observation: Observation,
  stored: StoredSettings | undefined,
  settings: Settings,
  name: string,
): Story {
  const { snapshot, state, past, safetyChecks, now } = observation;
  const service = findService(snapshot.services, name);
  const { labels, specLabels = labels, tiedTo } = findService(state.services, service.name);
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
  const held = findService(withPolicyBlockers(snapshot, past, settings.policy, now).services, service.name);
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

export const run: Run = async ({ settings, format, text }) => {
  const [name, file] = [text("service")!, text("snapshot")];
  const fromFile = (path: string): Story => {
    const saved = readSnapshot(path);
    const service = findService(saved.services, name);
    const sources = settingSources(service, undefined, settings);
    return { ...explainService(withSettings(saved, settings), service.name), settings: sources };
  };
  const story =
    file === undefined
      ? await withController(settings, { actor: "explain", access: "read" }, async ({ swarm, observer, store }) => {
          const live = liveStory(await observer.observe(settings), await visibleSettings(swarm), settings, name);
          const { moves } = readHistory(store.database, { from: 0 });
          return { ...live, moves: moves.filter((move) => move.service === live.service).slice(-5) };
        })
      : fromFile(file);
  printResult(format, story, renderStory(story));
};
