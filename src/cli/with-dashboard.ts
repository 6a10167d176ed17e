import { messageOf, UserError } from "../base/errors.js";
import { loadDashboardTokens } from "../config/secrets.js";
import { Observer } from "../control/observing/observer.js";
import { connectSwarm } from "../docker/swarm.js";
import { type Dashboard, startDashboard } from "../server/dashboard/server.js";
import { Store } from "../store/store.js";
import type { Run } from "./command.js";
import { run as runDaemon } from "./commands/daemon.js";
import { createLog } from "./logger.js";

/** The daemon with its dashboard beside it. They share only the database, so a fault of the page costs no round. */
export const run: Run = async (invocation) => {
  const { settings } = invocation;
  if (!settings.dashboard.enable) return runDaemon(invocation);
  const [log, swarm] = [createLog(settings.logLevel), await connectSwarm()];
  return Store.using(settings.dataDir, "write", async (store) => {
    const source = { swarm, store, observer: new Observer(swarm, store), settings };
    let dashboard: Dashboard | undefined;
    try {
      dashboard = await startDashboard(source, loadDashboardTokens(settings.secretsDir), log);
      log.info({ url: dashboard.url }, "dashboard started");
    } catch (error) {
      if (!(error instanceof UserError)) throw error;
      log.warn({ reason: messageOf(error) }, "no dashboard");
    }
    return runDaemon(invocation).finally(() => dashboard?.close());
  });
};
