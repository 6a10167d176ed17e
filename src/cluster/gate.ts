import { own, sum } from "../base/collections.js";
import { percent, plural } from "../base/text.js";
import type { Blocker } from "./blocker.js";
import { constraintChecker, labelValue } from "./constraints.js";
import {
  amountOf,
  eligibleNodes,
  equipmentChecker,
  fairShare,
  HOT,
  HOT_MEANWHILE,
  SLACK,
  whyClosed,
} from "./eligibility.js";
import { groupsOf } from "./labels.js";
import { likenessChecker } from "./likeness.js";
import { constraintsToMeet, pinsOf } from "./pins.js";
import { Placement, type Relocation } from "./placement.js";
import { type Node, RESOURCES, type Service, type Snapshot, type Task } from "./snapshot.js";

/** A refusal of the move at index `move`, or of the plan's end state when that is absent. */
export type Fault = Blocker & { move?: number };

/** One move as its turn comes. `before` is the placement before the whole plan. */
type Turn = { before: Placement; now: Placement; service: Service; task: Task; target: Node };
type TargetRule = (turn: Turn) => Blocker | undefined;

export const RESOURCE_NAMES = { cpu: "CPU", memory: "memory" };

const targetIsOpen: TargetRule = ({ target }) => {
  const reason = target.leaving ? `${target.hostname} is being drained` : whyClosed(target);
  return reason === undefined ? undefined : { code: "closed", reason };
};

const meetsConstraints: TargetRule = ({ service, target }) => {
  const unmet = constraintChecker(constraintsToMeet(service))(target);
  return unmet === undefined ? undefined : { code: "constraint", reason: `${target.hostname} fails ${unmet}` };
};

const isEquipped: TargetRule = ({ service, target }) => equipmentChecker(service)(target);

const runsTheSame: TargetRule = ({ before, service, target }) =>
  likenessChecker(service, before.hostNodes(service.name))(target);

const harmsNoBystander: TargetRule = ({ service, target }) => {
  return own(service.barredTo ?? {}, target.id);
};

const hasReplicaPlace: TargetRule = ({ now, service, target }) => {
  const most = service.maxReplicasPerNode;
  if (most === 0 || now.count(service.name, target.id) < most) return undefined;
  return { code: "max-replicas", reason: `${target.hostname} is at the limit of ${plural(most, "replica")} a node` };
};

function guestsOf(now: Placement, node: Node): Service[] {
  return [...now.guests(node.id).keys()].map((name) => now.services.get(name)!);
}

const hasHostPorts: TargetRule = ({ now, service, target }) => {
  // Port 0 asks the engine for any free one.
  for (const { port, protocol } of service.hostPorts.filter((wanted) => wanted.port !== 0)) {
    const holder = guestsOf(now, target).find((guest) =>
      guest.hostPorts.some((taken) => taken.port === port && taken.protocol === protocol),
    );
    if (holder) return { code: "host-port", reason: `${holder.name} holds port ${port} on ${target.hostname}` };
  }
  return undefined;
};

const hasReservationRoom: TargetRule = ({ now, service: { reservations }, target }) => {
  const short = RESOURCES.find(
    (resource) =>
      reservations[resource] > 0 && now.reserved(target, resource) + reservations[resource] > target[resource] + SLACK,
  );
  return short && { code: "reservation", reason: `${target.hostname} cannot reserve its ${RESOURCE_NAMES[short]}` };
};

/** How many more tasks of a service a node's free generic resources would serve. */
export function genericRoom(placement: Placement, { genericResources = [] }: Service, node: Node): number {
  const free = (kind: string): number =>
    amountOf(node.genericResources, kind) -
    sum(
      [...placement.guests(node.id)].map(
        ([name, count]) => count * amountOf(placement.services.get(name)!.genericResources, kind),
      ),
    );
  const wanted = genericResources.filter(({ amount }) => amount > 0);
  return Math.max(0, Math.min(...wanted.map(({ kind, amount }) => Math.floor(free(kind) / amount))));
}

const hasGenericRoom: TargetRule = ({ now, service, target }) => {
  if (genericRoom(now, service, target) > 0 || !target.genericResources) return undefined;
  const kinds = service.genericResources!.map(({ kind }) => kind).join(" or ");
  return { code: "reservation", reason: `${target.hostname} has too little free ${kinds}` };
};

/** A move shuts out the source and every node without a replica, so only the other hosts compete with the target. */
const canBeSteered: TargetRule = ({ now, service, task, target }) => {
  if (2 * now.count(service.name, target.id) < now.replicas(service.name)) return undefined;
  const competes = ({ id, state, availability }: Node): boolean =>
    id !== task.node && id !== target.id && state === "ready" && availability === "active";
  if (!now.hostNodes(service.name).some(competes)) return undefined;
  return { code: "steering", reason: `${target.hostname} has half of the replicas, so Swarm cannot be steered to it` };
};

const staysApart: TargetRule = ({ now, service, target }) => {
  for (const group of groupsOf(service, "apart")) {
    const rival = guestsOf(now, target).find((guest) => guest !== service && groupsOf(guest, "apart").includes(group));
    if (rival) return { code: "apart", reason: `${target.hostname} runs ${rival.name}, of the apart group ${group}` };
  }
  return undefined;
};

