import { messageOf } from "../../base/errors.js";

import type { Timeline } from "../../control/timeline.js";
import { type AttentionView, type Concern, SEVERITIES } from "../../dashboard/api.js";
import type { Answers } from "./answers.js";
import { isPending, type Later, onceFor } from "./cache.js";
import type { Finder } from "./concerns/concern.js";
import { slowdowns } from "./concerns/neighbours.js";
import { hotNodes, nodesDown } from "./concerns/nodes.js";
import { outlookConcerns, sizeConcerns } from "./concerns/outlook.js";
import * as services from "./concerns/services.js";
import { daemonFaults, doctorFindings, failedActions, waitingPlan } from "./concerns/swarmopt.js";
import type { Look } from "./look.js";
import { unmeasuredLines } from "./sections.js";

/** Within one severity, concerns come in this order: what users feel now, then what is about to hurt. */
const FINDERS: Finder[] = [
  nodesDown,
  services.shortServices,
  services.crashLoops,
  services.missedGoals,
  slowdowns,
  services.oomKills,
  services.pausedDeploys,
  hotNodes,
  failedActions,
  services.dataRisks,
  services.failedLimits,
  services.failedProtections,
  doctorFindings,
  waitingPlan,
];

const found = onceFor((answers: Answers) =>
  onceFor(async (look: Look): Promise<Concern[]> => {
    const timeline: Timeline = (await answers.timeline()).timeline;
    return FINDERS.flatMap((find) => find({ source: answers.source, look, timeline }));
  }),
);

function whyMissing(what: string, answer: Later<unknown>): string[] {
  if (isPending(answer)) return [`Still working out ${what}.`];
  return answer.fault === undefined ? [] : [`Could not work out ${what}. ${answer.fault}`];
}

function worstFirst(concerns: readonly Concern[]): Concern[] {
  return concerns.toSorted((a, b) => SEVERITIES.indexOf(a.severity) - SEVERITIES.indexOf(b.severity));
}

export async function attentionAt(answers: Answers, look: Look): Promise<AttentionView> {
  const now = await found(answers)(look);
  const [outlook, sizes] = [answers.outlook(look), answers.sizes(look)];
  return {
    concerns: worstFirst([
      ...daemonFaults(answers.source.health),
      ...now,
      ...sizeConcerns(sizes.value?.together ?? [], look.contention),
      ...(outlook.value ? outlookConcerns(outlook.value) : []),
    ]),
    unchecked: [
      ...whyMissing("capacity and growth", outlook),
      ...whyMissing("leaks and sizes", sizes),
      ...unmeasuredLines(look.contention.unmeasured),
    ],
    isPartial: [outlook, sizes].some(isPending),
  };
}

/** It answers while Docker or the database is out of reach, which is when it is most wanted. */
export async function attentionOf(answers: Answers): Promise<AttentionView> {
  const { health } = answers.source;
  const without = (reason: string): AttentionView => ({
    concerns: worstFirst(daemonFaults(health)),
    unchecked: [`Nodes and services could not be checked. ${reason}`],
  });
  if (health.faultOf("swarm")) return without("The timeline shows what happened before.");
  try {
    return await attentionAt(answers, await answers.look());
  } catch (error) {
    return without(messageOf(error));
  }
}
