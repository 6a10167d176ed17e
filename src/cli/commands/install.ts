import { hostname } from "node:os";
import { UserError } from "../../base/errors.js";
import { silentLog } from "../../base/log.js";
import { nameList } from "../../base/text.js";
import { SECOND } from "../../base/units.js";
import type { Swarm } from "../../cluster/swarm.js";
import { loadSpanSecrets, type ServerSecrets } from "../../config/secrets.js";
import type { Settings } from "../../config/settings.js";
import { resolveImage } from "../../control/data/jobs.js";
import { findLocalDaemon } from "../../control/install/daemon.js";
import { hostOf } from "../../control/install/managers.js";
import { type Found, planInstall } from "../../control/install/plan.js";
import { install, type StandIn } from "../../control/install/run.js";
import { nodesWithOwnAgents } from "../../control/install/waiting.js";
import { Intake } from "../../control/intake.js";
import { countdown } from "../../control/retry.js";
import { AgentService } from "../../docker/agent-service.js";
import { connectDocker, type DockerClient } from "../../docker/client.js";
import { readEngineFacts } from "../../docker/local-engine.js";
import { connectSwarm } from "../../docker/swarm.js";
import { AGENT_SERVICE } from "../../protocol/agent-service.js";
import { startAgentServer } from "../../server/agent-server.js";
import { Store } from "../../store/store.js";
import type { Invocation, Run } from "../command.js";
import { findDaemons } from "../find-daemons.js";
import { durationFlag } from "../flag-values.js";
import { commandLine, daemonLaunch } from "../launch.js";
import { isFailure, renderInstallation, renderSteps, rotationNotes } from "../render/install.js";
import { paragraphs, wrap } from "../render/table.js";
import { askFirst, print, printResult, progress } from "../terminal.js";

/** A digest that is deployed holds while no registry answers, so that an outage of the registry restarts no agent. */
async function imageFor(swarm: Swarm, { nodeImage }: Settings, deployed: string | undefined): Promise<string> {
  const resolved = await resolveImage(swarm, nodeImage);
  return resolved === nodeImage && deployed?.startsWith(`${nodeImage}@`) ? deployed : resolved;
}

async function survey(client: DockerClient, swarm: Swarm, invocation: Invocation): Promise<Found> {
  const { settings, configPath } = invocation;
  const service = new AgentService(client);
  const engine = await readEngineFacts(client);
  if (engine.hostname !== hostname())
    throw new UserError(
      `Docker is that of ${engine.hostname}, and this is ${hostname()}. The daemon runs beside its engine, so run this on the manager itself.`,
    );
  const [deployed, controller] = [await service.find(), await service.stackController()];
  if (deployed === "foreign")
    throw new UserError(
      `A service named ${AGENT_SERVICE} is there that install did not make. Remove it, then run this again.`,
    );
  if (controller !== undefined)
    throw new UserError(
      `swarmopt already runs here as a stack (${controller}), which keeps working. Upgrade it by deploying it again, or remove it first: its history stays in its volume.`,
    );
  // A file that is damaged should stop this run, and not the daemon's.
  loadSpanSecrets(settings.secretsDir, false);
  const nodes = await swarm.nodes();
  const { hosts, ownAgents } = await Store.using(settings.dataDir, "read", async (store) => ({
    ownAgents: nodesWithOwnAgents(nodes, engine.nodeId, store.nodeFacts(), settings),
    hosts:
      engine.managers.length > 1
        ? await findDaemons(client, store, { ...settings, agent: { ...settings.agent, managers: [] } })
        : [],
  }));
  return {
    settings,
    configPath,
    launch: daemonLaunch(invocation),
    localNodeId: engine.nodeId,
    nodes,
    image: await imageFor(swarm, settings, deployed?.image),
    deployed,
    daemon: await findLocalDaemon(settings.dataDir, configPath),
    otherDaemons: nodes.filter((node) => node.id !== engine.nodeId && hosts.includes(hostOf(node) ?? "")),
    ownAgents,
  };
}

async function standIn(settings: Settings, secrets: ServerSecrets): Promise<StandIn> {
  const store = Store.open(settings.dataDir, "write");
  const intake = new Intake(store, () => settings.sharedPaths);
  const address = { host: settings.daemon.listen, port: settings.agent.port };
  try {
    const server = await startAgentServer({
      secrets,
      ...address,
      log: silentLog,
      onReport: (report) => intake.take(report),
    });
    return { rotate: (next) => server.rotate(next), close: () => server.close().finally(() => store.close()) };
  } catch (error) {
    store.close();
    throw error;
  }
}

function waitingLines(): (waitingFor: string[]) => void {
  let [said, isDue] = ["", (): boolean => true];
  return (waitingFor) => {
    const line = `Waiting for ${nameList(waitingFor)}...`;
    if (line === said || !isDue()) return;
    progress(line);
    [said, isDue] = [line, countdown(5 * SECOND)];
  };
}

export const run: Run = async (invocation) => {
  const { settings, format, has, text } = invocation;
  const wait = durationFlag("wait", text("wait"));
  const client = await connectDocker();
  const swarm = await connectSwarm(client);
  const found = await survey(client, swarm, invocation);
  const plan = planInstall(found, has("rotate-secrets"));
  const { steps } = plan;
  const lineOf = (command: string): string => commandLine(command, invocation);
  const manual =
    found.daemon.hasSystemd || found.daemon.byHand
      ? []
      : ["There is no systemd here, so it will print the command that runs the daemon."];
  const preview = paragraphs(
    renderSteps(plan),
    [...manual, ...plan.notes].flatMap((note) => wrap(note)),
  );
  if (has("dry-run"))
    return printResult(format, { steps, notes: plan.notes }, paragraphs(preview, ["Dry run: nothing was changed."]));
  if (found.daemon.hasSystemd && !found.daemon.byHand && process.getuid?.() !== 0)
    throw new UserError(
      `Only root can set up the daemon under systemd. Run: sudo ${found.launch.words.slice(0, 2).join(" ")} install`,
    );
  if (!has("yes")) await askFirst([...preview, ""], "Go ahead?");
  else if (format === "table") print([...renderSteps(plan), ""]);

  const result = await install(found, plan, {
    swarm,
    service: new AgentService(client),
    wait,
    standIn: (secrets) => standIn(settings, secrets),
    say: progress,
    onProgress: waitingLines(),
  });
  const notes = [...rotationNotes(result, settings), ...plan.notes];
  const nodes = result.nodes.map(({ hasOldToken: _old, ...node }) => node);
  const daemon = { running: result.hasDaemon, command: lineOf("daemon") };
  printResult(
    format,
    { steps, nodes, daemon, rotation: result.rotation, notes },
    renderInstallation(result, notes, settings, lineOf),
  );
  return result.nodes.some(isFailure) || result.rotation === "open" ? 1 : 0;
};
