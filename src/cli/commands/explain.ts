import { groupBy } from "../../base/collections.js";
import { plural, shellWord } from "../../base/text.js";
import { formatDuration } from "../../base/units.js";
import type { Pin } from "../../cluster/pins.js";
import type { Hold } from "../../cluster/snapshot.js";
import { readSnapshot } from "../../cluster/snapshot-file.js";
import { withSettings } from "../../config/overlay.js";
import type { Settings } from "../../config/settings.js";
import type { Observation } from "../../control/observing/observer.js";
import { type Explanation, explainService } from "../../planners/explain/service.js";
import { withPolicyHolds } from "../../policy/policy.js";
import { type MoveEntry, readHistory } from "../../store/history.js";
import type { Run } from "../command.js";
import { findService } from "../lookup.js";
import { paragraphs, table, wrap } from "../render/table.js";
import { withController } from "../session.js";
import { printResult } from "../terminal.js";

type Story = Explanation & { pending?: { tasks: number; reason: string }[]; unattended?: Hold[]; moves?: MoveEntry[] };

/** `plan` suggests no override, but whoever asks about one service should learn what would free it, and the risk. */
function wayOut({ kind, remedy }: Pin, service: string, pins: readonly Pin[]): string {
  // swarmopt.move would lift the pin on a database too, and overlap would run two copies on one set of data.
  const holdsState = pins.some((pin) => pin.kind === "data" || pin.kind === "stateful");
  if (holdsState && ["lone", "identity", "host-address"].includes(kind))
    return "nothing that is safe while it holds state";
  const label = (value: string): string =>
    `docker service update --label-add swarmopt.move=${value} ${shellWord(service)}`;
  if (kind === "lone") return `${remedy} (brief downtime), or ${label("overlap")}`;
  if (kind === "identity") return `if a new task may take that identity over: ${label("restart")}`;
  if (kind === "host-address") return `if no client depends on its node's address: ${label("overlap")}`;
  if (kind === "opted-out") return remedy ?? "remove that label, or its rule in the config";
  return remedy ?? "nothing that is safe";
}

function render({
  service,
  replicas,
  pins,
  method,
  nodes,
  pending = [],
  unattended = [],
  moves = [],
}: Story): string[] {
  const verdict = method === undefined ? "is pinned" : `can move, by ${method}`;
  const nodeRows = nodes.map(({ hostname, replicas: here, canRun, refusals }) => [
    hostname,
    String(here),
    canRun ? "yes" : "no",
    refusals.map(({ rule, reason }) => `${rule}: ${reason}`).join("; "),
  ]);
  const pinRows = pins.map((pin) => [pin.reason, wayOut(pin, service, pins)]);
  return paragraphs(
    wrap(`${service} has ${plural(replicas, "placed replica")}, and ${verdict}.`),
    pending.flatMap(({ tasks, reason }) => wrap(`Pending, ${plural(tasks, "task")}: ${reason}`)),
    pins.length > 0 ? table(["PINNED BECAUSE", "WHAT WOULD FREE IT"], pinRows, ["PINNED BECAUSE"]) : [],
    unattended.flatMap(({ reason, remedy }) =>
      wrap(`Unattended runs leave it alone: ${reason}${remedy ? ` (${remedy})` : ""}.`),
    ),
    table(["NODE", "REPLICAS", "SWARM ALLOWS ONE MORE", "RULES AGAINST ONE MOVE THERE"], nodeRows, [
      "RULES AGAINST ONE MOVE THERE",
    ]),
    moves.flatMap(({ at, message, reason }) =>
      wrap(`${formatDuration(Date.now() - at)} ago: ${message}${reason ? ` Why: ${reason}.` : ""}`),
    ),
  );
}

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
  printResult(format, story, render(story));
};
