import { existsSync } from "node:fs";
import { join } from "node:path";
import { UserError } from "../../base/errors.js";
import { packageFile } from "../../base/files.js";
import { nameList, plural } from "../../base/text.js";
import { VERSION } from "../../base/version.js";
import type { LiveNode } from "../../cluster/swarm.js";
import { isRotating } from "../../config/rotation.js";
import { loadServerSecrets, SECRET_FILES } from "../../config/secrets.js";
import type { Settings } from "../../config/settings.js";
import type { DeployedAgents } from "../../docker/agent-service.js";
import { AGENT_SERVICE } from "../../protocol/agent-service.js";
import { isUpToDate, settingFor } from "./agents.js";
import { AGENT_UNIT, isOlderThan, type LocalDaemon, TIMER_UNIT } from "./daemon.js";
import { whyNoAgent } from "./diagnosis.js";
import { type Launch, UNIT, UNIT_PATH, unitText } from "./unit.js";

/** What `install` will do, from what is there. It keeps no record, so a run that was interrupted is simply run again. */

/** `otherDaemons` are the other managers on which a daemon answers, and `ownAgents` the nodes with an agent from the manual. */
export type Found = {
  settings: Settings;
  configPath: string;
  launch: Launch;
  localNodeId: string;
  nodes: LiveNode[];
  image: string;
  deployed: DeployedAgents | undefined;
  daemon: LocalDaemon;
  otherDaemons: LiveNode[];
  ownAgents: string[];
};

export type StepKind =
  "config" | "secrets" | "unit" | "start" | "enable" | "reload" | "own-agent" | "agents" | "rotate" | "wait";
export type Step = { kind: StepKind; text: string };

/** `unit` is the text to write. */
export type InstallPlan = { steps: Step[]; notes: string[]; unit: string };

const step = (kind: StepKind, text: string, isDue = true): Step[] => (isDue ? [{ kind, text }] : []);

const secretPaths = ({ settings }: Found): string[] =>
  Object.values(SECRET_FILES).map((name) => join(settings.secretsDir, name));

const runsOldCode = (pid: number): boolean => isOlderThan(pid, [packageFile("dist/cli.js"), process.execPath]);

/** Daemons that `install` did not start have a copy of this manager's secrets, and no token of their own. */
export const unknownDaemons = ({ otherDaemons, deployed }: Found): LiveNode[] =>
  otherDaemons.filter(({ id }) => !deployed?.tokens.has(id));

function daemonSteps(found: Found, text: string): Step[] {
  const { hasSystemd, unit, units, pid, byHand } = found.daemon;
  const files = [found.configPath, ...secretPaths(found)];
  const hasNews = pid !== undefined && (!files.every((path) => existsSync(path)) || isOlderThan(pid, files));
  const reload = step("reload", "Have the daemon read its config and secrets again.", hasNews);
  if (!hasSystemd || byHand) return reload;

  const writes = unit?.origin !== "edited" && unit?.text !== text;
  const starts = pid === undefined || writes || runsOldCode(pid) || isOlderThan(pid, [unit!.path]);
  const start =
    pid === undefined
      ? `Start the daemon under systemd, in ${found.settings.daemon.mode} mode${found.settings.daemon.mode === "recommend" ? ", which moves nothing" : ""}.`
      : `Restart the daemon as version ${VERSION}. It ends any move safely first, and agents keep their samples for it.`;
  const agentPid = units.find(({ name }) => name === AGENT_UNIT)?.pid ?? 0;
  return [
    ...step("unit", `${unit ? "Replace" : "Write"} ${UNIT_PATH}.`, writes),
    ...(starts ? step("start", start) : [...step("enable", `Enable ${UNIT}.`, !unit!.isEnabled), ...reload]),
    ...step("own-agent", `Restart ${AGENT_UNIT} here as version ${VERSION}.`, agentPid > 0 && runsOldCode(agentPid)),
  ];
}

