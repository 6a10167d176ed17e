import { Channel, NothingListens, parseAddress, ReportRefused } from "../agent/channel.js";
import { messageOf, UserError } from "../base/errors.js";
import { formatDuration } from "../base/units.js";
import { SwarmError } from "../cluster/swarm.js";
import { loadAgentTokens } from "../config/secrets.js";
import type { Settings } from "../config/settings.js";
import { fail, failureOf, type Finding, ok, orElse, warn } from "../control/doctor/finding.js";
import { headlineOf } from "../control/health.js";
import { askDaemon } from "../control/health-socket.js";
import { managersToTry } from "../control/install/managers.js";
import type { DockerClient } from "../docker/client.js";
import type { Report } from "../protocol/report.js";
import { databasePath } from "../store/database.js";
import { diskIsFull, lacksRoom } from "../store/room.js";

/** The checks of `doctor` that try things out from this machine. None of them changes anything. */

/** Gives what `check` finds, or the error that it fails with as a finding. */
export async function attempt(name: string, check: () => Promise<Finding[]>): Promise<Finding[]> {
  try {
    return await check();
  } catch (error) {
    if (error instanceof UserError) return [failureOf(name, error.message)];
    throw error;
  }
}

/** The health of the daemon that uses this data folder. Cron needs no daemon, so having none is no finding. */
export async function checkDaemon({ dataDir }: Settings): Promise<Finding[]> {
  const faults = await askDaemon(dataDir);
  if (!faults) return [];
  const findings = faults.map((fault) => {
    const { message, fix } = failureOf("daemon", fault.reason.replace(/\.?$/, "."));
    return fail(
      "daemon",
      `${headlineOf(fault)}, for ${formatDuration(Date.now() - fault.since)} now: ${message}`,
      fix!,
    );
  });
  return orElse(findings, ok("daemon", "The daemon here is healthy."));
}

export function checkDisk({ dataDir }: Settings): Finding[] {
  const path = databasePath(dataDir);
  return lacksRoom(path) ? [failureOf("disk", diskIsFull(path).message)] : [];
}

export function checkEngine({ engineVersion, apiVersion }: DockerClient): Finding {
  const message = `Docker ${engineVersion}, API ${apiVersion}.`;
  const isOld = Number(apiVersion.split(".")[1]) < 41;
  return isOld
    ? warn("engine", `${message} That is older than swarmopt is made for.`, "Upgrade to 20.10 or later.")
    : ok("engine", message);
}

/** Each write names an object that cannot exist, so only a proxy's answer differs from the engine's. */
export async function checkWrites(client: DockerClient): Promise<Finding[]> {
  const findings: Finding[] = [];
  for (const collection of ["services", "nodes", "configs"])
    await client.post(`/${collection}/swarmopt:none/update`, { version: 0 }, {}).catch((error: unknown) => {
      if (SwarmError.is(error, "forbidden"))
        findings.push({ ...failureOf("permissions", error.message), status: "warn" });
    });
  return orElse(findings, ok("permissions", "Services, nodes and configs may be updated."));
}

/** Sends each manager an empty report, which one that takes the token refuses as malformed. */
export async function checkWayToManagers(client: DockerClient, { agent, secretsDir }: Settings): Promise<Finding[]> {
  let tokens;
  try {
    tokens = loadAgentTokens(secretsDir);
  } catch (error) {
    return [{ ...failureOf("managers", messageOf(error)), status: "warn" }];
  }
  const managers = agent.managers.length > 0 ? agent.managers : await managersToTry(client);
  const findings = await Promise.all(
    managers.map(async (manager) => {
      const channel = new Channel(parseAddress(manager, agent.port));
      const error: unknown = await channel
        .send(tokens, () => Promise.resolve({} as Report))
        .catch((fault: unknown) => fault);
      channel.close();
      if (error instanceof ReportRefused) return ok("managers", `${manager} takes this node's token.`);
      const message = `${manager}: ${messageOf(error)}`;
      return error instanceof NothingListens
        ? warn(
            "managers",
            `${manager} runs no daemon on port ${agent.port}.`,
            "Start swarmopt daemon there, unless another manager or cron does the work.",
          )
        : failureOf("managers", message);
    }),
  );
  return findings;
}
