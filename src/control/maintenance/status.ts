import { nameList, plural, printable, shellWord } from "../../base/text.js";
import { formatDuration, MINUTE } from "../../base/units.js";
import type { Blocker } from "../../cluster/blocker.js";
import { dockerName } from "../../cluster/node-names.js";
import { isServing, type LiveNode, type Swarm, type SwarmState } from "../../cluster/swarm.js";
import { type Finding, fail, ok, warn } from "../doctor/finding.js";
import { type Entry, type Maintenance, readMaintenance } from "./record.js";

/** What maintenance has left drained or unfinished, for every face that must say so. */

/** Several heartbeats, with room for an election and for clocks that differ. */
const SILENCE = MINUTE;

export const RESUME =
  "To go on, run `swarmopt maintain --all --run COMMAND` on any manager. Give the command again: swarmopt does not store it.";

export function isAtWork({ runner }: Maintenance, now: number): boolean {
  return runner !== undefined && Math.abs(now - runner.aliveAt) < SILENCE;
}

/** Whether the process that worked on the node has stopped or died before it had finished. */
export function isAbandoned({ owner }: Entry, { runner }: Maintenance, isRunnerAlive: boolean): boolean {
  return owner !== undefined && !(isRunnerAlive && runner?.token === owner);
}

export const doneCommand = (node: LiveNode): string => `swarmopt maintain ${shellWord(dockerName(node))} --done`;

/** `waiting` names the services that ran there and now lack replicas. */
export type Drained = { entry: Entry; node: LiveNode; waiting: string[] };

/** The nodes that maintenance has drained, and that still are. */
export function drainedNodes(
  { nodes }: Maintenance,
  state: Pick<SwarmState, "nodes" | "services" | "tasks">,
): Drained[] {
  return nodes.flatMap((entry) => {
    const node = state.nodes.find(({ id }) => id === entry.nodeId);
    if (node?.availability !== "drain" || entry.wasDrained) return [];
    const waiting = state.services.filter(
      ({ id, replicas = 0 }) =>
        Object.hasOwn(entry.replicas, id) &&
        !entry.excused.includes(id) &&
        state.tasks.filter((task) => task.serviceId === id && isServing(task)).length < replicas,
    );
    return { entry, node, waiting: waiting.map(({ name }) => name) };
  });
}

export function describeDrained({ entry, node, waiting }: Drained, now: number): string {
  const length = formatDuration(Math.max(1000, now - entry.since));
  const down = node.state === "down" ? ", and is down" : "";
  const waits = waiting.length > 0 ? ` Waiting for it: ${nameList(waiting)}.` : "";
  return printable(`${node.hostname} is still drained for maintenance, which began ${length} ago${down}.${waits}`);
}

export function whyAbandoned({ stopped }: Entry): string {
  return stopped === undefined ? "swarmopt maintain ended before it had finished." : `swarmopt stopped: ${stopped}`;
}

/** What `doctor` says of maintenance. */
export function findingsOf(maintenance: Maintenance, state: SwarmState, now: number): Finding[] {
  const { run, runner } = maintenance;
  const isAlive = isAtWork(maintenance, now);
  const drained = drainedNodes(maintenance, state).flatMap((each) => {
    const [message, fix] = [describeDrained(each, now), doneCommand(each.node)];
    if (isAbandoned(each.entry, maintenance, isAlive))
      return fail("maintenance", printable(`${message} ${whyAbandoned(each.entry)}`), fix);
    return each.entry.owner === undefined ? warn("maintenance", message, `Once it is ready: ${fix}`) : [];
  });
  if (isAlive)
    return [...drained, ok("maintenance", printable(`swarmopt maintain is at work on ${runner!.hostname}.`))];
  if (!run) return drained;
  const message = `A run of maintain --all, begun ${formatDuration(now - run.startedAt)} ago, stopped after ${plural(run.done.length, "node")}.`;
  return [...drained, warn("maintenance", message, `${RESUME} To give it up: swarmopt maintain --all --done`)];
}

export async function maintenanceFindings(swarm: Swarm, state: SwarmState): Promise<Finding[]> {
  return findingsOf(await readMaintenance(swarm), state, Date.now());
}

/** Holds unattended rounds back, which would otherwise move replicas onto the node that is next to go. */
export async function maintenanceBlocker(swarm: Swarm, now: number): Promise<Blocker | undefined> {
  const maintenance = await readMaintenance(swarm);
  if (!isAtWork(maintenance, now)) return undefined;
  return { code: "paused", reason: printable(`swarmopt maintain is at work on ${maintenance.runner!.hostname}.`) };
}
