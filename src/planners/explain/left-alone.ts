import { groupBy, mean, sum } from "../../base/collections.js";
import { plural } from "../../base/text.js";
import { type Blocker, isOfTheService } from "../../cluster/blocker.js";
import { HOT } from "../../cluster/eligibility.js";
import { endRefusals, sourceRefusals, targetRefusals } from "../../cluster/gate.js";
import { type Pin, pinsOf } from "../../cluster/pins.js";
import { isOpen, Placement } from "../../cluster/placement.js";
import type { Skipped } from "../../cluster/plan.js";
import { type Node, RESOURCES, type Snapshot, type Task } from "../../cluster/snapshot.js";
import { confinementFinder } from "./confinement.js";

/** Asking every node about every task would outlast the search on a large swarm, where each answer costs more too. */
const MOST_QUESTIONS_TIMES_NODES = 400_000;
const TASKS_PER_HOT_NODE = 3;

const CONDITIONS: Partial<Record<Pin["code"], string>> = {
  identity: "nothing relies on that identity",
  "host-address": "no client relies on its node's address",
};

/** Pins that only the owner can judge. `explain` gives the command that lifts each, with its risk. */
function ownersCall({ code, pluginVolume }: Pin): string | undefined {
  const condition = pluginVolume ? `${pluginVolume.driver} gives every node the same data` : CONDITIONS[code];
  return condition && `only if ${condition}: see swarmopt explain`;
}

function skipped(service: string, blockers: Blocker[], remedy = blockers[0]!.remedy): Skipped {
  return { service, reason: blockers.map(({ reason }) => reason).join("; "), remedy, blockers };
}

/**
 * Being a database leads, since neither shared storage nor a restart would free one. An inspection comes before any
 * advice to set `move`, which would skip it.
 */
function account(service: string, pins: readonly Pin[]): Skipped {
  const first = (code: Pin["code"]): Pin | undefined => pins.find((pin) => pin.code === code);
  const lead = first("stateful") ?? first("data") ?? first("uninspected") ?? pins[0]!;
  return skipped(service, [lead, ...pins.filter((pin) => pin !== lead)], lead.remedy ?? ownersCall(lead));
}

/** Each service that is pinned or has nowhere to go, the heaviest first, with all that holds it. */
export function pinnedServices(placement: Placement): Skipped[] {
  const tasks = groupBy(placement.tasks.values(), (task) => task.service);
  const weights = new Map([...tasks].map(([name, own]) => [name, sum(own.map((task) => heft(placement, task)))]));
  const confinementOf = confinementFinder(placement);
  return [...tasks.keys()]
    .sort((a, b) => weights.get(b)! - weights.get(a)!)
    .flatMap((service) => {
      const pins = pinsOf(placement.services.get(service)!, placement.replicas(service));
      const confined = confinementOf(placement.services.get(service)!);
      // Allowing a restart would change nothing while there is no node to go to.
      if (confined && pins.every((pin) => pin.code === "lone" || pin.code === "uninspected" || !isOfTheService(pin)))
        return skipped(service, [confined, ...pins]);
      return pins.length === 0 ? [] : account(service, pins);
    });
}

/** The larger of a task's two shares of its node. */
function heft(placement: Placement, task: Task): number {
  const node = placement.nodes.get(task.node)!;
  return Math.max(task.cpu / node.cpu, task.memory / node.memory);
}

/** The share of the tasks' load that cannot move: the mean over CPU and memory. */
export function pinnedShare(placement: Placement, pinned: ReadonlySet<string>): number {
  const tasks = [...placement.tasks.values()];
  const stuck = tasks.filter((task) => pinned.has(task.service) || !isOpen(placement.nodes.get(task.node)!));
  const shares = RESOURCES.flatMap((resource) => {
    const total = sum(tasks.map((task) => task[resource]));
    return total > 0 ? sum(stuck.map((task) => task[resource])) / total : [];
  });
  return mean(shares);
}

/** Why one more move, of `task` to `target`, would be refused. `scratch` equals `now`, and is left so. */
export function* whyNotMoved(now: Placement, scratch: Placement, task: Task, target: Node): Generator<Blocker> {
  const refusals = targetRefusals(now, now, task, target);
  if (refusals.length > 0) return yield* refusals;
  const move = { task: task.id, from: task.node, to: target.id };
  scratch.play(move);
  try {
    yield* endRefusals(now, scratch, [move]);
  } finally {
    scratch.play({ task: task.id, from: target.id, to: task.node });
  }
}

function summary(source: Node, refusals: Blocker[]): Blocker {
  const lead = `stays on hot ${source.hostname}`;
  if (refusals.length === 0) return { code: "closed", reason: `${lead}: no other node is open` };
  if (refusals.every(({ code }) => code === "hot" || code === "overload"))
    return {
      code: "hot",
      reason: `${lead}: it would make every other node hot`,
      remedy: "add capacity, or give it more replicas",
    };
  const kinds = [...groupBy(refusals, (refusal) => refusal.code).values()].sort((a, b) => b.length - a.length);
  const examples = kinds.map(
    ([first, ...rest]) => `${first!.reason}${rest.length > 0 ? ` (and ${plural(rest.length, "more node")})` : ""}`,
  );
  return {
    code: "no-room",
    reason: `${lead}: ${examples.join(", and ")}`,
    remedy: refusals.find((refusal) => refusal.remedy)?.remedy,
  };
}

/** The heaviest free tasks of nodes that are still hot after the plan, where no node would take them. */
export function strandedTasks(after: Snapshot): Skipped[] {
  const [now, scratch] = [new Placement(after), new Placement(after)];
  const open = after.nodes.filter(isOpen);
  const heat = (node: Node): number => Math.max(...RESOURCES.map((resource) => now.utilisation(node, resource)));
  const tasksOn = groupBy(now.tasks.values(), (task) => task.node);
  const stranded = new Map<string, Skipped>();
  let questions = 0;
  for (const source of open.filter((node) => heat(node) > HOT).sort((a, b) => heat(b) - heat(a))) {
    const free = (tasksOn.get(source.id) ?? []).filter((task) => sourceRefusals(now, task).length === 0);
    for (const task of free.sort((a, b) => heft(now, b) - heft(now, a)).slice(0, TASKS_PER_HOT_NODE)) {
      if (questions * open.length > MOST_QUESTIONS_TIMES_NODES) return [...stranded.values()];
      const refusals: Blocker[] = [];
      const refusedEverywhere = open.every((target) => {
        if (target === source) return true;
        questions++;
        const [refusal] = whyNotMoved(now, scratch, task, target);
        return refusal && refusals.push(refusal);
      });
      if (refusedEverywhere && !stranded.has(task.service))
        stranded.set(task.service, skipped(task.service, [summary(source, refusals)]));
    }
  }
  return [...stranded.values()];
}
