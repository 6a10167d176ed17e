import { SECOND } from "../../../base/units.js";
import { digest, markOf, ownerSpec } from "../../../cluster/specs.js";
import { isServing, type LiveTask, type StoredService } from "../../../cluster/swarm.js";
import { countdown, until } from "../../retry.js";
import type { MoveRun, Setback } from "./run.js";
import { hasCrashed, hasEnded, isUnplaceable, isWanted, progressOf, rivalsOf, SWARM_STOP_WAIT } from "../slots.js";

/** How long a task may find no node before that counts, and how long the updater may take to pick a slot. */
const GRACE = 3 * SECOND;
/** Looks at a slot whose two tasks both serve, before that counts. Not a time, since an election stalls everything. */
const STALLED_LOOKS = 25;

/** A test that passes once it has been told `true` without a break for the grace period. */
function lasting(): (holds: boolean) => boolean {
  let expired: (() => boolean) | undefined;
  return (holds) => {
    expired = holds ? (expired ?? countdown(GRACE)) : undefined;
    return expired?.() ?? false;
  };
}

/** A look-out for another service that lost a task on the paused source, and can run it nowhere else. */
function starvationWatch({ swarm, journal }: MoveRun): () => Promise<string | undefined> {
  let due = countdown(GRACE);
  return async () => {
    if (!due()) return undefined;
    due = countdown(GRACE);
    const neighbours = (await swarm.tasks("node", journal.from)).filter((task) => task.serviceId !== journal.serviceId);
    const recent = (task: LiveTask): boolean => task.changedAt >= journal.startedAt - GRACE;
    for (const id of new Set(
      neighbours.filter((task) => hasEnded(task) && recent(task)).map((task) => task.serviceId),
    )) {
      const waiting = id === "" ? [] : (await swarm.tasks("service", id)).filter(isUnplaceable);
      if (waiting.some((task) => task.error?.includes("not available for new tasks"))) return id;
    }
    return undefined;
  };
}

export function isRedeployed({ journal }: MoveRun, service: StoredService): boolean {
  return digest(ownerSpec(service.spec)) !== journal.revision;
}

/** Waits until the replacement has taken over, or says why not. It writes nothing: that would restart the updater. */
export async function awaitReplacement(run: MoveRun): Promise<Setback | undefined> {
  const { swarm, journal, signal } = run;
  const [stuck, idle, starved] = [lasting(), lasting(), starvationWatch(run)];
  let detail: string | undefined;
  let doubled = 0;

  async function look(): Promise<Setback | "done" | undefined> {
    const service = await swarm.service(journal.serviceId);
    if (!service) return { kind: "removed" };
    const tasks = await swarm.tasks("service", service.id);
    const progress = progressOf(journal, tasks);
    const rivals = rivalsOf(journal.id, tasks);
    if (progress?.successor && rivals.length === 0) return "done";
    const redeployed = isRedeployed(run, service);
    if (markOf(service.spec)?.tag !== journal.id) return { kind: redeployed ? "overtaken" : "abandoned" };
    // Taking our changes out restarts the updater, which would stop a task whose replacement is still starting.
    if (redeployed && rivals.every(isServing)) return { kind: "overtaken" };
    const crashed = progress?.attempts.find(hasCrashed);
    if (crashed) return { kind: "crashed", detail: crashed.error };
    // The updater waits on for a replacement whose node went down, so a later one would never take over.
    if (!redeployed && progress?.attempts.some((task) => !isWanted(task)))
      return { kind: "crashed", detail: "Swarm dropped it, as it does when a node goes down" };
    // Swarm stops the old task the moment that the new one serves, unless its updater has lost track of the slot.
    doubled = rivals.length > 0 && rivals.every(isServing) ? doubled + 1 : 0;
    if (doubled === STALLED_LOOKS) return { kind: "stalled" };
    const latest = progress?.attempts.at(-1);
    detail = latest?.error ?? latest?.state;
    if (stuck(latest !== undefined && isUnplaceable(latest))) return { kind: "unplaceable", detail };
    // An updater that is about to pick a slot must not be raced.
    if (signal?.aborted && (progress || idle(true))) return { kind: "interrupted" };
    const serviceId = await starved();
    return serviceId === undefined ? undefined : { kind: "starved", serviceId };
  }

  let verdict: Setback | "done" | undefined;
  await until(async () => (verdict = await look()) !== undefined, Math.max(run.timeoutMs, GRACE));
  return verdict === "done" ? undefined : (verdict ?? { kind: "timeout", detail });
}

/** Waits until no task of the moved slot is still stopping, or `signal` aborts. */
export async function awaitStopped({ swarm, journal }: MoveRun, signal?: AbortSignal): Promise<void> {
  const isStopping = (task: LiveTask): boolean =>
    task.desiredState === "shutdown" && (task.state === "running" || task.state === "starting");
  await until(
    async () =>
      signal?.aborted || !progressOf(journal, await swarm.tasks("service", journal.serviceId))?.slot.some(isStopping),
    SWARM_STOP_WAIT,
  );
}
