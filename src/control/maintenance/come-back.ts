import { setTimeout as sleep } from "node:timers/promises";
import { messageOf, UserError } from "../../base/errors.js";
import { nameList } from "../../base/text.js";
import { formatDuration } from "../../base/units.js";
import type { Move } from "../../cluster/plan.js";
import type { Node } from "../../cluster/snapshot.js";
import type { LiveNode, LiveService } from "../../cluster/swarm.js";
import { activate } from "../actions/activate/action.js";
import { withLease } from "../actions/lease.js";
import { runAction } from "../actions/runner.js";
import { actionContext, type Controller } from "../controller.js";
import type { MoveResult } from "../execute.js";
import { planWithImages } from "../image-planning.js";
import { countdown, persist } from "../retry.js";
import { repairIfNeeded } from "../round.js";
import { awaitHealth } from "./health.js";
import { nodeIn } from "./leave.js";
import { leaderOf, RebootWatch } from "./reboot.js";
import type { Entry } from "./record.js";
import { planRefill, type Refill } from "./refill.js";
import { LOOK_INTERVAL, makeMoves, reportOf, whenLeaseIsFree, type Work } from "./work.js";

/** Brings one node back: waits until it is up for good, makes it active, and refills it. */

type Named = Pick<Node, "id" | "hostname">;

/** Gives why the swarm did not answer, if it did not. With one or two managers, that is what a reboot looks like. */
export async function lookAt({ swarm }: Controller, watch: RebootWatch): Promise<LiveNode[] | string> {
  const nodes = await swarm.nodes().catch(messageOf);
  watch.see(typeof nodes === "string" ? undefined : nodes, performance.now());
  return nodes;
}

/** `interrupt` may throw to end the wait. */
export async function awaitReturn(work: Work, node: Named, watch: RebootWatch, interrupt: () => void): Promise<void> {
  const { controller, waits, say } = work;
  const { hostname } = node;
  const lines = {
    down: `Waiting up to ${formatDuration(waits.down)} for ${hostname} to go down (--wait-down).`,
    up: `Waiting up to ${formatDuration(waits.up)} for ${hostname} to come up (--wait-up).`,
    steady: `${hostname} is up. It must stay up for ${formatDuration(waits.steady)} (--stay-up).`,
  };
  const expired = countdown(waits.down + waits.up + waits.steady);
  for (let said; ; await sleep(LOOK_INTERVAL)) {
    interrupt();
    const nodes = await lookAt(controller, watch);
    const found = typeof nodes === "string" ? undefined : nodeIn(nodes, node);
    const awaited = watch.awaited(performance.now());
    if (awaited === undefined) return;
    if (awaited !== said) say(lines[awaited]);
    said = awaited;
    if (!expired()) continue;
    const unlock = found?.manager ? " A manager with autolock needs `docker swarm unlock`." : "";
    const cure = typeof nodes === "string" ? nodes : `Check that it is on, and that Docker runs there.${unlock}`;
    throw new UserError(`${hostname} did not come up and stay up within ${formatDuration(waits.up)}. ${cure}`);
  }
}

/** For a node that someone else has switched off and on. They may have only just typed `reboot`. */
async function awaitSteady(work: Work, node: Named, waitDown: number): Promise<void> {
  const { swarm, signal } = work.controller;
  const nodes = await persist(() => swarm.nodes());
  const { updatedAt } = nodeIn(nodes, node);
  const stayUp = work.waits.steady;
  const watch = new RebootWatch(node.id, { updatedAt, leader: leaderOf(nodes), isLocal: false, waitDown, stayUp });
  watch.commandEnded(performance.now());
  await awaitReturn({ ...work, waits: { ...work.waits, down: waitDown } }, node, watch, () => {
    if (signal?.aborted) throw new UserError("Stopped on request.");
  });
}

export async function makeActive({ controller, say }: Work, node: Named): Promise<void> {
  const { swarm, actor } = controller;
  if (nodeIn(await persist(() => swarm.nodes()), node).availability === "active") return;
  const { ok, message } = await whenLeaseIsFree(controller, () =>
    persist(async () => {
      await repairIfNeeded(controller);
      return withLease(swarm, actor, (lease) => runAction(actionContext(controller, lease), activate, { node }));
    }),
  );
  if (!ok) throw new UserError(message);
  say(message);
}

export async function refillMoves(controller: Controller, refill: Refill): Promise<Move[]> {
  const { observer, settings } = controller;
  const { moves } = await planWithImages(controller, async () => {
    const { snapshot } = await persist(() => observer.observe(settings));
    return { snapshot, moves: planRefill(snapshot, refill, settings.plan) };
  });
  return moves;
}

export async function refill(work: Work, request: Refill, results: MoveResult[]): Promise<void> {
  const objection = await makeMoves(work, () => refillMoves(work.controller, request), results);
  if (objection !== undefined) work.say(`Not every replica could be moved. ${objection}`);
}

/** The services that ran on the node, but for those that may be waiting for another one. */
function expectedBack(entry: Entry, others: readonly Entry[]): (service: LiveService) => boolean {
  return ({ id, mode }) =>
    (mode === "global" || Object.hasOwn(entry.replicas, id)) &&
    !entry.excused.includes(id) &&
    !others.some(({ phase, replicas }) => phase !== "refill" && phase !== "leaving" && Object.hasOwn(replicas, id));
}

/** For a node that is known to be up, and whose entry this process has taken. */
export async function comeBack(work: Work, node: Named, evenOut: Refill["evenOut"]): Promise<void> {
  const { controller, claim, say } = work;
  const entry = claim.entry(node.id)!;
  const report = reportOf(work, node);
  if (entry.wasDrained) say(`${node.hostname} stays drained, as it was before its maintenance.`);
  else {
    await makeActive(work, node);
    await claim.update(node.id, { phase: "refill" });
    const others = claim.state.nodes.filter(({ nodeId }) => nodeId !== node.id);
    await awaitHealth(work, { counts: expectedBack(entry, others) });
    if (report.short.length > 0) say(`Running again: ${nameList(report.short)}.`);
    (await persist(() => repairIfNeeded(controller))).forEach(say);
    await refill(work, { returned: { nodeId: node.id, replicas: entry.replicas }, evenOut }, report.refill);
  }
  await claim.forget(node.id);
  Object.assign(report, { dataMoves: entry.dataMoves, isBack: true });
}

/** `maintain NODE --done`. A node that was drained by other means has no entry, and gets one. */
export async function finishMaintenance(work: Work, node: LiveNode): Promise<void> {
  const { controller, claim } = work;
  const excused = (await persist(() => controller.swarm.read())).services.map(({ id }) => id);
  const { id: nodeId, hostname } = node;
  const since = Date.now();
  const entry = claim.entry(nodeId);
  const unknown = { nodeId, hostname, since, wasDrained: false, replicas: {}, excused, dataMoves: [] };
  // A command whose result nobody saw does not count as done, and may yet reboot the node.
  const isUnsure = entry?.phase === "command";
  await claim.take(entry && !isUnsure ? entry : { ...unknown, ...entry, phase: "drained", reboot: undefined });
  if (node.availability !== "active" && !entry?.wasDrained)
    await awaitSteady(work, node, entry?.reboot ? work.waits.down : 0);
  await comeBack(work, node, "into-node");
}
