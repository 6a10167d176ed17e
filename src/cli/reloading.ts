import { messageOf } from "../base/errors.js";
import { loadServerSecrets } from "../config/secrets.js";
import { feedWatchdog, notifySystemd } from "../control/systemd.js";
import type { Invocation, Run } from "./command.js";
import { createLog } from "./logger.js";
import { stopWork, wasToldToStop } from "./signals.js";

/**
 * Runs a command, and on SIGHUP ends it safely and runs it again with the config and secrets as they are then.
 * New ones that cannot be read, or that it cannot start with, leave the old ones in force.
 */
export async function runReloading(run: Run, read: () => Invocation): Promise<void> {
  let current = read();
  let previous: Invocation | undefined;
  let next: Invocation | undefined;
  const keepOld = (error: unknown): void =>
    createLog(current.settings.logLevel).error({ reason: messageOf(error) }, "reload failed: keeping the old settings");
  process.on("SIGHUP", () => {
    try {
      const fresh = read();
      loadServerSecrets(fresh.settings.secretsDir);
      next = fresh;
      notifySystemd("RELOADING=1");
      stopWork();
    } catch (error) {
      keepOld(error);
    }
  });
  feedWatchdog();
  for (;;) {
    try {
      await run(current);
      [previous, current] = [current, next ?? current];
      if (!next || wasToldToStop()) return;
    } catch (error) {
      if (!previous || wasToldToStop()) throw error;
      keepOld(error);
      [previous, current] = [undefined, previous];
    }
    next = undefined;
  }
}