function agentSteps(found: Found): Step[] {
  const { settings, deployed, nodes, image } = found;
  const tokens = loadServerSecrets(settings.secretsDir)?.agentTokens ?? [];
  const setting = settingFor({ ...found, tokens, hasOtherDaemons: unknownDaemons(found).length > 0 }, deployed);
  const count = nodes.filter((node) => node.id !== setting.without && !whyNoAgent(node)).length;
  const present = plural(count, setting.without === undefined ? "node" : "other node");
  const where = count === 0 ? "any node that joins" : `${present}, and on any that joins`;
  return deployed
    ? step("agents", `Update the service ${AGENT_SERVICE} on ${where}.`, !isUpToDate(deployed, setting))
    : step(
        "agents",
        `Run the global service ${AGENT_SERVICE} on ${where}. It runs on ${image}, as root, with the node's Docker socket and cgroups, and gets its code and token as a Docker config and secret.`,
      );
}

function rotationSteps(found: Found, isAsked: boolean): Step[] {
  const { settings, ownAgents } = found;
  const isOpen = isRotating(settings.secretsDir);
  // Secrets that are about to be made need no change.
  if (!isOpen && !(isAsked && loadServerSecrets(settings.secretsDir))) return [];
  const others = unknownDaemons(found).map(({ hostname }) => hostname);
  if (!isOpen && others.length > 0)
    throw new UserError(
      `The daemon on ${nameList(others)} uses this manager's secrets, and would lose its agents. Run swarmopt install there first.`,
    );
  if (!isOpen && ownAgents.length > 0)
    throw new UserError(
      `New secrets would cut off the agents that were started by hand on ${nameList(ownAgents)}. Run swarmopt install, stop those agents, and then rotate.`,
    );
  const senders = settings.spans.tls ? " Senders of spans need the new server.crt at once." : "";
  return step(
    "rotate",
    `${isOpen ? "Finish replacing" : "Replace"} the certificate and the tokens. Browsers and Prometheus then need the new dashboard.token.${senders}`,
  );
}

function notesOn({ daemon: { hasSystemd, unit, units, pid, byHand } }: Found): string[] {
  const note = (text: string, holds: unknown): string[] => (holds ? [text] : []);
  return [
    ...note(
      `The daemon, process ${pid}, runs outside systemd, and is left there. Stop it and run this again to have systemd run it.`,
      hasSystemd && byHand,
    ),
    ...note(
      `The daemon, process ${pid}, is older than this swarmopt. Restart it to upgrade it.`,
      byHand && runsOldCode(pid!),
    ),
    ...note(
      `${unit?.path} has changes of your own, so it stays as it is. To have it kept up to date, move them to \`systemctl edit swarmopt\` and delete it.`,
      unit?.origin === "edited",
    ),
    ...note(
      `${TIMER_UNIT} still moves replicas, whatever daemon.mode says. To leave that to the daemon: systemctl disable --now ${TIMER_UNIT}`,
      units.some(({ name, isActive }) => name === TIMER_UNIT && isActive),
    ),
  ];
}

export function planInstall(found: Found, rotate: boolean): InstallPlan {
  const { settings, configPath, launch, daemon } = found;
  const setting = { launch, configPath, dataDir: settings.dataDir, moveTimeout: settings.move.timeout };
  const unit = daemon.hasSystemd ? unitText(setting) : "";
  const missing = secretPaths(found).some((path) => !existsSync(path));
  const steps = [
    ...step("config", `Write ${configPath}, with every setting at its default.`, !existsSync(configPath)),
    ...step("secrets", `Make the certificate and tokens in ${settings.secretsDir}.`, missing),
    ...daemonSteps(found, unit),
    ...agentSteps(found),
    ...rotationSteps(found, rotate),
    ...step("wait", `Wait for each node to report to TCP port ${settings.agent.port} of this manager.`),
  ];
  return { steps, notes: notesOn(found), unit };
}
