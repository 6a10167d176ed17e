import assert from "node:assert";
import { sampleLocally } from "../../agent/run.js";
import { messageOf, UserError } from "../../base/errors.js";
import { collectEarly } from "../../base/heap.js";
import type { Log } from "../../base/log.js";
import { VERSION } from "../../base/version.js";
import type { Swarm } from "../../cluster/swarm.js";
import { loadDashboardTokens } from "../../config/secrets.js";
import type { Settings } from "../../config/settings.js";
import { startJobs } from "../../control/daemon-jobs.js";
import type { Health } from "../../control/health.js";
import { Intake } from "../../control/intake.js";
import { LimitsController } from "../../control/limits/controller.js";
import { Observer } from "../../control/observing/observer.js";
import { startIngest } from "../../control/traces/ingest.js";
import { ActivityWatch } from "../../docker/activity.js";
import { connectDocker, type DockerClient } from "../../docker/client.js";
import { readEngineFacts } from "../../docker/local-engine.js";
import { readRoster, type Roster } from "../../docker/roster.js";
import { connectSwarm } from "../../docker/swarm.js";
import { PheromoneMemory } from "../../planners/pheromones.js";
import type { Reply, Report } from "../../protocol/report.js";
import { type AgentServer, startAgentServer } from "../../server/agent-server.js";
import { type Dashboard, startDashboard } from "../../server/dashboard/server.js";
import type { Source } from "../../server/dashboard/source.js";
import { startSpanServer } from "../../server/span-server.js";
import { whyRefused } from "../../store/refusals.js";
import { Store } from "../../store/store.js";
import type { Invocation } from "../command.js";
import type { Surroundings } from "../reloading.js";
import { catchUp, hasDaemon } from "../unattended.js";

type Means = { swarm: Swarm; client: DockerClient; store: Store; settings: Settings };
type Closable = { close(): Promise<void> } | undefined;

/** From then on, and across reloads, the daemon that answers in the data folder is this one. */
let hasStarted = false;

async function listen(
  settings: Settings,
  { secrets, log }: Surroundings,
  onReport: (report: Report) => Reply,
): Promise<AgentServer | undefined> {
  if (!secrets) {
    log.warn({ secretsDir: settings.secretsDir }, "no secrets, so only this node is measured: run `swarmopt init`");
    return undefined;
  }
  const [host, port] = [settings.daemon.listen, settings.agent.port];
  return startAgentServer({ secrets, host, port, log, onReport });
}

/** Rebalancing does not depend on the page, so a port that is taken or a broken token costs only the page. */
async function openDashboard(source: Source, log: Log): Promise<Dashboard | undefined> {
  if (!source.settings.dashboard.enable) return undefined;
  try {
    const dashboard = await startDashboard(source, loadDashboardTokens(source.settings.secretsDir), log);
    log.info({ url: dashboard.url }, "dashboard started");
    return dashboard;
  } catch (error) {
    if (!(error instanceof UserError)) throw error;
    log.warn({ reason: error.message }, "no dashboard");
    return undefined;
  }
}

/** Stores a report. Health stays poor while any node's latest report was refused, though smaller ones may fit. */
function reportTaker(store: Store, settings: Settings, health: Health): (report: Report) => Reply {
  const intake = new Intake(store, () => settings.sharedPaths);
  return (report) => {
    try {
      return intake.take(report);
    } finally {
      const refusal = whyRefused(store.database, Date.now() - settings.load.staleAfter);
      if (refusal === undefined) health.worked("reports");
      else health.failed("reports", refusal);
    }
  };
}

/** Adds whatever it opens to `open`, for the caller to close. */
async function serve(
  { swarm, client, store, settings }: Means,
  surroundings: Surroundings,
  open: Closable[],
): Promise<void> {
  const { health, log } = surroundings;
  const { nodeId: manager } = await readEngineFacts(client);
  const take = reportTaker(store, settings, health);
  const limits = new LimitsController({ swarm, store, readRoster: () => readRoster(client), manager, settings, log });
  const answerAgent = (report: Report): Reply => ({ ...take(report), limits: limits.replyTo(report) });
  const answerSelf = (report: Report): Reply => take(limits.noteOwn(report));
  const server = await listen(settings, surroundings, answerAgent);
  open.push(server);
  const services = async (): Promise<Roster["services"]> => (await readRoster(client)).services;
  const spans = { settings, store, log, health, services, serve: startSpanServer };
  const ingest = await startIngest(spans);
  open.push(ingest);
  const failure = new AbortController();
  const signal = AbortSignal.any([surroundings.signal, failure.signal]);
  const controller = {
    swarm,
    store,
    observer: new Observer(swarm, store),
    settings,
    pheromones: new PheromoneMemory(),
    warn: (message: string): void => log.warn({}, message),
    actor: "daemon",
    signal,
  };
  open.push(await openDashboard({ ...controller, health }, log));
  await surroundings.onStarted();
  const { mode, schedule } = settings.daemon;
  log.info(
    { version: VERSION, mode, schedule, port: server?.port, spanPort: ingest.port, dataDir: settings.dataDir },
    "daemon started",
  );

  const jobs = [
    sampleLocally(client, settings, log, answerSelf, signal, (takeOrders) => limits.run(signal, takeOrders)),
    ...startJobs(controller, new ActivityWatch(client).read, health, log),
  ];
  // If one job fails the others still end in good order, since one may be in the middle of a move.
  await Promise.allSettled(jobs.map((job) => job.finally(() => failure.abort())));
  await Promise.all(jobs);
}

async function connectAndServe(settings: Settings, surroundings: Surroundings): Promise<void> {
  const docker = { swarm: await connectSwarm(), client: await connectDocker() };
  await Store.using(settings.dataDir, "write", async (store) => {
    const open: Closable[] = [];
    try {
      await serve({ ...docker, store, settings }, surroundings, open);
    } finally {
      for (const each of open.reverse()) await each?.close();
    }
  });
}

/** `runReloading` gives the surroundings. */
export async function run({ settings }: Invocation, surroundings?: Surroundings): Promise<void> {
  assert(surroundings);
  collectEarly();
  try {
    await connectAndServe(settings, {
      ...surroundings,
      onStarted: () => surroundings.onStarted().then(() => void (hasStarted = true)),
    });
  } catch (error) {
    // A supervisor would start it again and again, with nobody the wiser.
    const fault = { part: "start", message: `The daemon cannot run: ${messageOf(error)}` };
    // A second daemon that fails to start beside one that works is no news.
    const isNews =
      settings.notify.length > 0 && !surroundings.signal.aborted && (hasStarted || !(await hasDaemon(settings)));
    if (isNews) await catchUp(settings, fault, surroundings.log);
    throw error;
  }
}
