import { setTimeout as sleep } from "node:timers/promises";
import { groupBy } from "../../base/collections.js";
import { MINUTE, SECOND } from "../../base/units.js";
import type { LiveNode, Swarm } from "../../cluster/swarm.js";
import type { Settings } from "../../config/settings.js";
import type { AgentService, AgentTask } from "../../docker/agent-service.js";
import { revisionIn } from "../../protocol/agent-service.js";
import { readLatestSamples } from "../../store/latest.js";
import type { NodeFacts } from "../../store/samples.js";
import { Store } from "../../store/store.js";
import { persist } from "../retry.js";
import { type Cause, clockFault, hasFailed, hasStarted, STOP_OLD_AGENT, whyNoAgent, whySilent } from "./diagnosis.js";
import { hostOf } from "./managers.js";

/** Waits until each node has reported, or has shown why it will not. */

/**
 * `skipped` is a node on which Swarm runs no task, or this manager before its daemon is started. `outdated` still
 * reports through the agent that it had. `hasOldToken` says that a rotation would cut it off.
 */
export type NodeOutcome = Partial<Cause> & {
  id: string;
  node: string;
  status: "reporting" | "outdated" | "silent" | "skipped";
  by?: "daemon" | "agent" | "own agent";
  hasOldToken: boolean;
};

/** `wait` replaces both the time that a running agent gets and the time that a pull gets. */
export type Awaited = {
  swarm: Swarm;
  service: AgentService;
  settings: Settings;
  localNodeId: string;
  hasDaemon: boolean;
  revision: string;
  image: string;
  wait: number | undefined;
  onProgress: (waitingFor: string[]) => void;
};

/** `facts` is there if the node has sent a sample since the wait began, and `recent` if it did just before. */
type Sight = { node: LiveNode; tasks: AgentTask[]; current: AgentTask[]; facts?: NodeFacts; recent?: NodeFacts };

const PULL_TIME = 5 * MINUTE;
/** An agent takes this long to find that a port drops its packets. */
const CONNECT_TIME = 20 * SECOND;
const LOOK_INTERVAL = 500;
/** One failure may be a registry's hiccup. */
const FAILURES = 2;
const LOGS_AT_ONCE = 16;

const isRecent = (facts: NodeFacts, { agent }: Settings): boolean =>
  Date.now() - facts.reportedAt < 3 * agent.interval + 2 * SECOND;

/** The hostnames of the other nodes that an agent measures which was started by hand. */
export function nodesWithOwnAgents(
  nodes: readonly LiveNode[],
  localNodeId: string,
  facts: ReadonlyMap<string, NodeFacts>,
  settings: Settings,
): string[] {
  return nodes.flatMap(({ id, hostname }) => {
    const known = id === localNodeId ? undefined : facts.get(id);
    return known && isRecent(known, settings) && revisionIn(known.agentVersion) === undefined ? hostname : [];
  });
}

async function look({ swarm, service, settings, revision }: Awaited, since: number): Promise<Sight[]> {
  const [nodes, tasks] = await persist(() => Promise.all([swarm.nodes(), service.tasks()]));
  const tasksOn = groupBy(
    tasks.sort((a, b) => a.createdAt - b.createdAt),
    ({ nodeId }) => nodeId,
  );
  // Opened for each look, since the database of an older daemon is read through a copy.
  const [facts, samples] = await Store.using(
    settings.dataDir,
    "read",
    (store) => [store.nodeFacts(), readLatestSamples(store.database, since, Date.now())] as const,
  );
  return nodes.map((node) => {
    const [own, known] = [tasksOn.get(node.id) ?? [], facts.get(node.id)];
    return {
      node,
      tasks: own,
      current: own.filter((task) => task.revision === revision),
      facts: samples.has(node.id) ? known : undefined,
      recent: known && isRecent(known, settings) ? known : undefined,
    };
  });
}

/** Swarm starts nothing on a paused node, but leaves it what it has. */
const whySkipped = ({ node, current }: Sight): Cause | undefined =>
  node.availability === "pause" && node.state === "ready" && current.some(hasStarted) ? undefined : whyNoAgent(node);

function isHeard({ node, facts, current }: Sight, { localNodeId, revision }: Awaited): boolean {
  if (!facts) return false;
  const reported = revisionIn(facts.agentVersion);
  // Where an agent was started by hand, ours must be seen to run before that one may be stopped.
  return node.id === localNodeId || reported === revision || (reported === undefined && current.some(hasStarted));
}

