import { plural } from "../../base/text.js";
import type { Settings } from "../../config/settings.js";
import { readInventory } from "../../control/data/moving.js";
import { checkData } from "../../control/doctor/data-checks.js";
import { type Finding, ok } from "../../control/doctor/finding.js";
import { checkSwarm } from "../../control/doctor/swarm-checks.js";
import { maintenanceFindings } from "../../control/maintenance/status.js";
import { connectDocker } from "../../docker/client.js";
import { NOT_A_MANAGER } from "../../docker/failures.js";
import { attempt, checkDaemon, checkDisk, checkEngine, checkWayToManagers, checkWrites } from "../checkups.js";
import type { Run } from "../command.js";
import { wrap } from "../render/table.js";
import { withController } from "../session.js";
import { printResult, terminalWidth } from "../terminal.js";

const LEAD = 19;

async function examine(settings: Settings): Promise<Finding[]> {
  const client = await connectDocker();
  const swarm = await attempt("swarm", () =>
    withController(settings, { actor: "doctor", access: "read" }, async ({ swarm, observer, store }) => [
      ...(await checkWrites(client)),
      ...checkSwarm({ observation: await observer.observe(settings), facts: store.nodeFacts(), settings }),
      ...(await maintenanceFindings(swarm, await swarm.read())),
      ...checkData(await readInventory({ swarm, settings })),
    ]),
  );
  const isWorker = NOT_A_MANAGER.startsWith(swarm[0]!.message);
  return [
    checkEngine(client),
    ...(await attempt("managers", () => checkWayToManagers(client, settings))),
    ...(isWorker ? [ok("swarm", "This is a worker. Run doctor on a manager for the other checks.")] : swarm),
  ];
}

function render({ check, status, message, fix }: Finding): string[] {
  const width = Math.max(30, terminalWidth() - LEAD);
  const lines = [...wrap(message, width), ...(fix === undefined ? [] : wrap(`Fix: ${fix}`, width))];
  const lead = `${(status === "ok" ? status : status.toUpperCase()).padEnd(6)}${check}`;
  return lines.map((line, index) => (index === 0 ? lead : "").padEnd(LEAD) + line);
}

export const run: Run = async ({ settings, format }) => {
  const findings = [
    ...(await attempt("engine", () => examine(settings))),
    ...(await attempt("daemon", () => checkDaemon(settings))),
    ...checkDisk(settings),
  ];
  const count = (wanted: Finding["status"]): number => findings.filter(({ status }) => status === wanted).length;
  const summary = `${plural(count("fail"), "failure")}, ${plural(count("warn"), "warning")}.`;
  printResult(format, { findings }, [...findings.flatMap(render), "", summary]);
  return count("fail") > 0 ? 1 : 0;
};
