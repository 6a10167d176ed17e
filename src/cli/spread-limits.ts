import { existsSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { Enforcer } from "../agent/limits/enforcer.js";
import { StateFile } from "../agent/limits/state.js";
import { UserError } from "../base/errors.js";
import { silentLog } from "../base/log.js";
import { SECOND } from "../base/units.js";
import type { SwarmState } from "../cluster/swarm.js";
import { loadServerSecrets } from "../config/secrets.js";
import type { Settings } from "../config/settings.js";
import { Intake } from "../control/intake.js";
import type { NodeWord } from "../control/limits/overview.js";
import { ordersFor, type Requests } from "../control/limits/requests.js";
import type { DockerClient } from "../docker/client.js";
import { readEngineFacts } from "../docker/local-engine.js";
import { AGENT_SERVICE } from "../protocol/agent-service.js";
import type { Orders } from "../protocol/limits.js";
import type { Reply, Report } from "../protocol/report.js";
import type { AgentServer } from "../server/agent-server.js";
import type { Store } from "../store/store.js";
import { progress } from "./terminal.js";

type Context = { client: DockerClient; store: Store; settings: Settings; state: SwarmState; requests: Requests };

async function localEnforcer(client: DockerClient, settings: Settings): Promise<Enforcer> {
  return new Enforcer({ client, engine: await readEngineFacts(client), settings, log: silentLog });
}

function recentWord({ store, settings, state }: Context): NodeWord | undefined {
  const word = store.nodeFacts().get(state.localNodeId);
  return word && Date.now() - word.reportedAt < 3 * settings.agent.interval ? word : undefined;
}

/** Each node's latest word. If nothing runs on this one, its limits are read from the kernel now. */
export async function lookAtLimits(context: Context): Promise<Map<string, NodeWord>> {
  const nodes = new Map<string, NodeWord>(context.store.nodeFacts());
  if (recentWord(context)) return nodes;
  const limits = await (await localEnforcer(context.client, context.settings)).look();
  return nodes.set(context.state.localNodeId, { limits, reportedAt: Date.now(), unattended: true });
}

/** Undefined without secrets, or when the port is taken, as it is by a daemon that will do this work. */
async function standInForDaemon(
  { store, settings }: Context,
  orders: (node: string) => Orders,
): Promise<AgentServer | undefined> {
  const secrets = loadServerSecrets(settings.secretsDir);
  if (!secrets) return undefined;
  const { startAgentServer } = await import("../server/agent-server.js");
  const intake = new Intake(store, () => settings.sharedPaths);
  const address = { host: settings.daemon.listen, port: settings.agent.port };
  const onReport = (report: Report): Reply => ({
    ...intake.take(report),
    limits: orders(report.nodeId),
  });
  return startAgentServer({ secrets, ...address, log: silentLog, onReport }).catch((error: unknown) => {
    if (error instanceof UserError) return undefined;
    throw error;
  });
}

/**
 * Enforces the fixed limits on this node at once, with or without a daemon, and waits for the other nodes' agents
 * until `isSettled` or until they have had their time. Returns each node's latest word.
 */
export async function spreadLimits(
  context: Context,
  isSettled: (nodes: Map<string, NodeWord>) => boolean,
): Promise<Map<string, NodeWord>> {
  const { client, store, settings, state, requests } = context;
  // These orders hold no targets, so they should soon give way to a daemon's.
  const sender = { manager: state.localNodeId, traced: false, lapseAfter: 10 * SECOND };
  const orders = (node: string): Orders => ordersFor(node, requests, sender);
  const enforcer = await localEnforcer(client, settings);
  // An agent that keeps this node's originals in another folder is the only one that can put them back.
  const hasServiceAgent = existsSync(new StateFile(`/run/${AGENT_SERVICE}`, state.localNodeId).path);
  const isLimited = (recentWord(context)?.limits?.statuses.length ?? 0) > 0;
  const isAnothers = isLimited && (hasServiceAgent || !enforcer.hasRecord);
  const limits = isAnothers ? undefined : await enforcer.enforceOnce(orders(state.localNodeId));
  const words = (): Map<string, NodeWord> => {
    const nodes = new Map<string, NodeWord>(store.nodeFacts());
    return limits ? nodes.set(state.localNodeId, { limits, reportedAt: Date.now() }) : nodes;
  };
  if (isSettled(words())) return words();

  const server = await standInForDaemon(context, orders);
  progress("Waiting for the agents...");
  const hasListener = loadServerSecrets(settings.secretsDir) !== undefined;
  const deadline = Date.now() + (hasListener ? 2 * settings.agent.interval + 10 * SECOND : 0);
  while (!isSettled(words()) && Date.now() < deadline) await sleep(200);
  await server?.close();
  return words();
}
