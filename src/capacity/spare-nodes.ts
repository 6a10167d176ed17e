import { sum } from "../base/collections.js";
import { SECOND } from "../base/units.js";
import { blockerText } from "../cluster/blocker.js";
import { sourceRefusals } from "../cluster/gate.js";
import { keepsData, movesWithData } from "../cluster/pins.js";
import { placementAfter, withMoves } from "../cluster/placement.js";
import type { Move } from "../cluster/plan.js";
import type { Node, Service, Snapshot } from "../cluster/snapshot.js";
import { parseSnapshot } from "../cluster/snapshot-file.js";
import { planEvacuation } from "../planners/explain/evacuation.js";
import { explainMoves } from "../planners/explain/reasons.js";
import { Scheduler } from "../planners/explain/scheduler.js";
import { lossOf } from "../planners/explain/survival.js";
import type { PlanSettings } from "../planners/make-plan.js";
import { propose } from "../planners/propose.js";
import { isKnown } from "./landing.js";
import { dataOf, reportLoss } from "./losses.js";

export type Obstacle = { service?: string; reason: string };

export type SpareNode = {
  node: string;
  hostname: string;
  /** `unchecked`: nothing pins its tasks, but the time limit came before a search for their moves. */
  spare: "yes" | "no" | "unchecked";
  moves: Move[];
  obstacles: Obstacle[];
};

export type SpareNodes = {
  /** The best to give up comes first. Each is judged with all the others staying. */
  nodes: SpareNode[];
  /** Whether every load that the moves rest on was measured. */
  isMeasured: boolean;
  /** The nodes whose loss the swarm survives now, and might not once the first has gone. */
  newRisks: string[];
  /** Several workers that could all go, by one plan. */
  together?: { hostnames: string[]; moves: Move[] };
};

/** As for an evacuation: a brief search, since the answer only has to be legal. */
const ITERATIONS = 5;

const isGlobal = ({ mode }: Service): boolean => mode.startsWith("global");

/** What keeps a node in the swarm, whatever room the others have. */
function obstaclesOf(scheduler: Scheduler, node: Node): Obstacle[] {
  const { placement, nodes, tasksOn } = scheduler;
  const managers = nodes.filter(({ role }) => role === "manager").length;
  const obstacles: Obstacle[] =
    node.role === "manager" && managers <= 3
      ? [{ reason: managers === 1 ? "it is the only manager" : `it is one of only ${managers} managers` }]
      : [];
  for (const task of new Map((tasksOn.get(node.id) ?? []).map((each) => [each.service, each])).values()) {
    const service = placement.services.get(task.service)!;
    const [refusal] = isGlobal(service) ? [] : sourceRefusals(placement, task);
    if (refusal) obstacles.push({ service: service.name, reason: blockerText(refusal) });
    else if (service.mode === "global" && placement.replicas(service.name) === 1)
      obstacles.push({ service: service.name, reason: "a global service that runs nowhere else" });
    else if (service.mode === "global" && keepsData(service))
      obstacles.push({ service: service.name, reason: `a global service with its own ${dataOf(service)}` });
  }
  if (obstacles.length > 0) return obstacles;
  // What Swarm itself could not place needs no search. A service that moves with its data takes its tie along.
  const lost = new Set([node.id]);
  return lossOf(scheduler, { place: node.hostname, kind: "node", members: [node] })
    .casualties.filter(({ service, cause }) => cause === "no-room" && !movesWithData(service))
    .map(({ service }) => ({ service: service.name, reason: `will not fit: ${scheduler.limits(service, lost)}` }));
}

function newRisksOf(before: Scheduler, { node: gone, moves }: SpareNode): string[] {
  const moved = withMoves(before.snapshot, moves);
  const nodes = moved.nodes.filter(({ id }) => id !== gone);
  const managers = before.facts.managers && new Map([...before.facts.managers].filter(([id]) => id !== gone));
  const tasks = moved.tasks.filter(({ node }) => node !== gone);
  const after = new Scheduler({ ...moved, nodes, tasks }, { ...before.facts, managers });
  const survives = (scheduler: Scheduler, node: Node): boolean =>
    reportLoss(scheduler, { place: node.hostname, kind: "node", members: [node] }).survives === "yes";
  return nodes.filter((node) => !survives(after, node) && survives(before, node)).map(({ hostname }) => hostname);
}

