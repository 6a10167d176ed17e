import { UserError } from "../../base/errors.js";
import { nameList } from "../../base/text.js";
import { type Blocker, blockerText } from "../../cluster/blocker.js";
import { constraintChecker } from "../../cluster/constraints.js";
import { ownConstraints } from "../../cluster/pins.js";
import { isOpen, Placement } from "../../cluster/placement.js";
import { type Node, RESOURCES, type Snapshot } from "../../cluster/snapshot.js";
import { withLease } from "../actions/lease.js";
import type { Controller } from "../controller.js";
import type { Group } from "../data/holdings.js";
import { type DataMovePreview, dataServicesOn, moveWithData, previewDataMove } from "../data/moving.js";
import { repairIfNeeded } from "../round.js";
import { reportOf, stopIfAsked, whenLeaseIsFree, type Work } from "./work.js";

/** `--with-data`. The copy needs jobs on both nodes, so it comes before the drain. What is refused waits for the node. */

/** `target` is a node's id. With `blockers`, the services wait. */
export type DataPlan = DataMovePreview & { target?: string };

/** Each try runs a job on every node. */
const MOST_TARGETS = 3;

/** Best first: those `preferred`, and then the least loaded. */
function targetsFor(placement: Placement, { services }: Group, from: Node, preferred: readonly string[]): Node[] {
  const checkers = services.map((service) => constraintChecker(ownConstraints(service)));
  const open = placement.snapshot.nodes.filter((node) => isOpen(node) && node.id !== from.id);
  const fitting = open.filter(
    (node) => node.platform?.architecture === from.platform?.architecture && checkers.every((unmet) => !unmet(node)),
  );
  const heat = (node: Node): number => Math.max(...RESOURCES.map((resource) => placement.utilisation(node, resource)));
  const rank = ({ id }: Node): number => Number(!preferred.includes(id));
  // Where none fits, one refusal gives the reason.
  if (fitting.length === 0) return open.slice(0, 1);
  return fitting.sort((a, b) => rank(a) - rank(b) || heat(a) - heat(b)).slice(0, MOST_TARGETS);
}

const NO_TARGET: Blocker = { code: "closed", reason: "no other node is open" };

export const whyDataStays = (blockers: readonly Blocker[]): string =>
  blockers.map((blocker) => blockerText(blocker).replace(/\.$/, "")).join("; ");

export async function planDataMoves(
  controller: Controller,
  snapshot: Snapshot,
  node: Node,
  preferred: readonly string[],
): Promise<DataPlan[]> {
  const placement = new Placement(snapshot);
  const plans: DataPlan[] = [];
  for (const group of await dataServicesOn(controller, node.id)) {
    const services = group.services.map(({ name }) => name);
    const tries: DataPlan[] = [];
    for (const { id: to } of targetsFor(placement, group, node, preferred)) {
      const preview = await previewDataMove(controller, { service: services[0]!, from: node.id, to });
      tries.push({ ...preview, target: to });
      if (preview.blockers.length > 0) continue;
      for (const task of snapshot.tasks.filter((each) => each.node === node.id && services.includes(each.service)))
        placement.play({ task: task.id, from: node.id, to });
      break;
    }
    const nothing = { volumes: [], olderCopies: [], warnings: [], stopGraceSeconds: 0 };
    const untried = { ...nothing, services, from: node.hostname, to: "", blockers: [NO_TARGET] };
    plans.push(tries.find(({ blockers }) => blockers.length === 0) ?? tries[0] ?? untried);
  }
  return plans;
}

async function moveGroup(work: Work, node: Node, group: Group): Promise<void> {
  const { controller, claim, say, onProgress } = work;
  const { swarm, observer, settings, actor } = controller;
  const services = group.services.map(({ name }) => name);
  const service = services[0]!;
  // On a node that has had its turn, the data need not move again.
  const shown = work.dataPlans?.find((plan) => plan.services.includes(service))?.target;
  const preferred = shown === undefined ? (claim.state.run?.done ?? []) : [shown];
  const placement = new Placement((await observer.observe(settings)).snapshot);
  let blockers: Blocker[] | undefined;
  for (const target of targetsFor(placement, group, node, preferred)) {
    await stopIfAsked(controller);
    const outcome = await whenLeaseIsFree(controller, async () => {
      await repairIfNeeded(controller);
      const request = { service, from: node.id, to: target.id, onProgress };
      return withLease(swarm, actor, (lease) => moveWithData(controller, lease, request));
    });
    if (outcome.status === "refused") {
      blockers ??= outcome.blockers;
      continue;
    }
    if (!outcome.ok) throw new UserError(outcome.message);
    say(outcome.message);
    const dataMoves = [...claim.entry(node.id)!.dataMoves, { service, to: target.hostname }];
    reportOf(work, node).dataMoves = dataMoves;
    return claim.update(node.id, { dataMoves });
  }
  say(`${nameList(services)} will wait for ${node.hostname}: ${whyDataStays(blockers ?? [NO_TARGET])}.`);
}

export async function moveData(work: Work, node: Node, groups: readonly Group[]): Promise<void> {
  for (const group of groups) await moveGroup(work, node, group);
}
