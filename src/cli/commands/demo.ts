import { UserError } from "../../base/errors.js";
import { silentLog } from "../../base/log.js";
import { HOUR, MINUTE, SECOND } from "../../base/units.js";
import { loadDashboardTokens } from "../../config/secrets.js";
import { type Settings, settingsSchema } from "../../config/settings.js";
import { runDaemon } from "../../control/daemon.js";
import { Health } from "../../control/health.js";
import { Intake } from "../../control/intake.js";
import { LimitsController } from "../../control/limits/controller.js";
import { Observer } from "../../control/observing/observer.js";
import { startIngest } from "../../control/traces/ingest.js";
import { readRoster } from "../../docker/roster.js";
import { DockerSwarm } from "../../docker/swarm.js";
import { startDashboard } from "../../server/dashboard/server.js";
import { DemoAgents } from "../../simulation/demo/agents.js";
import { DemoEngine } from "../../simulation/demo/engine.js";
import { inventWorld } from "../../simulation/demo/world.js";
import { Store } from "../../store/store.js";
import type { Run } from "../command.js";
import { countFlag } from "../flag-values.js";
import { createLog } from "../logger.js";
import { stopSignal } from "../signals.js";
import { print } from "../terminal.js";

const MOST_NODES = 200;
const INTERVAL = 5 * SECOND;
const PAST = { length: HOUR, step: 30 * SECOND };

/** The defaults, sped up so that something happens while one looks. Of the user's config only the address counts. */
function demoSettings({ dashboard, dataDir, secretsDir }: Settings, mode = "apply"): Settings {
  const settings = settingsSchema.parse({
    daemon: { mode, schedule: "*/10 * * * * *" },
    plan: { timeLimit: 1, maxMoves: 4 },
    load: { window: "2m", minHistory: "30s" },
    policy: { cooldown: "45s", serviceCooldown: "2m", maxMovesPerHour: 300 },
    agent: { interval: "5s" },
    limits: { interval: "10s" },
  });
  return { ...settings, dashboard, dataDir, secretsDir };
}

export const run: Run = async ({ settings: given, text }) => {
  const nodeCount = countFlag("nodes", text("nodes")) ?? 6;
  if (nodeCount > MOST_NODES)
    throw new UserError(`--nodes cannot be ${nodeCount}: the demo has ${MOST_NODES} at most.`);
  const [settings, log, store] = [demoSettings(given, text("mode")), createLog(given.logLevel), Store.inMemory()];
  const world = inventWorld(nodeCount, 1);
  const engine = new DemoEngine(world);
  const [swarm, agents] = [new DockerSwarm(engine), new DemoAgents(world, engine)];
  for (let at = Date.now() - PAST.length; at < Date.now() - INTERVAL; at += PAST.step)
    for (const report of agents.reports(at, PAST.step / SECOND)) store.addReport(report, at);
  store.tidy({ ...settings.retention, samples: PAST.length + MINUTE }, Date.now());

  const controller = {
    swarm,
    store,
    observer: new Observer(swarm, store),
    settings,
    actor: "daemon",
    signal: stopSignal(),
  };
  const [health, tokens] = [new Health(), loadDashboardTokens(settings.secretsDir)];
  const dashboard = await startDashboard({ ...controller, health, simulated: true }, tokens, log);
  const intake = new Intake(store, () => []);
  const limits = new LimitsController({
    swarm,
    store,
    readRoster: () => readRoster(engine),
    manager: "demo",
    settings,
    log: silentLog,
  });
  const ingest = await startIngest({ settings, store, log, services: async () => (await readRoster(engine)).services });
  const tick = (): void => {
    for (const report of agents.reports(Date.now(), INTERVAL / SECOND)) {
      intake.take(report);
      agents.orders.set(report.nodeId, limits.replyTo(report));
    }
    ingest.take(agents.spans(Date.now()));
  };
  const ticker = setInterval(tick, INTERVAL);
  tick();
  print([
    `A simulated swarm of ${nodeCount} nodes, with the real daemon. Nothing touches Docker or the disk.`,
    `Open ${dashboard.url} and stop with Ctrl-C.`,
    ...(tokens.length > 0 ? [`Sign in with any name. The password is in ${settings.secretsDir}/dashboard.token.`] : []),
  ]);

  await Promise.all([runDaemon(controller, log, health), limits.run(controller.signal, () => {})]);
  clearInterval(ticker);
  await Promise.all([dashboard.close(), ingest.close()]);
};