/** `pack` would as soon empty a manager, unless a task that cannot move keeps it in use. */
function withNodesKept(snapshot: Snapshot, kept: readonly Node[]): Snapshot {
  const name = "a node that stays";
  const { services, tasks } = parseSnapshot({
    version: 1,
    nodes: kept.map(({ id, cpu, memory }) => ({ id, cpu, memory })),
    services: [{ name, labels: { "swarmopt.move": "never" } }],
    tasks: kept.map(({ id }) => ({ id: `${name} ${id}`, service: name, node: id, cpu: 0, memory: 0 })),
  });
  return { ...snapshot, services: [...snapshot.services, ...services], tasks: [...snapshot.tasks, ...tasks] };
}

async function packTogether(
  snapshot: Snapshot,
  candidates: readonly SpareNode[],
  settings: PlanSettings,
): Promise<SpareNodes["together"]> {
  const goal = { pack: 1 };
  const { iterations = ITERATIONS } = settings;
  const mayGo = new Set(candidates.map(({ node }) => node));
  const kept = snapshot.nodes.filter(({ id, role }) => role === "manager" || !mayGo.has(id));
  const { moves } = await propose(kept.length > 0 ? withNodesKept(snapshot, kept) : snapshot, {
    ...settings,
    goal,
    iterations,
    maxMoves: snapshot.tasks.length,
    minGain: 0,
  });
  const after = placementAfter(snapshot, moves);
  const emptied = candidates.filter(
    ({ node }) =>
      after.nodes.get(node)!.role === "worker" &&
      [...after.guests(node).keys()].every((name) => isGlobal(after.services.get(name)!)),
  );
  const ids = new Set(emptied.map(({ node }) => node));
  const endsAService = snapshot.services.some(
    ({ name, mode }) =>
      mode === "global" && after.replicas(name) > 0 && [...after.hosts(name).keys()].every((id) => ids.has(id)),
  );
  if (emptied.length < 2 || endsAService) return undefined;
  return { hostnames: emptied.map(({ hostname }) => hostname), moves: explainMoves(snapshot, moves, goal, after) };
}

/** Which nodes could be emptied by moves that pass the gate. A lone replica may restart: its move says so. */
export async function spareNodes(live: Scheduler, settings: PlanSettings): Promise<SpareNodes> {
  const services = live.snapshot.services.map((service) => ({ ...service, restartAllowed: true }));
  const snapshot = { ...live.snapshot, services };
  const scheduler = new Scheduler(snapshot, live.facts);
  const { placement } = scheduler;
  const burden = ({ id }: Node): number => sum(placement.guests(id).values());
  const ready = snapshot.nodes.filter(({ state }) => state === "ready");
  const isManager = ({ role }: Node): number => Number(role === "manager");
  const deadline = performance.now() + settings.timeLimit * SECOND;
  const nodes = ready
    .toSorted((a, b) => isManager(a) - isManager(b) || b.price - a.price || burden(a) - burden(b))
    .map((node): SpareNode => {
      const found = { node: node.id, hostname: node.hostname, moves: [], obstacles: obstaclesOf(scheduler, node) };
      if (found.obstacles.length > 0) return { ...found, spare: "no" };
      const timeLimit = (deadline - performance.now()) / SECOND;
      if (timeLimit <= 0) return { ...found, spare: "unchecked" };
      const { moves, remaining } = planEvacuation(snapshot, node.id, { ...settings, timeLimit });
      const obstacles = remaining
        .filter(({ service }) => !isGlobal(placement.services.get(service)!))
        .map(({ service, reason }) => ({ service, reason }));
      return obstacles.length > 0 ? { ...found, spare: "no", obstacles } : { ...found, spare: "yes", moves };
    });
  const [spare, unchecked, kept] = (["yes", "unchecked", "no"] as const).map((verdict) =>
    nodes.filter((node) => node.spare === verdict),
  ) as [SpareNode[], SpareNode[], SpareNode[]];
  const candidates = [...spare, ...unchecked];
  return {
    nodes: [...candidates, ...kept],
    isMeasured: ready.every(isKnown) && snapshot.tasks.every(isKnown),
    newRisks: spare[0] ? newRisksOf(scheduler, spare[0]) : [],
    together:
      spare.length > 0 && candidates.length > 1 ? await packTogether(snapshot, candidates, settings) : undefined,
  };
}
