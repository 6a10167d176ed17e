import { shellWord } from "../../../base/text.js";
import { dockerName } from "../../../cluster/node-names.js";
import type { SwarmState } from "../../../cluster/swarm.js";
import { type Finding, warn } from "../../doctor/finding.js";
import { hostnamesOf } from "./upkeep.js";

/** What `doctor` says of each service that a drain has tied to its data. */
export function tieFindings(state: SwarmState): Finding[] {
  return state.services.flatMap(({ name, tiedTo }) => {
    if (!tiedTo) return [];
    const removed = tiedTo.filter((id) => !state.nodes.some((node) => node.id === id));
    if (removed.length > 0)
      return warn(
        "drain",
        `${name} is tied to its data on ${hostnamesOf(state, removed)}.`,
        `Restore the data on another node, then run: swarmopt recover --release ${shellWord(name)}`,
      );
    const away = state.nodes.find(({ id, availability }) => tiedTo.includes(id) && availability !== "active");
    return away
      ? warn(
          "drain",
          `${name} waits for ${away.hostname}, where its data is. A deploy meanwhile would start it elsewhere.`,
          `docker node update --availability active ${shellWord(dockerName(away))}`,
        )
      : warn(
          "drain",
          `A drain left ${name} tied to ${hostnamesOf(state, tiedTo)}.`,
          "Once it runs there: swarmopt recover",
        );
  });
}
