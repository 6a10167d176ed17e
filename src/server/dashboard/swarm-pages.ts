import { prose, tableOf } from "../../base/blocks.js";
import { sum } from "../../base/collections.js";
import { percent, plural } from "../../base/text.js";
import { formatBytes } from "../../base/units.js";
import * as words from "../../capacity/words.js";
import { planningLoad } from "../../cluster/load-words.js";
import { isOpen } from "../../cluster/placement.js";
import { RESOURCES } from "../../cluster/snapshot.js";
import type { Section, SectionsView } from "../../dashboard/api.js";
import { changesAnything } from "../../sizing/advice.js";
import { ADVICE_COLUMNS, adviceRow, verdict } from "../../sizing/words.js";
import type { Answers } from "./answers.js";
import { isPending } from "./cache.js";
import type { Look } from "./look.js";
import { commandBlock, dataSection, slowSection } from "./sections.js";

function totalsSection({ snapshot, placement, tasksOn }: Look): Section {
  const open = snapshot.nodes.filter(isOpen);
  const tasks = open.flatMap(({ id }) => tasksOn.get(id) ?? []);
  const estimated = open.filter(({ data }) => data === "estimated").length;
  const rows = RESOURCES.map((resource) => {
    const spell = resource === "cpu" ? (cores: number): string => `${Number(cores.toFixed(1))} cores` : formatBytes;
    const total = sum(open.map((node) => node[resource]));
    const part = (amount: number): string => `${spell(amount)} (${percent(amount / (total || 1))})`;
    const used = sum(open.map((node) => node[resource] * placement.utilisation(node, resource)));
    const reserved = sum(tasks.map(({ service }) => placement.services.get(service)!.reservations[resource]));
    return [resource === "cpu" ? "CPU" : "Memory", spell(total), part(used), part(reserved)];
  });
  const blocks = [
    ...tableOf(["RESOURCE", "IN ALL", "USED", "RESERVED"], rows),
    ...prose(
      `That counts the nodes that take tasks: ${open.length} of ${snapshot.nodes.length}. Use is ${planningLoad(snapshot.window!)}.` +
        (estimated > 0 ? ` It is estimated for ${plural(estimated, "node")}, where no agent reports.` : ""),
    ),
  ];
  return { title: "In all", blocks };
}

export function capacityPage(answers: Answers, look: Look): SectionsView {
  const [outlook, spare] = [answers.outlook(look), answers.spare(look)];
  return {
    sections: [
      totalsSection(look),
      slowSection("If a node is lost", outlook, (report) => [
        ...words.lossVerdict(report.losses),
        ...words.lossTable(words.worstLossesFirst(report.losses), Infinity),
        ...words.capacityNotes(report),
        ...words.nextStep(report, undefined),
      ]),
      slowSection("Growth", outlook, ({ growth = [] }) => words.growthLines(growth, Infinity).flat()),
      slowSection("Room for more replicas", outlook, ({ replicas = [], window }) =>
        replicas.length === 0
          ? prose("There is no replicated service.")
          : [...words.replicaTable(replicas, Infinity), ...prose(window && `Load is ${planningLoad(window)}.`)],
      ),
      slowSection("Nodes that could be given up", spare, (nodes) =>
        words.spareLines(nodes, look.snapshot, Infinity).flat(),
      ),
    ],
    isPartial: [outlook, spare].some(isPending),
  };
}

/** What the list of services shows below it. */
export function advicePage(answers: Answers, look: Look): SectionsView {
  const sizes = answers.sizes(look);
  return {
    sections: [
      slowSection("Size", sizes, ({ together: advices }) => [
        ...prose(verdict(advices)),
        ...tableOf(
          ADVICE_COLUMNS,
          advices.toSorted((a, b) => Number(changesAnything(b)) - Number(changesAnything(a))).map(adviceRow),
        ),
        ...(advices.length > 0 ? [commandBlock("For the reasons, and how to apply it", "swarmopt size")] : []),
      ]),
      dataSection(
        look,
        look.inventory.holdings,
        "swarmopt data",
        "No service has a named volume or a writable bind mount.",
      ),
    ],
    isPartial: isPending(sizes),
  };
}
