import { hostname } from "node:os";
import { nameList } from "../../base/text.js";
import { MINUTE } from "../../base/units.js";
import type { SwarmState } from "../../cluster/swarm.js";
import type { Settings } from "../../config/settings.js";
import { AgentService, type DeployedAgents, type Part } from "../../docker/agent-service.js";
import type { DockerClient } from "../../docker/client.js";
import { readEngineFacts } from "../../docker/local-engine.js";
import { AGENT_SERVICE } from "../../protocol/agent-service.js";
import type { Store } from "../../store/store.js";
import { findLocalDaemon, retireUnit, stopProcess, type Unit } from "./daemon.js";
import { hostOf } from "./managers.js";
import { UNIT } from "./unit.js";
import { nodesWithOwnAgents } from "./waiting.js";

/** What `install` set up, or the manual's steps did on this machine, for `uninstall` to take down. */

/** `pid` is a daemon outside systemd. `stopsAt` names this manager if its daemon will be stopped. */
export type Installed = {
  agents: DeployedAgents | undefined;
  parts: Part[];
  units: Unit[];
  pid: number | undefined;
  stopsAt: string[];
  ownAgents: string[];
};

type Means = { client: DockerClient; store: Store; settings: Settings; state: SwarmState };

export async function readInstalled({ client, store, settings, state }: Means, configPath: string): Promise<Installed> {
  const service = new AgentService(client);
  const [agents, engine] = [await service.read(), await readEngineFacts(client)];
  // Through DOCKER_HOST, this machine's daemon may be that of another swarm.
  const local = engine.hostname === hostname() ? await findLocalDaemon(settings.dataDir, configPath) : undefined;
  const units =
    local?.units.filter(({ origin, isActive, isEnabled }) => origin === "installed" || isActive || isEnabled) ?? [];
  // Without systemd, `install` asked the user to start it. Any other process is not ours to stop.
  const pid = local?.byHand && agents?.tokens.has(engine.nodeId) ? local.pid : undefined;
  const stops = pid !== undefined || units.some(({ name }) => name === UNIT);
  const here = state.nodes.find(({ id }) => id === engine.nodeId);
  return {
    agents,
    parts: await service.parts(),
    units,
    pid,
    stopsAt: stops ? [engine.hostname, (here && hostOf(here)) ?? ""] : [],
    ownAgents: nodesWithOwnAgents(state.nodes, engine.nodeId, store.nodeFacts(), settings),
  };
}

export function removalSteps({ agents, parts, units, pid }: Installed): string[] {
  const names = nameList(parts.map(({ name }) => name));
  return [
    ...(pid === undefined ? [] : [`Stop the daemon, process ${pid}.`]),
    ...units.map(
      ({ name, path, origin }) => `Stop and disable ${name}${origin === "installed" ? `, and delete ${path}` : ""}.`,
    ),
    ...(agents ? [`Remove the service ${AGENT_SERVICE}, with its config and secrets.`] : []),
    ...(!agents && parts.length > 0 ? [`Remove ${names}.`] : []),
  ];
}

/** Gives what was done, a sentence each. */
export async function stopDaemon({ units, pid }: Installed, { move }: Settings): Promise<string[]> {
  if (pid !== undefined) await stopProcess(pid, move.timeout + MINUTE);
  for (const unit of units) await retireUnit(unit);
  return [
    ...(pid === undefined ? [] : ["Stopped the daemon."]),
    ...units.map(({ name, path, origin }) =>
      origin === "installed"
        ? `Stopped ${name}, and deleted ${path}.`
        : `Stopped and disabled ${name}. ${path} is your own, and stays.`,
    ),
  ];
}
