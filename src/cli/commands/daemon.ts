import { sampleLocally } from "../../agent/run.js";
import { collectEarly } from "../../base/heap.js";
import type { Log } from "../../base/log.js";
import { VERSION } from "../../base/version.js";
import { loadServerSecrets } from "../../config/secrets.js";
import type { Settings } from "../../config/settings.js";
import { runDaemon } from "../../control/daemon.js";
import { Intake } from "../../control/intake.js";
import { LimitsController } from "../../control/limits/controller.js";
import { Observer } from "../../control/observing/observer.js";
import { startIngest } from "../../control/traces/ingest.js";
import { connectDocker } from "../../docker/client.js";
import { readEngineFacts } from "../../docker/local-engine.js";
import { readRoster } from "../../docker/roster.js";
import { connectSwarm } from "../../docker/swarm.js";
import type { Reply, Report } from "../../protocol/report.js";
import { type AgentServer, startAgentServer } from "../../server/agent-server.js";
import { startSpanServer } from "../../server/span-server.js";
import { Store } from "../../store/store.js";
import type { Run } from "../command.js";
import { createLog } from "../logger.js";
import { stopSignal } from "../signals.js";

async function listen(
  settings: Settings,
  onReport: (report: Report) => Reply,
  log: Log,
): Promise<AgentServer | undefined> {
  const secrets = loadServerSecrets(settings.secretsDir);
  if (!secrets) {
    log.warn({ secretsDir: settings.secretsDir }, "no secrets, so only this node is measured: run `swarmopt init`");
    return undefined;
  }
  const [host, port] = [settings.daemon.listen, settings.agent.port];
  return startAgentServer({ secrets, host, port, log, onReport });
}

export const run: Run = async ({ settings }) => {
  collectEarly();
  const log = createLog(settings.logLevel);
  const swarm = await connectSwarm();
  const client = await connectDocker();
  await Store.using(settings.dataDir, "write", async (store) => {
    const intake = new Intake(store, () => settings.sharedPaths);
    const { nodeId: manager } = await readEngineFacts(client);
    const limits = new LimitsController({ swarm, store, readRoster: () => readRoster(client), manager, settings, log });
    const answerAgent = (report: Report): Reply => ({ ...intake.take(report), limits: limits.replyTo(report) });
    const answerSelf = (report: Report): Reply => intake.take(limits.noteOwn(report));
    const server = await listen(settings, answerAgent, log);
    const ingest = await startIngest({
      settings,
      store,
      log,
      services: async () => (await readRoster(client)).services,
      serve: startSpanServer,
    });
    const failure = new AbortController();
    const signal = AbortSignal.any([stopSignal(() => log.info({}, "stopping")), failure.signal]);
    const { mode, schedule } = settings.daemon;
    log.info(
      { version: VERSION, mode, schedule, port: server?.port, spanPort: ingest.port, dataDir: settings.dataDir },
      "daemon started",
    );

    const controller = { swarm, store, observer: new Observer(swarm, store), settings, actor: "daemon", signal };
    const jobs = [
      sampleLocally(client, settings, log, answerSelf, signal, (take) => limits.run(signal, take)),
      runDaemon(controller, log),
    ];
    // If one job fails the other still ends in good order, since it may be in the middle of a move.
    await Promise.allSettled(jobs.map((job) => job.finally(() => failure.abort())));
    await server?.close();
    await ingest.close();
    await Promise.all(jobs);
  });
};
