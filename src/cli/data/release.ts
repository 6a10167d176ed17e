import { nameList } from "../../base/text.js";
import { dataRelease } from "../../control/actions/data-release/action.js";
import type { Controller } from "../../control/controller.js";
import { hostnameOf, namesOf } from "../../control/data/holdings.js";
import { readInventory } from "../../control/data/moving.js";
import { paragraphs, table } from "../render/table.js";
import { printResult } from "../terminal.js";
import { proposeAndAct } from "./acting.js";
import { type DataCall, selectHoldings } from "./select.js";

export async function releaseData(controller: Controller, call: DataCall): Promise<void> {
  const inventory = await readInventory(controller);
  const named = selectHoldings(inventory, call.names);
  // A service is free only once all that it shares is.
  const holdings = inventory.groups
    .filter((group) => group.holdings.some((each) => named.includes(each)))
    .flatMap((group) => group.holdings)
    .filter(({ kept }) => kept);
  if (holdings.length === 0)
    return printResult(call.format, { released: [] }, ["Nothing of that is kept, so there is nothing to release."]);
  const released = holdings.map(({ source, services, kept }) => ({
    source,
    services: services.map(({ name }) => name),
    node: hostnameOf(inventory.state, kept!.node),
  }));
  const sources = released.map(({ source }) => source);
  const service =
    namesOf({ services: [...new Set(holdings.flatMap(({ services }) => services))] }) || nameList(sources);
  const preview = paragraphs(
    ["This takes out the ties and guards below. The data stays where it is, and a running task goes on."],
    table(
      ["SERVICE", "DATA", "NODE"],
      released.map(({ services, source, node }) => [nameList(services) || "none", source, node]),
    ),
  );
  const notes = [
    "From its next task on, Swarm may start a released service on another node, on an empty volume. No daemon keeps it again unasked.",
  ];
  await proposeAndAct(controller, call, { facts: { released }, preview, notes, question: "Go ahead?" }, [
    dataRelease,
    { service, sources },
  ]);
}