function localOutcome({ facts }: Sight, { hasDaemon }: Awaited): Partial<NodeOutcome> {
  if (!hasDaemon)
    return { status: "skipped", code: "no-daemon", cause: "The daemon will measure it.", cure: "Start the daemon." };
  if (facts) return { status: "reporting", by: "daemon" };
  return { code: "daemon", cause: "The daemon has stored no sample of it.", cure: "Run swarmopt doctor." };
}

async function outcomeOf(sight: Sight, awaited: Awaited, local: LiveNode): Promise<NodeOutcome> {
  const { node, tasks, current, recent } = sight;
  const { settings, service, image, revision } = awaited;
  const plain = { id: node.id, node: node.hostname, status: "silent", hasOldToken: false } as const;
  if (node.id === local.id) return { ...plain, ...localOutcome(sight, awaited) };

  const skipped = whySkipped(sight);
  const facts = skipped ? recent : sight.facts;
  const reported = facts && revisionIn(facts.agentVersion);
  const isByHand = facts !== undefined && reported === undefined;
  const hasOldToken = isByHand || (node.state === "ready" && tasks.some(hasStarted) && !current.some(hasStarted));
  if (skipped) return { ...plain, status: "skipped", hasOldToken, ...skipped };
  if (reported === revision) return { ...plain, status: "reporting", by: "agent", ...clockFault(facts!.clockAhead) };
  if (isByHand && current.some(hasStarted)) {
    const cause = "An agent that was started by hand measures it, so the new one stands by.";
    return {
      ...plain,
      status: "reporting",
      by: "own agent",
      hasOldToken,
      code: "by-hand",
      cause,
      cure: STOP_OLD_AGENT,
    };
  }
  const task = current.findLast(hasStarted) ?? current.findLast(hasFailed) ?? current.at(-1);
  const log = task && (hasStarted(task) || task.state === "failed") ? await service.logOf(task.id) : [];
  const { agent, daemon } = settings;
  const place = { hostname: local.hostname, host: hostOf(local) ?? "", port: agent.port, listen: daemon.listen };
  const cause = whySilent({ node, task, log, image, daemon: place });
  return {
    ...plain,
    hasOldToken,
    ...(facts && { status: "outdated", by: isByHand ? "own agent" : "agent" }),
    ...cause,
  };
}

export async function awaitNodes(awaited: Awaited): Promise<NodeOutcome[]> {
  const { settings, localNodeId, hasDaemon, wait, onProgress } = awaited;
  const [since, start] = [Date.now(), performance.now()];
  const patience = wait ?? 2 * settings.agent.interval + CONNECT_TIME;
  let sights = await look(awaited, since);
  // Failures from before a cure say nothing of now.
  const past = new Set(sights.flatMap(({ current }) => current.filter(hasFailed).map(({ id }) => id)));
  const lastPulling = new Map<string, number>();

  const isAwaited = (sight: Sight): boolean => {
    const { node, current } = sight;
    if (node.id === localNodeId ? !hasDaemon : whySkipped(sight)) return false;
    if (isHeard(sight, awaited)) return false;
    if (current.filter((task) => hasFailed(task) && !past.has(task.id)).length >= FAILURES) return false;
    if (current.some(({ state }) => state === "preparing")) lastPulling.set(node.id, performance.now());
    return performance.now() - (lastPulling.get(node.id) ?? start) < patience;
  };
  for (;;) {
    const waitingFor = sights.filter(isAwaited).map(({ node }) => node.hostname);
    if (waitingFor.length === 0 || performance.now() - start > (wait ?? PULL_TIME + patience)) break;
    onProgress(waitingFor);
    await sleep(LOOK_INTERVAL);
    sights = await look(awaited, since);
  }

  const local = sights.find(({ node }) => node.id === localNodeId)!.node;
  const outcomes: NodeOutcome[] = [];
  for (let at = 0; at < sights.length; at += LOGS_AT_ONCE)
    outcomes.push(
      ...(await Promise.all(sights.slice(at, at + LOGS_AT_ONCE).map((each) => outcomeOf(each, awaited, local)))),
    );
  const collator = new Intl.Collator("en", { numeric: true });
  return outcomes.sort((a, b) => collator.compare(a.node, b.node));
}
