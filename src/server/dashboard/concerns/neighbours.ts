import { groupBy } from "../../../base/collections.js";
import { nameList } from "../../../base/text.js";
import { formatDuration, SECOND } from "../../../base/units.js";
import type { Slowdown } from "../../../contention/slowdown.js";
import { RESOURCE_WORDS } from "../../../contention/words.js";
import type { Concern } from "../../../dashboard/api.js";
import type { Finder } from "./concern.js";

function titleOf({ service, cause, resource, by }: Slowdown): string {
  const predicate = {
    neighbour: `is slowed by ${nameList(by.map((user) => user.service))}`,
    outside: "is slowed by load outside Swarm",
    crowd: `waits for ${RESOURCE_WORDS[resource]} on a crowded node`,
    "own-load": "waits behind its own load",
    "own-limit": "is held back by its own limit",
    "held-back": "is held back by swarmopt",
  }[cause];
  return `${service} ${predicate}.`;
}

/** Those that `doctor` warns of. The nodes on which one service has the same trouble make one concern. */
export const slowdowns: Finder = ({ look: { contention } }) => {
  const serious = contention.slowdowns.filter(({ minor }) => !minor);
  return [...groupBy(serious, titleOf)].map(([title, group]): Concern => {
    const { service, node, cause, by, message, seconds, cures } = group[0]!;
    const elsewhere = [...new Set(group.map((each) => each.node))].slice(1);
    const [lasted, window] = [Math.min(seconds, contention.window), contention.window].map((time) =>
      formatDuration(time * SECOND),
    );
    return {
      kind: cause.startsWith("own-") ? "services that hold themselves back" : "services that others slow",
      severity: "warning",
      title,
      evidence: [
        `${message} That was so for ${lasted} of the last ${window}.`,
        ...(elsewhere.length > 0 ? [`It also waits on ${nameList(elsewhere)}.`] : []),
      ],
      advice: `The command ${cures[0]!.effect}.`,
      command: cures[0]!.command,
      names: [service, node, ...elsewhere, ...by.map((user) => user.service)],
    };
  });
};
