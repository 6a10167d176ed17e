import { existsSync } from "node:fs";
import { UserError } from "../../base/errors.js";
import { nameList } from "../../base/text.js";
import type { Swarm, SwarmState } from "../../cluster/swarm.js";
import type { Settings } from "../../config/settings.js";
import { describeWaits } from "../../control/actions/drain/upkeep.js";
import { readWaits } from "../../control/actions/drain/waits.js";
import { readDataRecord } from "../../control/data/record.js";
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

const STOP_DAEMON = "Stop it (`systemctl disable --now swarmopt`, or `docker stack rm swarmopt`)";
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

function preview({ openMove, limited, configs, daemons, kept, tied, keptData }: Survey): string[] {
  const steps = [
    ...(limited.length > 0 ? [`Reset the limits of ${nameList(limited)}.`] : []),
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
    keptLabels(kept),
    daemons.length > 0 ? [`${wouldReturn(daemons)} While it runs, only limits are reset.`] : [],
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

function refusal(daemons: string[], { limited }: LimitsLeft): string | undefined {
  if (limited.length > 0)
    return `Limits are still in force on ${nameList(limited)}. Start swarmopt's agent there and try again, or add --force to leave them until their tasks are replaced.`;
  return daemons.length > 0
    ? `${wouldReturn(daemons)} Limits are reset, and nothing is removed yet. ${STOP_DAEMON}, then run this again.`
    : undefined;
}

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

export const run: Run = async ({ settings, format, has }) => {
  const client = await connectDocker();
  const swarm = await connectSwarm(client);
  // Leaving should not be what creates a database.
  const access = has("dry-run") || !existsSync(databasePath(settings.dataDir)) ? "read" : "write";
  await Store.using(settings.dataDir, access, async (store) => {
    const context = { client, swarm, store, settings, state: await swarm.read() };
    const { requests } = requestsOf(context.state, await readResets(swarm), settings);
    const found = await survey(context, requests);
    // The record of it goes with the others, and nothing would then tell of a node that is left drained.
    for (const { message, fix = "" } of await maintenanceFindings(swarm, context.state)) note(`${message} ${fix}`);
    if (has("dry-run"))
      return printResult(format, found, paragraphs(preview(found), ["Dry run: nothing was changed."]));
    if (!has("yes")) await askFirst([...preview(found), ""], "Take swarmopt out of this swarm?");

    const left = await resetLimits({ ...context, state: await swarm.read() }, requests);
    const reason = refusal(found.daemons, left);
    if (reason !== undefined && !has("force")) throw new UserError(reason);
    const actions = [
      ...(requests.length > 0 ? [`Reset the limits of ${nameList(found.limited)}.`] : []),
      ...(await removeTraces(swarm, settings.move.timeout)),
    ];
    const waits = await describeWaits(swarm, await swarm.read());
    const warnings = [...waits, ...warningsOf(found.daemons, left)];
    const verdict =
      (await readWaits(swarm)).length + waits.length > 0
        ? "Only what a drain has tied is left, since those services could otherwise start without their data. Run this again once they are back on their nodes."
        : `No label, pause, lease or config of swarmopt's is in the swarm.`;
    const next = `Next: stop any agent, timer or cron job, and delete ${settings.dataDir} and ${settings.secretsDir} on each node`;
    const lines = paragraphs(actions, [verdict], warnings, keptLabels(found.kept), [next]);
    printResult(format, { actions, warnings, kept: found.kept }, lines);
  });
};
