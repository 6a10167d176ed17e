import { UserError } from "../../base/errors.js";
import type { Controller } from "../../control/controller.js";
import type { Holding, Inventory } from "../../control/data/holdings.js";
import { resolveImage, withJobs } from "../../control/data/jobs.js";
import { surveyNodes, type Surveys } from "../../control/data/survey.js";
import { isPath } from "../../protocol/job.js";
import { progress } from "../terminal.js";

/** Asks every node about some holdings. Volumes are measured first, since a bind mount may be a whole disk. */
export async function lookAtNodes(
  { swarm, settings, signal }: Controller,
  { state }: Inventory,
  holdings: readonly Holding[],
): Promise<{ surveys: Surveys; image: string }> {
  progress("Looking at each node, by a short job...");
  const sources = holdings
    .filter(({ leftAlone }) => !leftAlone || leftAlone.why === "undeclared")
    .map(({ source }) => source)
    .sort((a, b) => Number(isPath(a)) - Number(isPath(b)));
  const image = await resolveImage(swarm, settings.nodeImage);
  const surveys = await withJobs({ swarm }, image, (jobs) =>
    surveyNodes(jobs, state.nodes, { sources, measure: sources }, signal),
  );
  if (signal?.aborted) throw new UserError("Stopped on request. Nothing was changed.");
  return { surveys, image };
}

export function unknownNodes({ unknown }: Surveys): string[] {
  return unknown.map(({ node, reason }) => `What ${node.hostname} has is unknown: ${reason}.`);
}
