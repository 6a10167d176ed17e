import { existsSync } from "node:fs";
import { UserError } from "../../base/errors.js";
import { nameList } from "../../base/text.js";
import type { Swarm, SwarmState } from "../../cluster/swarm.js";
import type { Settings } from "../../config/settings.js";
import { describeWaits } from "../../control/actions/drain/upkeep.js";
import { readWaits } from "../../control/actions/drain/waits.js";
import { readDataRecord } from "../../control/data/record.js";
import { removeAgents } from "../../control/install/agents.js";
import { ownFiles, purge } from "../../control/install/purge.js";
import { type Installed, readInstalled, removalSteps, stopDaemon } from "../../control/install/removal.js";
import type { NodeWord } from "../../control/limits/overview.js";
import { changeResets, readResets } from "../../control/limits/resets.js";
import { type ServiceRequest, requestsOf } from "../../control/limits/requests.js";
import { maintenanceFindings } from "../../control/maintenance/status.js";
import {
  hasOpenMove,
  type LimitsLeft,
  limitsLeft,
  removableRecords,
  removeTraces,
  type UsersLabels,
  usersLabels,
} from "../../control/uninstall.js";
import { AgentService } from "../../docker/agent-service.js";
import { connectDocker, type DockerClient } from "../../docker/client.js";
import { connectSwarm } from "../../docker/swarm.js";
import { databasePath } from "../../store/database.js";
import { Store } from "../../store/store.js";
import type { Run } from "../command.js";
import { findDaemons } from "../find-daemons.js";
import { paragraphs, table } from "../render/table.js";
import { spreadLimits } from "../spread-limits.js";
import { askFirst, note, printResult } from "../terminal.js";

type Context = { client: DockerClient; swarm: Swarm; store: Store; settings: Settings; state: SwarmState };

/** `limited` names the services that ask for limits, `tied` those that a drain has tied, and `daemons` the managers that run one. */
type Survey = {
  openMove: boolean;
  limited: string[];
  configs: string[];
  daemons: string[];
  kept: UsersLabels[];
  tied: string[];
  keptData: string[];
};

const STOP_DAEMON = "Stop it (`swarmopt uninstall` on that manager, or `docker stack rm swarmopt`)";
const wouldReturn = (daemons: string[]): string => `The daemon on ${nameList(daemons)} would put things back.`;

async function survey({ client, swarm, store, settings, state }: Context, requests: ServiceRequest[]): Promise<Survey> {
  return {
    openMove: await hasOpenMove(swarm, state),
    limited: requests.map(({ service }) => service.name),
    configs: (await removableRecords(swarm)).map(({ name }) => name),
    daemons: await findDaemons(client, store, settings),
    kept: usersLabels(state),
    keptData: (await readDataRecord(swarm)).kept.map(({ source }) => source),
    tied: state.services.filter(({ tiedTo }) => tiedTo).map(({ name }) => name),
  };
}

function keptLabels(kept: UsersLabels[]): string[] {
  if (kept.length === 0) return [];
  const rows = kept.map(({ kind, name, labels }) => [`${kind} ${name}`, labels.join(" ")]);
  return [
    "These labels are your own, so they stay. Without swarmopt they do nothing.",
    ...table(["ON", "LABELS"], rows),
  ];
}

function preview(found: Survey, installed: Installed, files: string[]): string[] {
  const { openMove, limited, configs, kept, tied, keptData } = found;
  const daemons = found.daemons.filter((daemon) => !installed.stopsAt.includes(daemon));
  const steps = [
    ...(limited.length > 0 ? [`Reset the limits of ${nameList(limited)}.`] : []),
    ...removalSteps(installed),
    ...(openMove ? ["Finish or undo an open move, and take its labels and pause off."] : []),
    ...(tied.length > 0
      ? [`Take out a drain's constraint on ${nameList(tied)}, where the service is back on its data.`]
      : []),
    ...(keptData.length > 0
      ? [
          `Release ${nameList(keptData)}: the data stays where it is, but Swarm may again start its service on an empty volume.`,
        ]
      : []),
    ...(configs.length > 0 ? [`Remove the configs ${nameList(configs)}.`] : []),
    ...(configs.some((name) => name.startsWith("swarmopt-previous-"))
      ? ["A moved service then has nothing to roll back to, until its next deploy."]
      : []),
  ];
  return paragraphs(
    steps.length > 0 ? steps : ["The swarm holds nothing of swarmopt's."],
    files.length > 0 ? ["Delete the history, the config and the secrets:", ...files.map((path) => `  ${path}`)] : [],
    keptLabels(kept),
    daemons.length > 0 ? [`${wouldReturn(daemons)} While it runs, only limits are reset in the swarm.`] : [],
  );
}

/** Records the reset, so that no daemon undoes it, and waits for the nodes to confirm it. */
async function resetLimits(context: Context, asked: ServiceRequest[]): Promise<LimitsLeft> {
  const { swarm, state, settings } = context;
  const since = Date.now();
  const digests = Object.fromEntries(asked.map(({ service, digest }) => [service.id, digest]));
  const requests = requestsOf(state, await changeResets(swarm, (before) => ({ ...before, ...digests })), settings);
  const left = (words: Map<string, NodeWord>): LimitsLeft => limitsLeft(state, requests, words, since);
  return left(await spreadLimits({ ...context, requests }, (words) => Object.values(left(words)).flat().length === 0));
}

