import { groupBy } from "../../base/collections.js";
import { UserError } from "../../base/errors.js";
import { nameList } from "../../base/text.js";
import type { CurableBlocker } from "../../cluster/blocker.js";
import type { Move } from "../../cluster/plan.js";
import type { Node } from "../../cluster/snapshot.js";
import type { LiveNode, SwarmState } from "../../cluster/swarm.js";
import type { Settings } from "../../config/settings.js";
import { drainAndWait, type DrainPlan, type Ending, leaving, namesWith, planDrain } from "../actions/drain/evacuate.js";
import { observeForDrain } from "../actions/drain/forecast.js";
import { isWanted } from "../actions/slots.js";
import type { Controller } from "../controller.js";
import type { Group } from "../data/holdings.js";
import { dataServicesOn } from "../data/moving.js";
import type { Observation } from "../observing/observer.js";
import { persist } from "../retry.js";
import { isInMaintenance, missingNodes, pausedBlocker, quorumBlocker, quorumLoss } from "./checks.js";
import { type DataPlan, moveData, planDataMoves, whyDataStays } from "./data.js";
import { awaitJobs, runningJobs, shortServices } from "./health.js";
import { type Entry, entryOf, type Maintenance } from "./record.js";
import { roomBlocker } from "./room.js";
import { type Consent, makeMoves, reportOf, stopIfAsked, whenLeaseIsFree, type Work } from "./work.js";

/** Makes one node safe to switch off. */

/** `blockers` are about the swarm, where the drain's `refusals` are about a service. */
export type Departure = DrainPlan & { blockers: CurableBlocker[]; warnings: string[]; data: DataPlan[] };

export function nodeIn<T extends { id: string }>(
  nodes: readonly T[],
  { id, hostname }: Pick<Node, "id" | "hostname">,
): T {
  const node = nodes.find((each) => each.id === id);
  if (!node) throw new UserError(`${hostname} has left the swarm.`);
  return node;
}

function warningsFor(node: LiveNode, state: SwarmState, maintenance: Maintenance, consent: Consent): string[] {
  const others = state.nodes.filter(({ id }) => id !== node.id);
  const out = [...missingNodes(others, []), ...others.filter((other) => isInMaintenance(other, maintenance))];
  const [loss, jobs] = [consent.quorumLoss && quorumLoss(node, state.nodes), runningJobs(state, node.id)];
  return [
    loss && `${loss}.`,
    out.length > 0 && `The swarm is already without ${nameList(out.map(({ hostname }) => hostname))}.`,
    jobs.length > 0 && `swarmopt first waits for ${nameList(jobs)} to end, since a reboot would run a job again.`,
  ].filter((warning) => typeof warning === "string");
}

type Facts = { maintenance: Maintenance; consent: Consent; search: Settings["plan"] };

/** As if no data moved. */
async function planWithoutData(
  { swarm }: Controller,
  observation: Observation,
  which: Pick<Node, "id" | "hostname">,
  { maintenance, consent, search }: Facts,
): Promise<Departure> {
  const { state, snapshot } = observation;
  const live = nodeIn(state.nodes, which);
  const plan = await planDrain(swarm, observation, nodeIn(snapshot.nodes, which), search);
  const blockers = [
    pausedBlocker(live),
    quorumBlocker(live, state.nodes, maintenance, consent.quorumLoss),
    consent.overload ? undefined : roomBlocker(snapshot, live.id, plan.moves),
  ].filter((blocker) => blocker !== undefined);
  return { ...plan, blockers, warnings: warningsFor(live, state, maintenance, consent), data: [] };
}

/** The departure once the named services have gone with their data. */
function without(departure: Departure, gone: readonly string[]): Departure {
  const stays = ({ service }: { service: string }): boolean => !gone.includes(service);
  const { remaining, refusals, tied } = departure;
  return {
    ...departure,
    remaining: remaining.filter(stays),
    refusals: refusals.filter(stays),
    tied: tied.filter((service) => stays({ service })),
  };
}

const servicesIn = (groups: readonly Group[]): string[] =>
  groups.flatMap(({ services }) => services.map(({ name }) => name));

