import { groupBy } from "../../base/collections.js";
import { readSnapshot } from "../../cluster/snapshot-file.js";
import { withSettings } from "../../config/overlay.js";
import type { Settings } from "../../config/settings.js";
import type { Observation } from "../../control/observing/observer.js";
import { explainService } from "../../planners/explain/service.js";
import { withPolicyHolds } from "../../policy/policy.js";
import { readHistory } from "../../store/history.js";
import type { Run } from "../command.js";
import { findService } from "../lookup.js";
import { renderStory, type Story } from "../render/explain.js";
import { withController } from "../session.js";
import { printResult } from "../terminal.js";

function liveStory({ snapshot, state, past, caution, now }: Observation, settings: Settings, name: string): Story {
  const service = findService(snapshot.services, name);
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
  const held = findService(withPolicyHolds(snapshot, past, settings.policy, now).services, service.name);
  const unattended = held.holds.slice(service.holds.length).concat(caution.holds.get(service.name) ?? []);
  return { ...explainService(snapshot, service.name), pending, unattended };
}

export const run: Run = async ({ settings, format, text }) => {
  const [name, file] = [text("service")!, text("snapshot")];
  const fromFile = (path: string): Story => {
    const snapshot = withSettings(readSnapshot(path), settings);
    return explainService(snapshot, findService(snapshot.services, name).name);
  };
  const story =
    file === undefined
      ? await withController(settings, { actor: "explain", access: "read" }, async ({ observer, store }) => {
          const live = liveStory(await observer.observe(settings), settings, name);
          const { moves } = readHistory(store.database, { from: 0 });
          return { ...live, moves: moves.filter((move) => move.service === live.service).slice(-5) };
        })
      : fromFile(file);
  printResult(format, story, renderStory(story));
};