const stillLimited = (nodes: string[]): string =>
  `Limits are still in force on ${nameList(nodes)}. Start swarmopt's agent there and try again, or add --force to leave them until their tasks are replaced.`;

const stillRunning = (daemons: string[], stopped: string[]): string =>
  `${wouldReturn(daemons)} Limits are reset, and nothing is removed ${stopped.length > 0 ? "yet but the daemon here" : "yet"}. ${STOP_DAEMON}, then run this again.`;

function warningsOf(daemons: string[], { limited, silent }: LimitsLeft): string[] {
  const cure = "`docker service update --force SERVICE` ends any limit.";
  return [
    ...(limited.length > 0 ? [`Limits are still in force on ${nameList(limited)}. ${cure}`] : []),
    ...(silent.length > 0
      ? [`No agent on ${nameList(silent)} confirmed the reset. If one ever ran there, ${cure}`]
      : []),
    ...(daemons.length > 0 ? [`${wouldReturn(daemons)} ${STOP_DAEMON}.`] : []),
  ];
}

type Removal = { actions: string[]; warnings: string[]; isTied: boolean; kept: UsersLabels[] };

/** The agents go last: they hold the limits' original values, and a run that fails earlier needs them again. */
async function takeOut(
  context: Context,
  found: Survey,
  installed: Installed,
  requests: ServiceRequest[],
  force: boolean,
): Promise<Removal> {
  const { client, swarm, store, settings } = context;
  const left = await resetLimits({ ...context, state: await swarm.read() }, requests);
  if (left.limited.length > 0 && !force) throw new UserError(stillLimited(left.limited));
  const stopped = await stopDaemon(installed, settings);
  const daemons = stopped.length > 0 ? await findDaemons(client, store, settings) : found.daemons;
  if (daemons.length > 0 && !force) throw new UserError(stillRunning(daemons, stopped));
  const actions = [
    ...(requests.length > 0 ? [`Reset the limits of ${nameList(found.limited)}.`] : []),
    ...stopped,
    ...(await removeTraces(swarm, settings.move.timeout)),
    ...(await removeAgents(new AgentService(client), swarm)),
  ];
  const waits = await describeWaits(swarm, await swarm.read());
  const isTied = (await readWaits(swarm)).length + waits.length > 0;
  return { actions, warnings: [...waits, ...warningsOf(daemons, left)], isTied, kept: found.kept };
}

function nextSteps(
  { dataDir, secretsDir }: Settings,
  configPath: string,
  { agents, ownAgents }: Installed,
  isPurged: boolean,
): string[] {
  const byHand =
    agents && ownAgents.length > 0
      ? [
          `Agents that were started by hand still run on ${nameList(ownAgents)}. There, run: systemctl disable --now swarmopt-agent`,
        ]
      : [];
  const files = `The history in ${dataDir}, ${configPath} and the secrets in ${secretsDir} stay. \`swarmopt uninstall --purge\` deletes them.`;
  const stop = agents ? "" : "stop any agent, timer or cron job of swarmopt's on the other nodes, and then ";
  return [...byHand, ...(isPurged ? [] : [files]), `Next: ${stop}npm uninstall --global swarmopt`];
}

export const run: Run = async ({ settings, configPath, format, has }) => {
  const client = await connectDocker();
  const swarm = await connectSwarm(client);
  const places = { ...settings, configPath };
  const files = has("purge") ? ownFiles(places) : [];
  // Leaving should not be what creates a database.
  const access = has("dry-run") || !existsSync(databasePath(settings.dataDir)) ? "read" : "write";
  const result = await Store.using(settings.dataDir, access, async (store) => {
    const context = { client, swarm, store, settings, state: await swarm.read() };
    const installed = await readInstalled(context, configPath);
    const { requests } = requestsOf(context.state, await readResets(swarm), settings);
    const found = await survey(context, requests);
    // The record of it goes with the others, and nothing would then tell of a node that is left drained.
    for (const { message, fix = "" } of await maintenanceFindings(swarm, context.state)) note(`${message} ${fix}`);
    const lines = preview(found, installed, files);
    if (has("dry-run"))
      return printResult(
        format,
        { ...found, steps: removalSteps(installed), files },
        paragraphs(lines, ["Dry run: nothing was changed."]),
      );
    if (!has("yes")) await askFirst([...lines, ""], "Take swarmopt out of this swarm?");
    return { ...(await takeOut(context, found, installed, requests, has("force"))), installed };
  });
  if (!result) return;

  const { actions, warnings, kept, isTied, installed } = result;
  if (has("purge")) {
    for (const folder of purge(places)) warnings.push(`${folder} stays, since it holds files of your own.`);
    actions.push("Deleted the history, the config and the secrets.");
  }
  const verdict = isTied
    ? "Only what a drain has tied is left, since those services could otherwise start without their data. Run this again once they are back on their nodes."
    : `No label, pause, lease or config of swarmopt's is in the swarm.`;
  const next = nextSteps(settings, configPath, installed, has("purge"));
  printResult(format, { actions, warnings, kept }, paragraphs(actions, [verdict], warnings, keptLabels(kept), next));
};
