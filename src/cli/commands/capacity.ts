import { groupBy } from "../../base/collections.js";
import { UserError } from "../../base/errors.js";
import { nameList } from "../../base/text.js";
import { capacityOf, type Evidence, growthRange, refuseIfTooLarge } from "../../capacity/report.js";
import { labelValue } from "../../cluster/constraints.js";
import type { Node } from "../../cluster/snapshot.js";
import { readSnapshot } from "../../cluster/snapshot-file.js";
import { withSettings } from "../../config/overlay.js";
import type { Settings } from "../../config/settings.js";
import type { Domain } from "../../planners/explain/survival.js";
import type { Run } from "../command.js";
import { findNode, findService } from "../lookup.js";
import { renderCapacity } from "../render/capacity.js";
import { paragraphs, wrap } from "../render/table.js";
import { printResult, progress } from "../terminal.js";

/** `short` names the services that lack replicas now. A snapshot file does not show that. */
async function observe(settings: Settings): Promise<Evidence & { short?: string[] }> {
  const { withController } = await import("../session.js");
  const { schedulerFacts } = await import("../../control/scheduler-facts.js");
  return withController(settings, { actor: "capacity", access: "read" }, async ({ observer, store }) => {
    const observation = await observer.observe(settings);
    const { snapshot, state, now } = observation;
    const tasksOf = groupBy(snapshot.tasks, ({ service }) => service);
    const short = state.services.flatMap(({ name, replicas = 0, restartCondition }) =>
      restartCondition === undefined && (tasksOf.get(name)?.length ?? 0) < replicas ? name : [],
    );
    return { snapshot, facts: schedulerFacts(observation), history: store.nodeUse(growthRange(now)), now, short };
  });
}

function nodesNamed(nodes: readonly Node[], name: string): Node[] {
  const [, key, value] = /^(.+?)\s*==?\s*(.+)$/.exec(name) ?? [];
  if (key === undefined) return [findNode(nodes, name)];
  const keys = [key, `node.labels.${key}`, `engine.labels.${key}`];
  const found = nodes.filter((node) =>
    keys.some((each) => labelValue(node, each)?.toLowerCase() === value!.toLowerCase()),
  );
  if (found.length === 0) throw new UserError(`No node has the label ${name}. See \`docker node inspect NODE\`.`);
  return found;
}

function domainOf(nodes: readonly Node[], given: readonly string[]): Domain | undefined {
  const names = [...new Set(given.flatMap((text) => text.split(",")).map((name) => name.trim()))];
  if (names.length === 0) return undefined;
  const members = [...new Set(names.flatMap((name) => nodesNamed(nodes, name)))];
  if (members.length === 1) return { place: members[0]!.hostname, kind: "node", members };
  return { place: names.join(" and "), kind: names.length === 1 ? "zone" : "nodes", members };
}

export const run: Run = async ({ settings, format, text, texts, has }) => {
  const [file, name] = [text("snapshot"), text("service")];
  const { short, ...evidence }: Awaited<ReturnType<typeof observe>> =
    file === undefined
      ? await observe(settings)
      : { snapshot: withSettings(readSnapshot(file), settings), now: Date.now() };
  const { nodes, services } = evidence.snapshot;
  const question = {
    service: name === undefined ? undefined : findService(services, name),
    without: domainOf(nodes, texts("without")),
  };
  if (!question.without) refuseIfTooLarge(evidence.snapshot);
  if (nodes.length > 10) progress("Trying the loss of each node...");
  const report = await capacityOf(evidence, question, settings.plan);
  const warning = short?.length
    ? wrap(`Short of replicas already: ${nameList(short)}. What follows counts only the tasks that are on a node.`)
    : [];
  const lines = paragraphs(warning, renderCapacity(report, question, evidence.snapshot, file));
  printResult(format, { ...report, short }, lines);
  return has("detailed-exitcode") && report.losses.some(({ survives }) => survives !== "yes") ? 2 : 0;
};
