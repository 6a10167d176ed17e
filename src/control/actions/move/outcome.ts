import { plural, printable } from "../../../base/text.js";
import { formatDuration } from "../../../base/units.js";
import { isServing, type SwarmState } from "../../../cluster/swarm.js";
import type { ActionOutcome } from "../action.js";
import { OUTDATED } from "./engine-blockers.js";
import type { MoveRun, Setback } from "./run.js";
import { hasCrashed, isWanted, type Progress, progressOf } from "../slots.js";

export type MoveOutcome = ActionOutcome & {
  /**
   * `elsewhere`: a replica moved, but not from or not to the node asked for. `aborted`: a signal, a deploy, the trial or a
   * crash of ours ended it. `refused`: it was not safe to begin, and nothing was written.
   */
  status: "landed" | "elsewhere" | "failed" | "aborted" | "refused";
  /** The task that Swarm chose to replace, the one that replaced it, their slot and the new one's node. */
  takenTaskId?: string;
  newTaskId?: string;
  slot?: number;
  nodeId?: string;
  /** Set when Swarm took a task that was not on the source, or would have: when it created the replacement. */
  wrongTaskAt?: number;
  durationMs: number;
};

export function hostnameIn({ nodes }: SwarmState, id: string | undefined): string {
  return nodes.find((node) => node.id === id)?.hostname ?? id ?? "no node";
}

function isUndisturbed({ journal }: MoveRun, { services }: SwarmState): boolean {
  return services.some(({ id, revision }) => id === journal.serviceId && revision === journal.revision);
}

/** Why a replacement that took over no longer serves by the time that the old task has stopped. */
function lateSetback(run: MoveRun, state: SwarmState, progress: Progress | undefined): Setback {
  const crashed = progress?.attempts.find(hasCrashed);
  if (crashed) return { kind: "crashed", detail: crashed.error };
  return { kind: isUndisturbed(run, state) ? "abandoned" : "overtaken" };
}

function causeOf(setback: Setback, { journal, timeoutMs }: MoveRun, state: SwarmState, node: string): string {
  const detail = "detail" in setback && setback.detail ? ` (${setback.detail.replace(/\s+/g, " ").slice(0, 300)})` : "";
  switch (setback.kind) {
    case "timeout":
      return `its replacement on ${node} was not healthy within ${formatDuration(timeoutMs)}${detail}`;
    case "crashed":
      return `its replacement failed on ${node}${detail}`;
    case "unplaceable":
      return `Swarm would not place it on ${node}${detail}`;
    case "error":
      return `it met an error${detail}`;
    case "outdated":
      return `${OUTDATED}; no task was touched`;
    case "starved": {
      const name = state.services.find(({ id }) => id === setback.serviceId)?.name ?? "another service";
      return `${name} needed ${hostnameIn(state, journal.from)} to restart a task`;
    }
    case "interrupted":
      return "swarmopt was told to stop";
    case "paused":
      return "swarmopt was paused";
    case "election":
      return "the swarm elected another leader";
    case "stalled":
      return `its replacement ran on ${node}, but Swarm did not stop the old task`;
    case "overtaken":
      return "the service was changed meanwhile, and that change stands";
    case "removed":
      return "the service was removed";
    case "abandoned":
      return "the move was interrupted, and has been undone";
  }
}

/** Where the replica stands after a move that did not happen. */
function aftermath(progress: Progress | undefined, state: SwarmState): string {
  // Its owner may have scaled the slot away.
  if (!progress || progress.slot.some((task) => task.desiredState === "remove")) return "";
  const serving = progress.slot.find(isServing);
  const starting = progress.slot.find((task) => isWanted(task) && task.nodeId !== undefined);
  if (!serving && starting)
    return ` That replica is starting on ${hostnameIn(state, starting.nodeId)}; watch it with \`docker service ps\`.`;
  if (!serving) return " That replica is not running yet; watch it with `docker service ps`.";
  const where = hostnameIn(state, serving.nodeId);
  return serving === progress.taken ? ` The old task still runs on ${where}.` : ` The replica runs again on ${where}.`;
}

function remarks({ journal, setback }: MoveRun, state: SwarmState): string {
  const replaced = state.tasks.filter((task) => task.tag === journal.id && isServing(task)).length;
  const leader = state.nodes.find((node) => node.manager?.leader)?.id;
  return (
    (replaced > 1 ? ` Swarm replaced ${plural(replaced - 1, "more task")} of it meanwhile.` : "") +
    (leader === journal.leader || setback?.kind === "election"
      ? ""
      : " The leader changed meanwhile, so the old task may have stopped early.")
  );
}

function verdict(
  run: MoveRun,
  state: SwarmState,
  progress: Progress | undefined,
): Pick<MoveOutcome, "status" | "message"> {
  const { service, from, to } = run.journal;
  const route = (source?: string, target?: string): string =>
    `from ${hostnameIn(state, source)} to ${hostnameIn(state, target)}`;
  if (progress?.successor) {
    const { successor, taken, fromSource } = progress;
    if (fromSource && successor.nodeId === to)
      return { status: "landed", message: `Moved ${service}.${successor.slot} ${route(from, to)}.` };
    const went = route(fromSource ? from : taken?.nodeId, successor.nodeId);
    return {
      status: "elsewhere",
      message: `Swarm moved ${service}.${successor.slot} ${went}, not ${route(from, to)}.`,
    };
  }
  const setback = run.setback ?? lateSetback(run, state, progress);
  const failed = ["timeout", "crashed", "unplaceable", "stalled", "error"].includes(setback.kind);
  const cause = causeOf(setback, run, state, hostnameIn(state, progress?.attempts[0]?.nodeId ?? to));
  return {
    status: failed ? "failed" : "aborted",
    message: `Did not move ${service} ${route(from, to)}: ${cause}.${aftermath(progress, state)}`,
  };
}

/** Judges a finished move by where its tasks are, not by what was asked of Swarm. */
export function outcomeOf(run: MoveRun, state: SwarmState): MoveOutcome {
  const { journal } = run;
  const tasks = state.tasks.filter((task) => task.serviceId === journal.serviceId);
  const progress = progressOf(journal, tasks);
  const { status, message } = verdict(run, state, progress);
  const strayAt = progress?.fromSource === false ? progress.attempts[0]?.createdAt : undefined;
  const wrongTaskAt = run.setback?.kind === "outdated" ? run.setback.at : strayAt;
  return {
    ok: status === "landed",
    status,
    message: printable([message + remarks(run, state), ...(run.leftovers ?? [])].join(" ")),
    takenTaskId: progress?.taken?.id,
    newTaskId: progress?.successor?.id,
    slot: progress?.slot[0]?.slot,
    nodeId: progress?.successor?.nodeId,
    // A deploy outdates every task too, and then Swarm may take any.
    wrongTaskAt: isUndisturbed(run, state) ? wrongTaskAt : undefined,
    durationMs: Math.max(0, Date.now() - journal.startedAt),
  };
}
