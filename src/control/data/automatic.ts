import { nameList } from "../../base/text.js";
import { DAY } from "../../base/units.js";
import { label } from "../../cluster/labels.js";
import { isServing } from "../../cluster/swarm.js";
import type { Settings } from "../../config/settings.js";
import type { Context } from "../actions/action.js";
import { keep, type KeepRequest } from "../actions/keep/action.js";
import { runAction } from "../actions/runner.js";
import { syncGuards } from "./guards.js";
import { type Group, type Inventory, sourcesOf } from "./holdings.js";
import { resolveImage, runsJobs, withJobs } from "./jobs.js";
import { isSafeAsItIs, type Keeping, planKeeping, whyUnkeepable } from "./keeping.js";
import { changeDataRecord, withKept, withPassedOver } from "./record.js";
import { surveyNodes, type Surveys } from "./survey.js";

/** What a daemon does for data unasked. */

export const keepsNewServices = ({ data, daemon }: Settings): boolean =>
  data.keep === "always" || (data.keep === "auto" && daemon.mode === "apply");

export function keepRequestOf(keepings: readonly Keeping[], surveys: Surveys, image: string): KeepRequest {
  return {
    image,
    services: keepings.flatMap(({ group }) =>
      group.services.map(({ id, name, replicas = 0 }) => ({ id, service: name, replicas })),
    ),
    sources: keepings.flatMap(({ group, home }) =>
      sourcesOf(group).map((source) => ({ source, node: home!, bytes: surveys.sighting(home!, source)?.size?.bytes })),
    ),
    olderCopies: keepings.flatMap(({ olderCopies }) => olderCopies.map(({ node, source }) => ({ node, source }))),
  };
}

/** The groups of single replicas that run and are not yet kept. Several replicas may be meant to have a volume each. */
export function newGroups(inventory: Inventory): Group[] {
  const { state, record, groups } = inventory;
  const runs = (serviceId: string): boolean =>
    state.tasks.some((task) => task.serviceId === serviceId && isServing(task));
  return groups.filter(
    (group) =>
      !group.isKept &&
      state.nodes.some((node) => node.id === group.home && runsJobs(node)) &&
      group.services.some(({ id }) => runs(id)) &&
      group.services.every(
        ({ replicas = 0, tiedTo, updateState }) => replicas <= 1 && !tiedTo && updateState !== "updating",
      ) &&
      !record.passedOver.some(({ source }) => sourcesOf(group).includes(source)) &&
      !isSafeAsItIs(inventory, group) &&
      whyUnkeepable(inventory, group).length === 0,
  );
}

/** Where another node has a copy too, only the owner knows which is the real one. Gives why a node could not be asked. */
export async function keepNew(context: Context, inventory: Inventory, settings: Settings): Promise<string | undefined> {
  const [groups, image] = [newGroups(inventory), await resolveImage(context.swarm, settings.nodeImage)];
  const sources = groups.flatMap(sourcesOf);
  const surveys = await withJobs(context, image, (jobs) =>
    surveyNodes(jobs, inventory.state.nodes, { sources, measure: sources }, context.signal),
  );
  const keepings = groups
    .filter(({ home }) => surveys.of(home!))
    .map((group) => planKeeping(inventory, group, surveys));
  const doubts = keepings.flatMap(({ group, blockers, olderCopies }) => {
    const hosts = nameList(olderCopies.map(({ hostname }) => hostname));
    const reason =
      blockers[0]?.reason ?? (hosts ? `${hosts} has a copy too, so no daemon keeps it unasked` : undefined);
    return reason === undefined ? [] : sourcesOf(group).map((source) => ({ source, reason }));
  });
  if (doubts.length > 0) await changeDataRecord(context, (record) => withPassedOver(record, doubts));
  const clear = keepings.filter(({ blockers, olderCopies }) => blockers.length + olderCopies.length === 0);
  if (clear.length > 0) await runAction(context, keep, keepRequestOf(clear, surveys, image));
  return surveys.unknown.find(({ node }) => groups.some(({ home }) => home === node.id))?.reason;
}

/** Someone may have removed a guard, and planners price a move by its size, so both are looked at daily. */
export function isCheckDue({ record, state }: Inventory): boolean {
  const isOld = (id: string): boolean => record.nodes.some((node) => node.id === id && Date.now() - node.at > DAY);
  return record.kept.length > 0 && state.nodes.some((node) => runsJobs(node) && isOld(node.id));
}

export async function checkDaily(context: Context, { state, groups }: Inventory, settings: Settings): Promise<void> {
  const planned = groups.filter(
    ({ isKept, services }) => isKept && services.some((each) => label(each, "move") === "with-data"),
  );
  const sources = planned.flatMap(sourcesOf);
  const image = await resolveImage(context.swarm, settings.nodeImage);
  await withJobs(context, image, async (jobs) => {
    const homes = state.nodes.filter(({ id }) => planned.some(({ home }) => home === id));
    const surveys = await surveyNodes(jobs, homes, { sources, measure: sources }, context.signal);
    const sizes = planned.flatMap(({ holdings, home }) =>
      holdings.flatMap(({ source }) => {
        const bytes = surveys.sighting(home!, source)?.size?.bytes;
        return bytes === undefined ? [] : { source, node: home!, bytes };
      }),
    );
    await changeDataRecord(context, (record) => withKept({ ...record, image }, sizes));
    await syncGuards(context, jobs, { everywhere: true });
  });
}
