import { UserError } from "../../base/errors.js";
import { nameList, shellWord } from "../../base/text.js";
import { prune } from "../../control/actions/prune/action.js";
import type { Controller } from "../../control/controller.js";
import type { Inventory } from "../../control/data/holdings.js";
import { homesOfHolding, type ListedCopy, oldCopies } from "../../control/data/listing.js";
import { readInventory } from "../../control/data/moving.js";
import type { Surveys } from "../../control/data/survey.js";
import { copiesTable } from "../render/data.js";
import { paragraphs } from "../render/table.js";
import { printResult } from "../terminal.js";
import { proposeAndAct } from "./acting.js";
import { lookAtNodes, unknownNodes } from "./look.js";
import { type DataCall, selectHoldings } from "./select.js";

/** Why a copy may be the only good one. */
function doubtOf({ holdings }: Inventory, surveys: Surveys, copy: ListedCopy): string | undefined {
  const holding = holdings.find(({ source }) => source === copy.source);
  if (!holding) return "no service mounts it any more";
  const live = homesOfHolding(holding, surveys).flatMap((id) => surveys.sighting(id, copy.source) ?? []);
  if (!live.some(({ presence }) => presence === "data")) return "the copy in use could not be seen, or is empty";
  const bytes = Math.max(...live.map(({ size }) => size?.bytes ?? 0));
  return (copy.bytes ?? Infinity) > 2 * bytes + 1024 ** 2 ? "it may be much larger than the copy in use" : undefined;
}

export async function pruneData(controller: Controller, call: DataCall): Promise<void> {
  const inventory = await readInventory(controller);
  if (inventory.record.chores.length > 0 && !call.isDryRun)
    throw new UserError("A move has not been tidied up yet. Bring its nodes back, and run `swarmopt recover` first.");
  const { surveys, image } = await lookAtNodes(
    controller,
    inventory,
    inventory.holdings.filter(({ source }) => !source.includes("{{")),
  );
  const all = oldCopies(inventory, surveys);
  const chosen = selectHoldings(
    inventory,
    call.names,
    all.flatMap(({ source, id }) => [source, id!]),
  ).map(({ source }) => source);
  const isInsisted = ({ id }: ListedCopy): boolean => call.names.includes(id!);
  const wanted = all.filter(
    (copy) =>
      call.names.length === 0 || chosen.includes(copy.source) || call.names.includes(copy.source) || isInsisted(copy),
  );
  const doubts = new Map(
    wanted.map((copy) => [copy, isInsisted(copy) ? undefined : doubtOf(inventory, surveys, copy)]),
  );
  const copies = wanted.filter((copy) => doubts.get(copy) === undefined);
  const notes = [
    ...wanted.flatMap((copy) =>
      copies.includes(copy)
        ? []
        : `The copy of ${copy.source} on ${copy.node} stays, since ${doubts.get(copy)}. To delete it all the same: swarmopt data prune ${shellWord(copy.id!)}`,
    ),
    ...unknownNodes(surveys),
  ];
  const facts = { copies, warnings: notes };
  if (copies.length === 0) return printResult(call.format, facts, ["There is no old copy to delete.", ...notes]);
  const preview = paragraphs(
    ["This deletes these copies for good. The data in use is not touched."],
    copiesTable(copies),
  );
  const services = inventory.holdings
    .filter(({ source }) => copies.some((copy) => copy.source === source))
    .flatMap((each) => each.services);
  const request = {
    service: nameList([...new Set(services.map(({ name }) => name))]) || copies[0]!.source,
    image,
    copies: copies.map(({ id, nodeId, source }) => ({ id: id!, node: nodeId, source })),
  };
  await proposeAndAct(controller, call, { facts, preview, notes, question: "Delete them?" }, [prune, request]);
}
