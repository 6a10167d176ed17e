import { setTimeout as sleep } from "node:timers/promises";
import { UserError } from "../../base/errors.js";
import { nameList } from "../../base/text.js";
import { formatDuration } from "../../base/units.js";
import type { Node } from "../../cluster/snapshot.js";
import type { LiveNode } from "../../cluster/swarm.js";
import { persist } from "../retry.js";
import { quorumBlocker } from "./checks.js";
import { EndsWithNodeError } from "./claim.js";
import { awaitReturn, comeBack, lookAt, makeActive } from "./come-back.js";
import { type Exit, startCommand } from "./command.js";
import { leave, nodeIn, refusalText } from "./leave.js";
import { leaderOf, RebootWatch } from "./reboot.js";
import { type Entry, withCommandDone } from "./record.js";
import type { Refill } from "./refill.js";
import { LOOK_INTERVAL, reportOf, stopIfAsked, type Work } from "./work.js";

/** One node's whole turn: out, the user's command, and back in. Each phase is stored, so a turn can resume anywhere. */

/** What ssh exits with when the connection breaks, and also when it cannot connect. */
const CONNECTION_LOST = 255;

/**
 * After a signal, a node's turn is finished rather than left half done. On our own node the signal may be the shutdown
 * itself, which must not be held up.
 */
function endWithNode({ controller }: Work, { hostname, reboot }: Entry): void {
  if (controller.signal?.aborted && reboot?.isLocal)
    throw new EndsWithNodeError(`Told to stop while ${hostname}, through which swarmopt works, may be rebooting.`);
}

/** The last look, after which the node may go down at any moment. */
async function beginCommand({ controller, claim, consent, waits }: Work, node: Node): Promise<LiveNode> {
  await stopIfAsked(controller);
  const { nodes, localNodeId } = await persist(() => controller.swarm.read());
  const live = nodeIn(nodes, node);
  if (live.availability !== "drain") throw new UserError(`Someone made ${node.hostname} take tasks again.`);
  const blocker = quorumBlocker(live, nodes, claim.state, consent.quorumLoss);
  if (blocker) throw new UserError(refusalText(blocker));
  const reboot = {
    updatedAt: live.updatedAt,
    leader: leaderOf(nodes),
    isLocal: node.id === localNodeId,
    waitDown: waits.down,
    stayUp: waits.steady,
  };
  await claim.update(node.id, { phase: "command", reboot });
  return live;
}

async function awaitExit(work: Work, node: LiveNode, command: string, watch: RebootWatch): Promise<Exit> {
  const entry = work.claim.entry(node.id)!;
  const { exit, detach } = startCommand(command, node, work.waits.run);
  try {
    for (;;) {
      const ended = await Promise.race([exit, sleep(LOOK_INTERVAL)]);
      endWithNode(work, entry);
      if (ended) return ended;
      await lookAt(work.controller, watch);
    }
  } finally {
    detach();
  }
}

async function runCommand(work: Work, node: LiveNode, command: string): Promise<void> {
  const { claim, waits, say } = work;
  const { id, hostname } = node;
  const entry = claim.entry(id)!;
  const watch = new RebootWatch(id, entry.reboot!);
  say(`Running the command for ${hostname}.`);
  const { status, wasKilled, timedOut } = await awaitExit(work, node, command, watch);
  watch.commandEnded(performance.now());
  const report = Object.assign(reportOf(work, node), { exitCode: status });
  if (timedOut)
    throw new UserError(`The command for ${hostname} was ended after ${formatDuration(waits.run)} (--run-timeout).`);
  const isCutOff = status === CONNECTION_LOST || (wasKilled && entry.reboot!.isLocal);
  const fail = async (message: string): Promise<never> => {
    await claim.update(id, { phase: "drained", reboot: undefined });
    throw new UserError(message);
  };
  if (status !== 0 && !isCutOff) await fail(`The command for ${hostname} failed with exit code ${status}.`);
  // One try only, since the swarm may already be without its quorum.
  if (status === 0) await claim.write((state) => withCommandDone(state, id, "reboot")).catch(() => {});
  else say(`The command ended with ${status}, which counts as success only if ${hostname} restarts.`);

  await awaitReturn(work, node, watch, () => endWithNode(work, entry));
  report.restarted = watch.hasRestarted;
  if (isCutOff && !watch.hasRestarted)
    await fail(
      `The command for ${hostname} ended with ${status}, and the node did not restart. ssh ends so when it cannot connect or log in.`,
    );
  say(watch.hasRestarted ? `${hostname} has restarted.` : `${hostname} did not restart.`);
}

/** Waits out whatever an earlier process's command began, and says whether that command counts as done. */
async function resumeCommand(work: Work, node: Node, entry: Entry): Promise<boolean> {
  const { waits, claim } = work;
  await claim.take(entry);
  const watch = new RebootWatch(node.id, { ...entry.reboot!, waitDown: waits.down, stayUp: waits.steady });
  watch.commandEnded(performance.now());
  await awaitReturn(work, node, watch, () => {
    if (work.controller.signal?.aborted) throw new UserError("Stopped on request.");
  });
  reportOf(work, node).restarted = watch.hasRestarted;
  // Nobody saw the command end. On swarmopt's own node, the reboot is why.
  return entry.phase === "reboot" || (entry.reboot!.isLocal && entry.stopped === undefined && watch.hasRestarted);
}

async function leaveForCommand(work: Work, node: Node): Promise<LiveNode> {
  const wasActive = node.availability === "active";
  try {
    const { short } = await leave(work, node);
    work.say(`${node.hostname} is drained.${short.length > 0 ? ` Waiting for it: ${nameList(short)}.` : ""}`);
    return await beginCommand(work, node);
  } catch (error) {
    // The command never ran, so nothing speaks for keeping services waiting. The first error is the one to report.
    const undo = async (): Promise<void> => {
      if (nodeIn(await work.controller.swarm.nodes(), node).availability === "drain") await makeActive(work, node);
    };
    if (wasActive) await undo().catch(() => {});
    throw error;
  }
}

export async function patchNode(work: Work, node: Node, command: string, evenOut: Refill["evenOut"]): Promise<void> {
  const { claim } = work;
  const earlier = claim.entry(node.id);
  if (earlier?.reboot && earlier.phase === "refill") await claim.take(earlier);
  else {
    const isDone = earlier?.reboot !== undefined && (await resumeCommand(work, node, earlier));
    if (!isDone) await runCommand(work, await leaveForCommand(work, node), command);
    await claim.change((state) => withCommandDone(state, node.id, "reboot"));
  }
  await comeBack(work, node, evenOut);
}
