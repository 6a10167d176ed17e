import { setTimeout as sleep } from "node:timers/promises";
import { UserError } from "../base/errors.js";
import { silentLog } from "../base/log.js";
import { SECOND } from "../base/units.js";
import { loadServerSecrets } from "../config/secrets.js";
import type { Controller } from "../control/controller.js";
import { Intake } from "../control/intake.js";
import { pruneWithoutDaemon } from "../control/retention.js";
import { progress } from "./terminal.js";

/** Where no daemon runs, listens until every agent has handed over the samples that it kept. */
export async function collectBacklog({ swarm, store, settings }: Controller): Promise<void> {
  const secrets = loadServerSecrets(settings.secretsDir);
  if (!secrets) return;
  const { nodes, localNodeId } = await swarm.read();
  const longestWait = 2 * settings.agent.interval + 2 * SECOND;
  if (Math.abs(Date.now() - (store.nodeFacts().get(localNodeId)?.reportedAt ?? 0)) < settings.agent.interval) return;

  const awaited = new Set(nodes.filter((node) => node.state === "ready").map((node) => node.id));
  const intake = new Intake(store, () => settings.sharedPaths);
  const { startAgentServer } = await import("../server/agent-server.js");
  const server = await startAgentServer({
    secrets,
    host: settings.daemon.listen,
    port: settings.agent.port,
    log: silentLog,
    onReport: (report) => {
      if (report.sentAt - (report.samples.at(-1)?.at ?? 0) <= longestWait) awaited.delete(report.nodeId);
      return intake.take(report);
    },
  }).catch((error: unknown) => {
    // The port is the daemon's, which is filling the store.
    if (error instanceof UserError) return undefined;
    throw error;
  });
  if (!server) return;
  progress("No daemon is running, so collecting the agents' samples...");
  for (const deadline = Date.now() + longestWait; awaited.size > 0 && Date.now() < deadline;) await sleep(100);
  await server.close();
  // The round that follows reads the five-minute means of these samples.
  await pruneWithoutDaemon(store, settings);
}