const bearsTheLoad: TargetRule = ({ before, now, task, target }) => {
  for (const resource of RESOURCES) {
    const reached = now.utilisation(target, resource) + task[resource] / target[resource];
    if (reached > Math.max(HOT_MEANWHILE[resource], before.utilisation(target, resource)) + SLACK)
      return {
        code: "overload",
        reason: `${target.hostname} would reach ${percent(reached)} ${RESOURCE_NAMES[resource]}`,
      };
  }
  return undefined;
};

const TARGET_RULES = [
  targetIsOpen,
  meetsConstraints,
  isEquipped,
  runsTheSame,
  harmsNoBystander,
  hasReplicaPlace,
  hasHostPorts,
  hasReservationRoom,
  hasGenericRoom,
  canBeSteered,
  staysApart,
  bearsTheLoad,
];

/** Rules 2 and 6: every reason why a node cannot take a task now. */
export function targetRefusals(before: Placement, now: Placement, task: Task, target: Node): Blocker[] {
  const turn = { before, now, service: now.services.get(task.service)!, task, target };
  return TARGET_RULES.flatMap((rule) => rule(turn) ?? []);
}

/** Rule 1: every reason why a task stays on its node. */
export function sourceRefusals(placement: Placement, task: Task): Blocker[] {
  const service = placement.services.get(task.service)!;
  const source = placement.nodes.get(task.node)!;
  const refusals: Blocker[] = pinsOf(service, placement.replicas(service.name));
  const closed = whyClosed(source);
  if (closed !== undefined) refusals.push({ code: "closed", reason: closed });
  const barred = own(service.barredFrom ?? {}, source.id);
  if (barred) refusals.push(barred);
  const unconfirmed = equipmentChecker(service)(source);
  if (unconfirmed?.code === "path") refusals.push(unconfirmed);
  return refusals;
}

/** Most minus fewest replicas, over the values that a label takes on the eligible nodes. */
function skew(placement: Placement, service: Service, eligible: readonly Node[], key: string): number {
  const zones = new Map<string, number>();
  for (const node of eligible) {
    const zone = labelValue(node, key) ?? "";
    zones.set(zone, (zones.get(zone) ?? 0) + placement.count(service.name, node.id));
  }
  return Math.max(...zones.values()) - Math.min(...zones.values());
}

/** Rules 3 to 5, which judge the end state of the nodes and services that `moves` touch. */
export function* endRefusals(before: Placement, after: Placement, moves: readonly Relocation[]): Generator<Blocker> {
  for (const id of new Set(moves.map((move) => move.to))) {
    const node = after.nodes.get(id)!;
    for (const resource of RESOURCES) {
      const reached = after.utilisation(node, resource);
      if (reached > Math.max(HOT, before.utilisation(node, resource)) + SLACK)
        yield {
          code: "hot",
          reason: `${node.hostname} would be hot, at ${percent(reached)} ${RESOURCE_NAMES[resource]}`,
        };
    }
  }
  for (const name of new Set(moves.map((move) => before.tasks.get(move.task)!.service))) {
    const service = after.services.get(name)!;
    const eligible = eligibleNodes(after.snapshot.nodes, service);
    const share = fairShare(eligible, after.replicas(name));
    for (const [id, count] of after.hosts(name)) {
      const node = after.nodes.get(id)!;
      if (count > before.count(name, id) && count > share(node))
        yield { code: "bunching", reason: `${count} replicas of ${name} would bunch up on ${node.hostname}` };
    }
    for (const key of service.preferences)
      if (skew(after, service, eligible, key) > Math.max(1, skew(before, service, eligible, key)))
        yield { code: "zones", reason: `${name} would be uneven over ${key}` };
  }
}

function turnRefusal(before: Placement, now: Placement, move: Relocation, moved: Set<string>): Blocker | undefined {
  const task = before.tasks.get(move.task);
  const target = before.nodes.get(move.to);
  if (task?.node !== move.from) return { code: "stale", reason: "the task is no longer on that node" };
  if (!target) return { code: "stale", reason: "the target has left the swarm" };
  if (moved.has(task.id)) return { code: "twice", reason: "a task moves once at most" };
  if (move.to === move.from) return { code: "in-place", reason: `the task is on ${target.hostname} already` };
  return sourceRefusals(now, task)[0] ?? targetRefusals(before, now, task, target)[0];
}

/**
 * The gate: every fault of a plan. No move reaches the swarm unless this finds none.
 * The first `done` moves have been made already, and are played without question.
 */
export function judge(snapshot: Snapshot, moves: readonly Relocation[], maxMoves = Infinity, done = 0): Fault[] {
  const before = new Placement(snapshot);
  const now = new Placement(snapshot);
  const faults: Fault[] = [];
  const played: Relocation[] = [];
  const moved = new Set<string>();
  if (moves.length > maxMoves)
    faults.push({ code: "budget", reason: `${moves.length} moves are over the budget of ${maxMoves}` });
  moves.forEach((move, index) => {
    const refusal = index < done ? undefined : turnRefusal(before, now, move, moved);
    if (refusal) {
      faults.push({ ...refusal, move: index });
      return;
    }
    now.play(move);
    played.push(move);
    moved.add(move.task);
  });
  return [...faults, ...endRefusals(before, now, played.slice(done))];
}
