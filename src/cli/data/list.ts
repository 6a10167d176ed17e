import { plural } from "../../base/text.js";
import type { Controller } from "../../control/controller.js";
import { listingOf, oldCopies } from "../../control/data/listing.js";
import { readInventory } from "../../control/data/moving.js";
import { copiesTable, dataTable } from "../render/data.js";
import { paragraphs, table } from "../render/table.js";
import { printResult } from "../terminal.js";
import { lookAtNodes, unknownNodes } from "./look.js";
import { type DataCall, selectHoldings } from "./select.js";

export async function listData(controller: Controller, { names, format }: DataCall): Promise<void> {
  const inventory = await readInventory(controller);
  const holdings = selectHoldings(inventory, names);
  if (holdings.length === 0 && inventory.record.image === undefined)
    return printResult(format, { data: [], otherCopies: [], unknown: [] }, [
      "No service has a named volume or a writable bind mount.",
    ]);
  const { surveys } = await lookAtNodes(controller, inventory, holdings);
  const data = listingOf(inventory, holdings, surveys);
  const otherCopies =
    names.length > 0
      ? []
      : oldCopies(inventory, surveys).filter(({ source }) => !holdings.some((each) => each.source === source));
  const risks = [
    ...new Map(data.flatMap((each) => each.risks).map((risk) => [`${risk.service} ${risk.remedy}`, risk])).values(),
  ];
  const losing = new Set(risks.flatMap(({ service, losing }) => (losing ? service : []))).size;
  const copies = [...data.flatMap((each) => each.copies), ...otherCopies];
  const canKeep = data.some(({ atRisk, leftAlone }) => atRisk && leftAlone === undefined);
  const lines = paragraphs(
    [
      losing === 0
        ? "No deploy could part a service from its data."
        : `A deploy, a drain or a restart could part ${plural(losing, "service")} from ${losing === 1 ? "its" : "their"} data.`,
    ],
    data.length > 0 ? dataTable(data) : [],
    copiesTable(copies),
    risks.length > 0
      ? table(
          ["SERVICE", "WHAT COULD HAPPEN", "CURE"],
          risks.map(({ service, reason, remedy }) => [service, `It ${reason}.`, remedy]),
          ["WHAT COULD HAPPEN", "CURE"],
        )
      : [],
    unknownNodes(surveys),
    canKeep
      ? ["Next: swarmopt data keep"]
      : copies.some(({ id }) => id)
        ? ["Next, once you are content: swarmopt data prune"]
        : [],
  );
  const unknown = surveys.unknown.map(({ node, reason }) => ({ node: node.hostname, reason }));
  printResult(format, { data, otherCopies, unknown }, lines);
}
