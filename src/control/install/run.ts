import { readFileSync } from "node:fs";
import { Channel, ReportRefused } from "../../agent/channel.js";
import { messageOf, UserError } from "../../base/errors.js";
import { packageFile } from "../../base/files.js";
import { SECOND } from "../../base/units.js";
import type { Swarm } from "../../cluster/swarm.js";
import { beginRotation, endRotation, switchSecrets } from "../../config/rotation.js";
import { createFile, createSecrets, loadServerSecrets, type ServerSecrets } from "../../config/secrets.js";
import type { Settings } from "../../config/settings.js";
import type { AgentService } from "../../docker/agent-service.js";
import type { Report } from "../../protocol/report.js";
import { until } from "../retry.js";
import { deployAgents, removeUnusedParts } from "./agents.js";
import { AGENT_UNIT, enableUnit, findLocalDaemon, reloadDaemon, restartUnit, startUnit, writeUnit } from "./daemon.js";
import { type Found, type InstallPlan, type StepKind, unknownDaemons } from "./plan.js";
import { awaitNodes, type NodeOutcome } from "./waiting.js";

/** Takes the agents' reports where no daemon does. */
export type StandIn = { rotate(secrets: ServerSecrets): void; close(): Promise<void> };

export type Means = {
  swarm: Swarm;
  service: AgentService;
  wait: number | undefined;
  standIn: (secrets: ServerSecrets) => Promise<StandIn>;
  say: (line: string) => void;
  onProgress: (waitingFor: string[]) => void;
};

/** A rotation stays `open` while it would cut a node off. */
export type Installation = { nodes: NodeOutcome[]; hasDaemon: boolean; rotation?: "done" | "open" };

const secretsOf = ({ secretsDir }: Settings): ServerSecrets => loadServerSecrets(secretsDir)!;

/** An empty report, which a daemon that takes the token refuses as malformed. A reload first ends any move. */
async function awaitDaemon(settings: Settings, timeoutMs: number): Promise<void> {
  const { daemon, agent, secretsDir } = settings;
  const host = { "0.0.0.0": "127.0.0.1", "::": "::1" }[daemon.listen] ?? daemon.listen;
  let answer: unknown;
  const takesToken = async (): Promise<boolean> => {
    const channel = new Channel({ host, port: agent.port });
    const sent = channel.send(secretsOf(settings).agentTokens, () => Promise.resolve({} as Report));
    answer = await sent.catch((error: unknown) => error);
    channel.close();
    return answer instanceof ReportRefused;
  };
  if (!(await until(takesToken, timeoutMs)))
    throw new UserError(
      `The daemon does not take the token of ${secretsDir} on port ${agent.port} (${messageOf(answer).split(". ")[0]}). Check that it runs with this config, and see its log.`,
    );
}

export async function install(found: Found, plan: InstallPlan, means: Means): Promise<Installation> {
  const { settings, configPath } = found;
  const { service, say } = means;
  const has = (kind: StepKind): boolean => plan.steps.some((step) => step.kind === kind);
  const reload = async (): Promise<void> => {
    await reloadDaemon(await findLocalDaemon(settings.dataDir, configPath));
    await awaitDaemon(settings, settings.move.timeout + 60 * SECOND);
  };

  createFile(configPath, readFileSync(packageFile("config/config.yaml"), "utf8"), "public");
  if (has("secrets")) await createSecrets(settings.secretsDir);
  if (has("unit")) await writeUnit(plan.unit);
  if (has("start")) {
    say("Starting the daemon...");
    await startUnit(settings.dataDir);
  }
  if (has("enable")) await enableUnit();
  if (has("own-agent")) await restartUnit(AGENT_UNIT);
  const hasDaemon = has("start") || found.daemon.pid !== undefined;
  // Agents are replaced only while their reports are taken, or the samples that they have kept would go with them.
  if (has("reload")) await reload();
  else if (hasDaemon) await awaitDaemon(settings, 30 * SECOND);
  const standIn = hasDaemon ? undefined : await means.standIn(secretsOf(settings));

  const rollOut = async (): Promise<NodeOutcome[]> => {
    const hasOtherDaemons = unknownDaemons(found).length > 0;
    const revision = await deployAgents(service, {
      ...found,
      tokens: secretsOf(settings).agentTokens,
      hasOtherDaemons,
    });
    const nodes = await awaitNodes({ ...found, ...means, hasDaemon, revision });
    await removeUnusedParts(service);
    return nodes;
  };
  try {
    if (!has("rotate")) return { nodes: await rollOut(), hasDaemon };
    say("Giving the agents the new token beside the old...");
    await beginRotation(settings.secretsDir);
    const nodes = await rollOut();
    if (nodes.some(({ hasOldToken }) => hasOldToken)) return { nodes, hasDaemon, rotation: "open" };
    say("Changing the daemon's secrets, and taking the old token from the agents...");
    await switchSecrets(settings.secretsDir);
    if (standIn) standIn.rotate(secretsOf(settings));
    else await reload();
    endRotation(settings.secretsDir);
    return { nodes: await rollOut(), hasDaemon, rotation: "done" };
  } finally {
    await standIn?.close();
  }
}
