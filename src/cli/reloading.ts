import { setTimeout as sleep } from "node:timers/promises";
import { isDeepStrictEqual } from "node:util";
import { messageOf, UserError } from "../base/errors.js";
import type { Log } from "../base/log.js";
import { SECOND } from "../base/units.js";
import { SwarmError } from "../cluster/swarm.js";
import { loadServerSecrets, type ServerSecrets } from "../config/secrets.js";
import type { Settings } from "../config/settings.js";
import { describeFault, Health } from "../control/health.js";
import { HealthSocket } from "../control/health-socket.js";
import { feedWatchdog, notifySystemd, showStatus } from "../control/systemd.js";
import { databasePath, storeError } from "../store/database.js";
import type { Invocation } from "./command.js";
import { createLog } from "./logger.js";
import { stopSignal, stopWork, wasToldToStop } from "./signals.js";

const RETRY_INTERVAL = 2 * SECOND;

/** What outlasts a reload, or is decided by one. `onStarted` is for when the ports and the database are open. */
export type Surroundings = {
  secrets: ServerSecrets | undefined;
  health: Health;
  log: Log;
  signal: AbortSignal;
  onStarted: () => Promise<void>;
};

/** `shortfall` says why this is not all that the operator asked for, and `unread` that the config is the reason. */
type Setup = { settings: Settings; secrets: ServerSecrets | undefined; shortfall?: string; unread?: boolean };

/** A config that cannot be read may have been meant to forbid something, so nothing is done until it can be. */
function onlyRecommending(settings: Settings): Settings {
  const { daemon, limits } = settings;
  return { ...settings, daemon: { ...daemon, mode: "recommend" }, limits: { ...limits, mode: "recommend" } };
}

/** Only where the daemon keeps its data and takes reports can stop a start, and neither bears on what it may do. */
function inOldPlaces(settings: Settings, { dataDir, agent, plan }: Settings): Settings {
  return {
    ...settings,
    dataDir,
    agent: { ...settings.agent, port: agent.port },
    plan: { ...settings.plan, modelDir: plan.modelDir },
  };
}

function reread(read: () => Invocation, old: Setup, log: Log): Setup {
  let settings: Settings;
  try {
    ({ settings } = read());
  } catch (error) {
    const shortfall = `${messageOf(error)} Until a reload works, it only recommends.`;
    log.error({ reason: shortfall }, "reload failed: keeping the old settings");
    return { ...old, settings: onlyRecommending(old.settings), shortfall, unread: true };
  }
  try {
    return { settings, secrets: loadServerSecrets(settings.secretsDir) };
  } catch (error) {
    log.error({ reason: messageOf(error) }, "reload failed in part: keeping the old secrets");
    return { settings, secrets: old.secrets, shortfall: `${messageOf(error)} It keeps the old secrets.` };
  }
}

/**
 * Runs the daemon, and on SIGHUP ends it safely and runs it again with the config and secrets as they are then.
 * Whatever fails after that, it never goes back to the old mode or the old rules.
 */
export async function runReloading(
  run: (invocation: Invocation, surroundings: Surroundings) => Promise<unknown>,
  read: () => Invocation,
): Promise<void> {
  const invocation = read();
  let wanted: Setup = { settings: invocation.settings, secrets: loadServerSecrets(invocation.settings.secretsDir) };
  let lastStarted: Settings | undefined;
  const health = new Health((error) => storeError(error, databasePath(wanted.settings.dataDir)));
  const log = createLog(wanted.settings.logLevel, health);
  const noteShortfall = (): void =>
    wanted.shortfall === undefined ? health.worked("config") : health.failed("config", wanted.shortfall);

  const socket = new HealthSocket(health);
  let reloads = 0;
  process.on("SIGHUP", () => {
    const old = wanted;
    wanted = reread(read, old, log);
    log.level = wanted.settings.logLevel;
    noteShortfall();
    if (wanted.unread && isDeepStrictEqual(wanted.settings, old.settings)) return;
    reloads++;
    notifySystemd("RELOADING=1");
    stopWork();
  });
  feedWatchdog(health);
  showStatus(health);

  const failedToStart = async (error: unknown, signal: AbortSignal): Promise<void> => {
    const isDocker = SwarmError.is(error, "unavailable");
    const settings = isDocker ? wanted.settings : inOldPlaces(wanted.settings, lastStarted!);
    if (!isDeepStrictEqual(settings, wanted.settings)) {
      log.error({ reason: messageOf(error) }, "reload failed in part: keeping the old dataDir and agent.port");
      wanted = { ...wanted, settings, shortfall: `${messageOf(error)} It keeps the old dataDir and agent.port.` };
      return;
    }
    const part = isDocker ? "swarm" : "config";
    if (health.faultOf(part)?.reason !== messageOf(error))
      log.error({ reason: messageOf(error) }, "cannot start with the new settings: trying again");
    health.failed(part, error);
    // systemd would kill a unit that stayed in the middle of a reload.
    notifySystemd("READY=1");
    await sleep(RETRY_INTERVAL, undefined, { signal }).catch(() => {});
  };

  while (!wasToldToStop()) {
    // The signal is made before the first wait, so that a reload during the start is not missed.
    const signal = stopSignal(() => log.info({}, "stopping"));
    const [{ settings, secrets }, reloadsBefore] = [wanted, reloads];
    let started = false;
    const onStarted = async (): Promise<void> => {
      [started, lastStarted] = [true, settings];
      noteShortfall();
      // The counts that could not be stored went with the last run.
      health.worked("spans");
      await socket
        .openIn(settings.dataDir)
        .catch((error: unknown) => log.warn({ reason: messageOf(error) }, "doctor cannot ask this daemon how it is"));
    };
    try {
      await run({ ...invocation, settings }, { secrets, health, log, signal, onStarted });
      if (reloads === reloadsBefore) break;
    } catch (error) {
      if (wasToldToStop()) throw error;
      if (reloads !== reloadsBefore) log.error({ reason: messageOf(error) }, "the daemon failed as it reloaded");
      else if (lastStarted && (!started || SwarmError.is(error, "unavailable"))) await failedToStart(error, signal);
      else throw error;
    }
  }
  const [fault] = health.processFaults();
  if (fault) throw new UserError(`Stopped while unhealthy. ${describeFault(fault)}`);
}
