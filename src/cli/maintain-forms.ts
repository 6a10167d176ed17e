import { UserError } from "../base/errors.js";
import { nameList, plural } from "../base/text.js";
import { observeForDrain } from "../control/actions/drain/forecast.js";
import type { Controller } from "../control/controller.js";
import type { MoveResult } from "../control/execute.js";
import { finishMaintenance } from "../control/maintenance/come-back.js";
import { leave, objectionsTo, planDeparture, refusalText } from "../control/maintenance/leave.js";
import { patchNode } from "../control/maintenance/patch.js";
import { entryOf, type Maintenance } from "../control/maintenance/record.js";
import { finishAll, patchAll, planRun } from "../control/maintenance/rolling.js";
import { doneCommand } from "../control/maintenance/status.js";
import type { Work } from "../control/maintenance/work.js";
import { findNode } from "./lookup.js";
import type { Request } from "./maintain-request.js";
import { endingLines } from "./render/drain.js";
import {
  departurePreview,
  resumePreview,
  returnPreview,
  returnReport,
  runPreview,
  runReport,
} from "./render/maintain.js";

/** Each form of `maintain`, as what to show first and what to do then. */

export type Proposal = {
  /** For `--format json`. `carryOut` may add to it. */
  json: object;
  preview: string[];
  /** Why it cannot go ahead, a cause and a cure each. */
  objections: string[];
  question: string;
  /** Gives the last lines to print. It is absent if there is nothing to do. */
  carryOut?: (work: Work) => Promise<string[]>;
};

async function oneOut(controller: Controller, request: Request, maintenance: Maintenance): Promise<Proposal> {
  const { observer, settings } = controller;
  const { consent, command, waits } = request;
  const node = findNode((await observer.observe(settings)).snapshot.nodes, request.node!);
  const observation = await observeForDrain(controller, node, "plan");
  const { snapshot, state } = observation;
  const departure = await planDeparture(controller, observation, node, { maintenance, consent, search: settings.plan });
  const isLocal = node.id === state.localNodeId;
  const live = state.nodes.find(({ id }) => id === node.id)!;
  const surroundings = { node, snapshot, isLocal, waits: command === undefined ? undefined : waits };
  const isResumed = command !== undefined && entryOf(maintenance, node.id)?.reboot !== undefined;
  return {
    json: departure,
    preview: isResumed ? resumePreview(node) : departurePreview(departure, surroundings),
    objections: isResumed ? [] : objectionsTo(departure),
    question: isResumed ? "Go on?" : `Drain ${node.hostname}${command === undefined ? "" : ", and run the command"}?`,
    async carryOut(usual) {
      const work = { ...usual, dataPlans: departure.data };
      if (command !== undefined) {
        await patchNode(work, node, command, "into-node");
        return returnReport(work.reports[0]!);
      }
      const ending = await leave(work, node);
      // Jobs have ended by now.
      const fates = new Map([...ending.fates].filter(([, { outcome }]) => outcome !== "runs-on"));
      return [
        ...endingLines({ ...ending, fates }, node),
        `${node.hostname} is drained, and safe to switch off. Afterwards: ${doneCommand(live)}`,
      ];
    },
  };
}

async function oneBack({ swarm }: Controller, request: Request, maintenance: Maintenance): Promise<Proposal> {
  const { nodes, services } = await swarm.read();
  const node = findNode(nodes, request.node!);
  const entry = entryOf(maintenance, node.id);
  const ran = services.flatMap(({ id, name }) => (entry && Object.hasOwn(entry.replicas, id) ? name : []));
  return {
    json: { node: node.id, hostname: node.hostname, ran, staysDrained: entry?.wasDrained ?? false },
    preview: returnPreview(node, entry, ran, request.waits),
    objections: [],
    question: `End the maintenance of ${node.hostname}?`,
    async carryOut(work) {
      await finishMaintenance(work, node);
      return returnReport(work.reports[0]!);
    },
  };
}

async function allOut(controller: Controller, request: Request, maintenance: Maintenance): Promise<Proposal> {
  const nodes = await controller.swarm.nodes();
  const skip = request.skip.map((name) => findNode(nodes, name).id);
  const plan = await planRun(controller, { maintenance, consent: request.consent, skip });
  if (plan.turns.length === 0 && !plan.resumed)
    throw new UserError("Every node is left out, so there is nothing to do.");
  const evened: MoveResult[] = [];
  // A node that is missing explains the rest, such as a quorum that would not hold.
  const objections = plan.blockers.length > 0 ? plan.blockers.map(refusalText) : plan.turns.flatMap(objectionsTo);
  return {
    json: { ...plan, evened },
    preview: runPreview(plan, request.waits),
    objections: [...new Set(objections)],
    question: `Go through ${plural(plan.turns.length, "node")}?`,
    async carryOut(work) {
      await patchAll(work, request.command!, skip, evened);
      return runReport(work.reports, plan);
    },
  };
}

function allBack({ run, nodes }: Maintenance): Proposal {
  const hostnames = nodes.map(({ hostname }) => hostname);
  const json = { hostnames, givesUpRun: run !== undefined };
  const preview = [
    ...(run ? [`The run that stopped after ${plural(run.done.length, "node")} will be given up.`] : []),
    ...(nodes.length > 0 ? [`To be brought back and refilled: ${nameList(hostnames, 20)}.`] : []),
  ];
  const proposal = { json, preview, objections: [], question: "End all maintenance?" };
  if (preview.length === 0) return { ...proposal, preview: ["No node is in maintenance."] };
  return {
    ...proposal,
    async carryOut(work) {
      await finishAll(work);
      return [...work.reports.flatMap((report) => returnReport(report)), "No node is in maintenance."];
    },
  };
}

export async function propose(controller: Controller, request: Request, maintenance: Maintenance): Promise<Proposal> {
  if (request.isAll) return request.isDone ? allBack(maintenance) : allOut(controller, request, maintenance);
  return (request.isDone ? oneBack : oneOut)(controller, request, maintenance);
}
