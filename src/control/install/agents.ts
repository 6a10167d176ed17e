import { readFileSync } from "node:fs";
import { isDeepStrictEqual } from "node:util";
import { packageFile } from "../../base/files.js";
import { MINUTE, SECOND } from "../../base/units.js";
import type { LiveNode, Swarm } from "../../cluster/swarm.js";
import type { Settings } from "../../config/settings.js";
import type { AgentService, DeployedAgents, Part } from "../../docker/agent-service.js";
import { AGENT_SERVICE } from "../../protocol/agent-service.js";
import { formatToken, type Token } from "../../protocol/token.js";
import { hasEnded } from "../actions/slots.js";
import { persist, until } from "../retry.js";
import { type AgentSetting, agentSpec, constraintsOf, revisionOf, shortDigest } from "./agent-spec.js";

/** Brings the agent's service to what this manager wants, and removes it. Each step can be repeated. */

/** `hasOtherDaemons` is true where a daemon that `install` does not know of answers on another manager. */
export type Wanted = {
  localNodeId: string;
  nodes: readonly LiveNode[];
  image: string;
  settings: Settings;
  tokens: readonly Token[];
  hasOtherDaemons: boolean;
};

const STOP_TIME = 30 * SECOND;

const programText = (): string => readFileSync(packageFile("dist/agent.cjs"), "utf8");
const tokenText = ({ tokens }: Wanted): string => tokens.map((token) => `${formatToken("agent", token)}\n`).join("");

/** The parts that this manager brings have no id yet. */
export function settingFor(wanted: Wanted, deployed: DeployedAgents | undefined): AgentSetting {
  const { localNodeId, nodes, image, settings, hasOtherDaemons } = wanted;
  const isManager = (nodeId: string): boolean => nodes.some(({ id, role }) => id === nodeId && role === "manager");
  const tokens = new Map([...(deployed?.tokens ?? [])].filter(([nodeId]) => isManager(nodeId)));
  const name = `${AGENT_SERVICE}-token-${shortDigest(localNodeId + tokenText(wanted))}`;
  tokens.set(localNodeId, { kind: "secrets", id: "", name });
  const program: Part = { kind: "configs", id: "", name: `${AGENT_SERVICE}-${shortDigest(programText())}` };
  // A daemon measures its own node for itself alone.
  return { image, program, tokens, settings, without: tokens.size > 1 || hasOtherDaemons ? undefined : localNodeId };
}

export function isUpToDate(deployed: DeployedAgents | undefined, setting: AgentSetting): boolean {
  return (
    deployed?.revision === revisionOf(setting) &&
    deployed.image === setting.image &&
    isDeepStrictEqual(deployed.constraints, constraintsOf(setting))
  );
}

/** Gives the revision that the agents will report. */
export function deployAgents(service: AgentService, wanted: Wanted): Promise<string> {
  return persist(async () => {
    const deployed = await service.read();
    const setting = settingFor(wanted, deployed);
    if (isUpToDate(deployed, setting)) return revisionOf(setting);
    const known = await service.parts();
    const provide = async ({ kind, name }: Part, content: string): Promise<Part> =>
      known.find((part) => part.name === name) ?? service.addPart(kind, name, content);
    const program = await provide(setting.program, programText());
    const token = await provide(setting.tokens.get(wanted.localNodeId)!, tokenText(wanted));
    const tokens = new Map(setting.tokens).set(wanted.localNodeId, token);
    await service.write(agentSpec({ ...setting, program, tokens }), deployed);
    return revisionOf(setting);
  }, MINUTE);
}

/** Removes the configs and secrets that the service no longer mounts, and gives them. */
export function removeUnusedParts(service: AgentService): Promise<Part[]> {
  return persist(async () => {
    const [parts, deployed] = [await service.parts(), await service.read()];
    const used = deployed ? [...deployed.programs, ...[...deployed.tokens.values()].map(({ id }) => id)] : [];
    const unused = parts.filter(({ id }) => !used.includes(id));
    for (const { kind, id } of unused) await service.remove(kind, id);
    return unused;
  }, MINUTE);
}

/** Gives what was done, a sentence each. An agent lifts learned limits as it stops, so that is waited for. */
export async function removeAgents(service: AgentService, swarm: Swarm): Promise<string[]> {
  const deployed = await service.read();
  if (deployed) {
    await persist(() => service.remove("services", deployed.id));
    await until(async () => {
      const ready = new Set((await swarm.nodes()).filter(({ state }) => state === "ready").map(({ id }) => id));
      return (await service.tasks()).every((task) => hasEnded(task) || !ready.has(task.nodeId ?? ""));
    }, STOP_TIME);
  }
  const parts = await removeUnusedParts(service);
  return [
    ...(deployed ? [`Removed the service ${AGENT_SERVICE}.`] : []),
    ...parts.map(({ kind, name }) => `Removed the ${kind === "configs" ? "config" : "secret"} ${name}.`),
  ];
}
