import { printable } from "../../base/text.js";
import { SECOND } from "../../base/units.js";
import { digest, ownerSpec, type ServiceSpec } from "../../cluster/specs.js";
import { type LiveTask, type StoredService, type Swarm, SwarmError } from "../../cluster/swarm.js";
import { held, isHeld, isTied, type Tie, tied, tieOf } from "../../cluster/tie.js";
import { keepPreviousSpec, previousDeploy } from "../actions/previous-spec.js";
import { hasEnded, isWanted } from "../actions/slots.js";
import { hostnameOf } from "./holdings.js";
import { homeOf, isBusyElsewhere, isStopping, type Standing, wantedTie } from "./ties.js";

/**
 * Gets a service back to its data after a deploy has dropped its tie and Swarm has picked another node.
 *
 * This races Swarm, which takes a guard's refusal for a failed deploy, so it takes no lease and keeps no journal. Each
 * write names the version that it read, and the spec alone says what comes next, so any manager can go on from any step:
 *
 * 1. Hold the deploy, so that Swarm does not roll it back.
 * 2. Wait until the old task has ended, since Swarm would not.
 * 3. Write the previous deploy with the tie, and at once the new one with the tie. That leaves the owner's rollback,
 *    automatic or by hand, a spec to return to. It is skipped if the new deploy may have touched the data.
 */

/** `written` has a sentence once the tie is in. `hasStrayed` says that a task had run on another node. */
export type Homing = { state: "home" | "waiting" } | { state: "written"; message?: string; hasStrayed?: boolean };

const isRollback = ({ updateState }: StoredService): boolean => updateState?.startsWith("rollback") ?? false;
const ownerDigest = (spec: ServiceSpec | undefined): string | undefined => spec && digest(ownerSpec(spec));
const isAway = ({ nodeId }: LiveTask, home: string): boolean => nodeId !== undefined && nodeId !== home;

function isAstray({ tasks }: Standing, home: string): boolean {
  const byAge = tasks.toSorted((a, b) => b.createdAt - a.createdAt);
  const wanted = byAge.filter(isWanted);
  if (wanted.some((task) => isAway(task, home))) return true;
  // With `max_attempts`, Swarm gives up among the guards.
  return wanted.every(hasEnded) && byAge[0] !== undefined && isAway(byAge[0], home);
}

/** Whether the deploy's first task has yet to reach the data. Swarm notes an update's start before it creates that. */
function isUntried({ stored, tasks }: Standing, home: string): boolean {
  const { spec, previousSpec, updateStartedAt } = stored;
  if (!previousSpec || ownerDigest(previousSpec) === ownerDigest(spec) || isRollback(stored)) return false;
  return (
    updateStartedAt !== undefined &&
    !tasks.some(({ nodeId, createdAt }) => nodeId === home && createdAt >= updateStartedAt)
  );
}

/** Whether Swarm has rolled `deploy` back, which erases it, for a task that was not even on the data's node. */
function wasRolledBackAstray({ stored, tasks }: Standing, deploy: StoredService, home: string): boolean {
  if (!isRollback(stored) || stored.previousSpec || ownerDigest(stored.spec) !== ownerDigest(deploy.previousSpec))
    return false;
  const [from, until] = [(deploy.updatedAt ?? 0) - SECOND, stored.updateStartedAt ?? 0];
  const [first] = tasks
    .filter(({ createdAt }) => createdAt >= from && createdAt <= until)
    .sort((a, b) => a.createdAt - b.createdAt);
  return first !== undefined && isAway(first, home);
}

/** Says whether it wrote. A previous spec may name a config or network that is gone. */
async function writeInterim(swarm: Swarm, { stored, record }: Standing, tie: Tie): Promise<boolean> {
  const previous = await previousDeploy(swarm, stored);
  if (!previous || homeOf(previous, record) !== tie.nodes[0]) return false;
  const interim = tied(previous, { ...tie, interim: ownerDigest(stored.spec) }, { current: stored.spec });
  try {
    await swarm.updateService(stored, interim);
    return true;
  } catch (error) {
    if (SwarmError.is(error, "conflict") || SwarmError.is(error, "unavailable")) throw error;
    return false;
  }
}

