import { plural } from "../../base/text.js";
import type { Settings } from "../../config/settings.js";
import type { Contention } from "../../contention/slowdown.js";
import type { Controller } from "../../control/controller.js";
import { readInventory } from "../../control/data/moving.js";
import { checkData } from "../../control/doctor/data-checks.js";
import { type Finding, ok } from "../../control/doctor/finding.js";
import { checkNeighbours } from "../../control/doctor/neighbour-check.js";
import { checkSwarm } from "../../control/doctor/swarm-checks.js";
import { maintenanceFindings } from "../../control/maintenance/status.js";
import { connectDocker, type DockerClient } from "../../docker/client.js";
import { NOT_A_MANAGER } from "../../docker/failures.js";
import { attempt, checkDaemon, checkDisk, checkEngine, checkWayToManagers, checkWrites } from "../checkups.js";
import type { Run } from "../command.js";
import { withContention } from "../neighbours.js";
import { wrap } from "../render/table.js";
import { withController } from "../session.js";
import { printResult, terminalWidth } from "../terminal.js";

const LEAD = 19;

type Examination = { findings: Finding[]; contention?: Contention };

async function examineSwarm(
  client: DockerClient,
  { swarm, observer, store, settings }: Controller,
): Promise<Examination> {
  const writes = await checkWrites(client);
  const { observation, contention, onlyHere } = await withContention(store, settings, observer.observe(settings));
  const findings = [
    ...writes,
    ...checkSwarm({ observation, facts: store.nodeFacts(), settings }),
    ...(await maintenanceFindings(swarm, await swarm.read())),
    ...checkData(await readInventory({ swarm, settings })),
    ...checkNeighbours(contention, onlyHere),
  ];
  return { findings, contention };
}

async function examine(settings: Settings, onContention: (found?: Contention) => void): Promise<Finding[]> {
  const client = await connectDocker();
  const swarm = await attempt("swarm", () =>
    withController(settings, { actor: "doctor", access: "read" }, async (controller) => {
      const { findings, contention } = await examineSwarm(client, controller);
      onContention(contention);
      return findings;
    }),
  );
  const isWorker = NOT_A_MANAGER.startsWith(swarm[0]!.message);
  return [
    checkEngine(client),
    ...(await attempt("managers", () => checkWayToManagers(client, settings))),
    ...(isWorker ? [ok("swarm", "This is a worker. Run doctor on a manager for the other checks.")] : swarm),
  ];
}

function render({ check, status, message, fix, otherFixes = [] }: Finding): string[] {
  const width = Math.max(30, terminalWidth() - LEAD);
  const fixes = fix === undefined ? [] : [`Fix: ${fix}`, ...otherFixes.map((other) => `Or: ${other}`)];
  const lines = [message, ...fixes].flatMap((text) => wrap(text, width));
  const lead = `${(status === "ok" ? status : status.toUpperCase()).padEnd(6)}${check}`;
  return lines.map((line, index) => (index === 0 ? lead : "").padEnd(LEAD) + line);
}

export const run: Run = async ({ settings, format }) => {
  let contention: Contention | undefined;
  const findings = [
    ...(await attempt("engine", () => examine(settings, (found) => (contention = found)))),
    ...(await attempt("daemon", () => checkDaemon(settings))),
    ...checkDisk(settings),
  ];
  const count = (wanted: Finding["status"]): number => findings.filter(({ status }) => status === wanted).length;
  const summary = `${plural(count("fail"), "failure")}, ${plural(count("warn"), "warning")}.`;
  printResult(format, { findings, contention }, [...findings.flatMap(render), "", summary]);
  return count("fail") > 0 ? 1 : 0;
};