/** With `withData`, it runs short jobs on the nodes, to measure the data and the room for it. */
export async function planDeparture(
  controller: Controller,
  observation: Observation,
  which: Pick<Node, "id" | "hostname">,
  facts: Facts,
): Promise<Departure> {
  const departure = await planWithoutData(controller, observation, which, facts);
  if (!facts.consent.withData) {
    const movable = servicesIn(await dataServicesOn(controller, which.id));
    const remaining = departure.remaining.map((each) =>
      movable.includes(each.service) ? { ...each, remedy: "add --with-data" } : each,
    );
    return { ...departure, remaining };
  }
  const { snapshot } = observation;
  const data = await planDataMoves(
    controller,
    snapshot,
    nodeIn(snapshot.nodes, which),
    facts.maintenance.run?.done ?? [],
  );
  const remaining = departure.remaining.map((each) => {
    const blockers = data.find(({ services }) => services.includes(each.service))?.blockers;
    return blockers ? { ...each, reason: `its data cannot move: ${whyDataStays(blockers)}`, remedy: undefined } : each;
  });
  const moving = data.flatMap(({ services, blockers }) => (blockers.length === 0 ? services : []));
  return without({ ...departure, remaining, data }, moving);
}

export const refusalText = ({ reason, remedy }: CurableBlocker): string => `${reason}. To go on, ${remedy}.`;

/** Every reason against it, a cause and a cure each. */
export function objectionsTo({ blockers, refusals }: Pick<Departure, "blockers" | "refusals">): string[] {
  return [...blockers.map(refusalText), ...refusals.map((each) => `${each.service}: ${refusalText(each)}`)];
}

/** An earlier attempt may have moved some replicas already, and they are still owed to the node. */
function entryFor(node: LiveNode, state: SwarmState, maintenance: Maintenance): Entry {
  const earlier = entryOf(maintenance, node.id);
  if (earlier && node.availability === "drain") return { ...earlier, phase: "leaving", reboot: undefined };
  const replicated = new Set(state.services.filter(({ mode }) => mode === "replicated").map(({ id }) => id));
  const here = state.tasks.filter(
    (task) => task.nodeId === node.id && isWanted(task) && replicated.has(task.serviceId),
  );
  const replicas = { ...earlier?.replicas };
  for (const [id, tasks] of groupBy(here, ({ serviceId }) => serviceId))
    replicas[id] = Math.max(tasks.length, replicas[id] ?? 0);
  return {
    nodeId: node.id,
    hostname: node.hostname,
    since: Date.now(),
    phase: "leaving",
    wasDrained: node.availability === "drain",
    replicas,
    excused: shortServices(state).map(({ id }) => id),
    dataMoves: earlier?.dataMoves ?? [],
  };
}

export async function leave(work: Work, node: Node): Promise<Ending> {
  const { controller, claim, consent, say } = work;
  const report = reportOf(work, node);
  const plan = async (gone: readonly string[] = []): Promise<Move[]> => {
    await stopIfAsked(controller);
    const observation = await persist(() => observeForDrain(controller, node, "plan"));
    const facts = { maintenance: claim.state, consent, search: controller.settings.plan };
    const departure = without(await planWithoutData(controller, observation, node, facts), gone);
    const objections = objectionsTo(departure);
    if (objections.length > 0)
      throw new UserError(`${node.hostname} cannot go into maintenance. ${objections.join(" ")}`);
    const { state } = observation;
    await claim.take(entryFor(nodeIn(state.nodes, node), state, claim.state));
    return departure.moves;
  };
  // Before anything is drained, so that nothing is down meanwhile.
  await awaitJobs(work, node.id);
  const groups = consent.withData ? await dataServicesOn(controller, node.id) : [];
  if (groups.length > 0) {
    // No data moves for a node that would be refused afterwards.
    await plan(servicesIn(groups));
    await moveData(work, node, groups);
  }
  const objection = await makeMoves({ controller: leaving(controller, node.id), say }, plan, report.results);
  if (objection !== undefined) throw new UserError(`${node.hostname} was not drained. ${objection}`);
  await stopIfAsked(controller);

  const { services, nodes } = await persist(() => controller.swarm.read());
  const current = { ...node, state: nodeIn(nodes, node).state };
  const ending = await whenLeaseIsFree(controller, () => drainAndWait(controller, current));
  const stopping = namesWith(ending.fates, "stops");
  const ended = services
    .filter(({ name, mode }) => mode === "replicated" && stopping.includes(name))
    .map(({ id }) => id);
  await claim.update(node.id, { phase: "drained", excused: [...claim.entry(node.id)!.excused, ...ended] });
  await claim.change(({ run, ...rest }) => ({
    ...rest,
    run: run && { ...run, excused: [...new Set([...run.excused, ...ended])] },
  }));
  Object.assign(report, { short: ending.short, tied: ending.tied });
  await awaitJobs(work, node.id);
  return ending;
}