/**
 * A broken release that may have one replica a node can hold up its own rollback for a minute: its next try finds no
 * room beside the rollback's task, and Swarm waits for it to end. So that limit returns later, with the tie's upkeep.
 */
function tieForDeploy(tie: Tie, spec: ServiceSpec): Tie {
  return spec.UpdateConfig?.FailureAction === "rollback" ? { ...tie, perNode: undefined } : tie;
}

function isInterim(stored: StoredService): boolean {
  const interim = tieOf(stored.spec)?.interim;
  return interim !== undefined && interim === ownerDigest(stored.previousSpec) && !isRollback(stored);
}

/** Whether `bringHome` has anything to do. */
export function needsBringingHome(standing: Standing): boolean {
  const { stored, tasks } = standing;
  if (isBusyElsewhere(stored.spec)) return false;
  if (isInterim(stored) || isHeld(stored.spec)) return true;
  const tie = wantedTie(standing);
  if (!tie) return false;
  if (!isTied(stored.spec)) return isAstray(standing, tie.nodes[0]!);
  // After a write that leaves the placement as it is, Swarm stops trying to place a waiting task.
  const wanted = tasks.filter(isWanted);
  const isStalled = ({ nodeId, createdAt }: LiveTask): boolean =>
    !nodeId && createdAt < (stored.updatedAt ?? 0) - SECOND;
  return wanted.length > 0 && wanted.every(isStalled) && stored.updateState !== "updating";
}

/** Takes one step. `deploy` is the service as it was first seen without its tie. It fails on a conflict: read afresh. */
export async function bringHome(swarm: Swarm, standing: Standing, deploy?: StoredService): Promise<Homing> {
  const { stored, tasks } = standing;
  const tie = wantedTie(standing);
  const home = tie?.nodes[0] ?? "";
  const isLost = tie !== undefined && deploy !== undefined && wasRolledBackAstray(standing, deploy, home);
  if (!isLost && !needsBringingHome(standing)) return { state: "home" };
  const write = async (from: StoredService, spec: ServiceSpec): Promise<Homing> => {
    const owner = ownerSpec(spec);
    await swarm.updateService(from, tie ? tied(owner, tieForDeploy(tie, owner), { current: from.spec }) : owner);
    const stray = tasks.find((task) => isAway(task, home) && task.state === "running")?.nodeId;
    const harm =
      stray && ` It had started on ${hostnameOf(standing, stray)}, which had no guard. What it wrote stays there.`;
    const message = `Tied ${spec.Name} to ${hostnameOf(standing, home)} again, where its data is.${harm ?? ""}`;
    return { state: "written", message: tie && printable(message), hasStrayed: stray !== undefined };
  };

  if (isInterim(stored)) return write(stored, stored.previousSpec!);
  if (!isLost && !isHeld(stored.spec) && !isTied(stored.spec) && isUntried(standing, home)) {
    await swarm.updateService(stored, held(stored.spec));
    // Only now, since the hold is what races Swarm.
    await keepPreviousSpec(swarm, stored);
    return { state: "written" };
  }
  if (isStopping(standing, home)) return { state: "waiting" };
  if (isLost) return write(stored, deploy.spec);
  const hasRun = tasks.some(
    (task) => task.nodeId === home && isWanted(task) && stored.spec.UpdateConfig?.Order !== "start-first",
  );
  if (tie && isHeld(stored.spec) && !hasRun && (await writeInterim(swarm, standing, tie))) {
    const interim = await swarm.service(stored.id);
    return interim && isInterim(interim) ? write(interim, stored.spec) : { state: "written" };
  }
  await keepPreviousSpec(swarm, stored);
  return write(stored, stored.spec);
}
