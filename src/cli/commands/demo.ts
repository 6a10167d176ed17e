import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { messageOf, UserError } from "../../base/errors.js";
import { silentLog } from "../../base/log.js";
import { SECOND } from "../../base/units.js";
import { loadDashboardTokens } from "../../config/secrets.js";
import { type Settings, settingsSchema } from "../../config/settings.js";
import { runDaemon } from "../../control/daemon.js";
import { Health } from "../../control/health.js";
import { Intake } from "../../control/intake.js";
import { LimitsController } from "../../control/limits/controller.js";
import { Observer } from "../../control/observing/observer.js";
import { startIngest } from "../../control/traces/ingest.js";
import { watchContention } from "../../control/watch/contention.js";
import { watchActivity } from "../../control/watch/recorder.js";
import { ActivityWatch } from "../../docker/activity.js";
import { readRoster } from "../../docker/roster.js";
import { DockerSwarm } from "../../docker/swarm.js";
import { startDashboard } from "../../server/dashboard/server.js";
import { TroubledSwarm } from "../../simulation/demo/incidents.js";
import { Store } from "../../store/store.js";
import type { Run } from "../command.js";
import { recordPast } from "../demo-past.js";
import { countFlag } from "../flag-values.js";
import { createLog } from "../logger.js";
import { stopSignal } from "../signals.js";
import { print, progress } from "../terminal.js";

const MOST_NODES = 200;
const INTERVAL = 5 * SECOND;
const ROUND_SECONDS = 15;

/** The defaults, sped up so that something happens while one looks. Of the user's config only the address counts. */
function demoSettings({ dashboard, secretsDir }: Settings, dataDir: string, mode = "apply"): Settings {
  const settings = settingsSchema.parse({
    daemon: { mode },
    plan: { timeLimit: 1, maxMoves: 4 },
    load: { window: "2m", minHistory: "30s" },
    move: { settle: "3s" },
    policy: { cooldown: "20s", serviceCooldown: "2m", maxMovesPerHour: 300 },
    agent: { interval: "5s" },
    limits: { interval: "10s" },
  });
  return { ...settings, dashboard, dataDir, secretsDir };
}

/** The first round comes at once. */
function scheduleFromNow(): string {
  const first = (new Date().getSeconds() + 2) % ROUND_SECONDS;
  return `${Array.from({ length: 60 / ROUND_SECONDS }, (_, round) => first + round * ROUND_SECONDS).join()} * * * * *`;
}

async function serve(
  nodeCount: number,
  settings: Settings,
  store: Store,
  log: ReturnType<typeof createLog>,
): Promise<void> {
  const [signal, tokens, start] = [stopSignal(), loadDashboardTokens(settings.secretsDir), Date.now()];
  const troubled = new TroubledSwarm(nodeCount, start);
  const { engine, agents } = troubled;
  const [swarm, readActivity] = [new DockerSwarm(engine), new ActivityWatch(engine).read];
  progress("Making up five days of history...");
  await recordPast(troubled, readActivity, store, settings, start);

  const controller = { swarm, store, observer: new Observer(swarm, store), settings, actor: "daemon", signal };
  const health = new Health();
  const dashboard = await startDashboard({ ...controller, health, simulated: true }, tokens, log);
  const intake = new Intake(store, () => []);
  const limits = new LimitsController({
    swarm,
    store,
    readRoster: () => readRoster(engine),
    manager: troubled.world.nodes[0]!.id,
    settings,
    log: silentLog,
  });
  const ingest = await startIngest({ settings, store, log, services: async () => (await readRoster(engine)).services });
  const tick = (): void => {
    troubled.advance(Date.now());
    for (const report of troubled.reports(Date.now(), INTERVAL / SECOND)) {
      intake.take(report);
      agents.orders.set(report.nodeId, limits.replyTo(report));
    }
    ingest.take(agents.spans(Date.now()));
  };
  const ticker = setInterval(tick, INTERVAL);
  tick();
  print([
    `A simulated swarm of ${nodeCount} nodes, with the real daemon. Nothing touches Docker, and nothing is kept.`,
    `Open ${dashboard.url} and stop with Ctrl-C.`,
    ...(tokens.length > 0 ? [`Sign in with any name. The password is in ${settings.secretsDir}/dashboard.token.`] : []),
  ]);
  settings.daemon.schedule = scheduleFromNow();
  await Promise.all([
    runDaemon(controller, log, health),
    watchActivity(controller, readActivity, log),
    watchContention(controller, log),
    limits.run(signal, () => {}),
  ]);
  clearInterval(ticker);
  await Promise.all([dashboard.close(), ingest.close()]);
}

function temporaryFolder(): string {
  try {
    return mkdtempSync(join(tmpdir(), "swarmopt-demo-"));
  } catch (error) {
    throw new UserError(
      `The demo needs a temporary folder (${messageOf(error)}). Set TMPDIR to one that you may write to.`,
    );
  }
}

export const run: Run = async ({ settings: given, text }) => {
  const nodeCount = countFlag("nodes", text("nodes")) ?? 6;
  if (nodeCount > MOST_NODES)
    throw new UserError(`--nodes cannot be ${nodeCount}: the demo has ${MOST_NODES} at most.`);
  // The dashboard's slow answers come from a second process, which needs the database in a file.
  const folder = temporaryFolder();
  process.once("exit", () => rmSync(folder, { recursive: true, force: true }));
  const settings = demoSettings(given, folder, text("mode"));
  await Store.using(folder, "write", (store) => serve(nodeCount, settings, store, createLog(given.logLevel)));
};
