import { groupBy } from "../../base/collections.js";
import { nameList, shellWord } from "../../base/text.js";
import { dockerName } from "../../cluster/node-names.js";
import type { Inventory } from "../data/holdings.js";
import { hostnameOf } from "../data/holdings.js";
import { worstRisks } from "../data/risks.js";
import { type Finding, ok, orElse, warn } from "./finding.js";

/** A kept service cannot start anywhere else, so it is down for as long as its node is. */
function waitingForNodes({ state }: Inventory): Finding[] {
  return state.services.flatMap(({ name, keptOn, replicas }) => {
    const node = state.nodes.find(({ id }) => id === keptOn);
    if (!node || !replicas || (node.state === "ready" && node.availability !== "drain")) return [];
    const cure =
      node.state === "ready"
        ? `docker node update --availability active ${shellWord(dockerName(node))}`
        : "Start Docker there.";
    return warn("data", `${name} waits for ${node.hostname}, where its data is, and runs nowhere else.`, cure);
  });
}

export function checkData(inventory: Inventory): Finding[] {
  const { state, record } = inventory;
  const untidy = [...groupBy(record.chores, ({ node }) => node).keys()].map((id) => hostnameOf(state, id));
  const failing = record.nodes.flatMap(({ fault }) => (record.kept.length > 0 ? (fault ?? []) : []));
  return orElse(
    [
      ...waitingForNodes(inventory),
      ...worstRisks(inventory).map(({ service, reason, remedy }) => warn("data", `${service} ${reason}.`, remedy)),
      ...failing.map((fault) =>
        warn("data", `A node's guards are not up to date: ${fault}.`, "Cure that, then run swarmopt recover."),
      ),
      ...(untidy.length > 0
        ? [
            warn(
              "data",
              `A move has left files on ${nameList(untidy)}.`,
              "Once that is up and active, run swarmopt recover.",
            ),
          ]
        : []),
    ],
    ok("data", "No deploy could part a service from its data."),
  );
}
