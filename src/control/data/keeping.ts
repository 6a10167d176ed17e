import { nameList, shellWord } from "../../base/text.js";
import { formatBytes } from "../../base/units.js";
import { type Blocker, blockerText } from "../../cluster/blocker.js";
import { isOptedOut } from "../../cluster/labels.js";
import { ownConstraints, START_FIRST, wouldWriteTwice } from "../../cluster/pins.js";
import { isPath, type Size } from "../../protocol/job.js";
import { olderManager } from "../actions/move/engine-blockers.js";
import { type Group, hostnameOf, type Inventory, namesOf, sourcesOf } from "./holdings.js";
import type { Surveys } from "./survey.js";
import { admits, confines } from "./ties.js";
import { refusal } from "./refusal.js";

/** What keeping a group would take, or why it cannot be kept. A move with data asks the same of its source. */

export type FoundCopy = { node: string; hostname: string; source: string; size?: Size };
export type Keeping = {
  group: Group;
  home?: string;
  olderCopies: FoundCopy[];
  blockers: Blocker[];
  warnings: string[];
};

/** What no look at the nodes could change. */
export function whyUnkeepable({ state }: Inventory, group: Group): Blocker[] {
  const homes = new Set(group.holdings.flatMap(({ kept, nodes }) => kept?.node ?? nodes));
  return [
    ...group.services.flatMap((service): Blocker | [] => {
      const { name, inexact } = service;
      if (isOptedOut(service)) return { code: "opted-out", reason: `${name} is opted out by swarmopt.enable` };
      if (inexact) return { code: "inexact-spec", reason: `the spec of ${name} holds a number above 2^53` };
      const remedy = `${START_FIRST.remedy}, or if two tasks may share the data: swarmopt set ${shellWord(name)} move=overlap`;
      return wouldWriteTwice(service) ? refusal(START_FIRST.reason.replace(/^it/, name), remedy) : [];
    }),
    ...(homes.size > 1 && !group.home ? [refusal("its data is on several nodes")] : []),
    ...[olderManager(state) ?? []].flat(),
  ];
}

/** Whether the owner's own constraints keep every service of the group on its node. */
export function isSafeAsItIs({ state }: Inventory, { services, home }: Group): boolean {
  return home !== undefined && services.every((service) => confines(ownConstraints(service), home, state.nodes));
}

/** A service that runs nowhere has its home where alone its data is. */
function findHome(group: Group, surveys: Surveys): string | Blocker {
  if (group.home !== undefined) return group.home;
  const holders = sourcesOf(group).flatMap((source) => surveys.holders(source));
  const filled = holders.filter(({ sighting }) => sighting.presence === "data");
  const nodes = [...new Set((filled.length > 0 ? filled : holders).map(({ node }) => node))];
  const remedy = "start it on the node with its data first";
  if (nodes.length === 1 && surveys.unknown.length === 0) return nodes[0]!.id;
  if (nodes.length > 1)
    return refusal(
      `it is not running, and ${nameList(nodes.map(({ hostname }) => hostname))} each have a copy`,
      remedy,
    );
  return refusal(
    `it is not running, and ${nodes.length === 0 ? "no node" : "not every node"} that could be asked has its data`,
    remedy,
  );
}

function homeBlockers({ state }: Inventory, group: Group, home: string, surveys: Surveys): Blocker[] {
  const node = state.nodes.find(({ id }) => id === home);
  if (!node)
    return [
      refusal(`its data was on ${hostnameOf(state, home)}`, `swarmopt data release ${shellWord(sourcesOf(group)[0]!)}`),
    ];
  const unknown = surveys.whyUnknown(node);
  if (unknown !== undefined) return group.isKept ? [] : [{ code: "closed", reason: unknown }];
  return sourcesOf(group).flatMap((source) => {
    const { presence } = surveys.sighting(home, source)!;
    if (presence === "data" || presence === "empty") return [];
    if (presence === "options")
      return refusal(`${source} is made with driver options, so its data is not in the volume`);
    return refusal(
      presence === "file"
        ? `${source} is a file, and only folders can be kept`
        : `${node.hostname} does not have ${source}`,
    );
  });
}

function describeDoubt({ hostname, source, size }: FoundCopy, current: Size | undefined): string[] {
  if (!size || !current || (size.bytes <= 2 * current.bytes && size.modifiedAt <= current.modifiedAt)) return [];
  return [
    `The copy of ${source} on ${hostname} is ${size.modifiedAt > current.modifiedAt ? "newer" : "much larger"} than the one in use (${formatBytes(size.bytes)} against ${formatBytes(current.bytes)}). If Swarm has already parted the service from its data, first bring it back with a constraint to ${hostname}.`,
  ];
}

export function planKeeping(inventory: Inventory, group: Group, surveys: Surveys): Keeping {
  const home = findHome(group, surveys);
  if (typeof home !== "string") return { group, olderCopies: [], blockers: [home], warnings: [] };
  const keeping: Keeping = {
    group,
    home,
    olderCopies: [],
    blockers: homeBlockers(inventory, group, home, surveys),
    warnings: [],
  };
  for (const source of sourcesOf(group))
    for (const { node, sighting } of surveys.holders(source).filter(({ node }) => node.id !== home)) {
      const { hostname } = node;
      const [user] = sighting.users;
      const copy = { node: node.id, hostname, source, size: sighting.size };
      if (isPath(source)) {
        if (group.services.some((service) => admits(ownConstraints(service), node)))
          keeping.blockers.push(
            refusal(`${hostname} has a folder ${source} too, on which it could start`, "rename or remove that folder"),
          );
      } else if (user && !group.services.some(({ id }) => id === user.serviceId))
        keeping.blockers.push(
          refusal(`${source} is in use on ${hostname} too, by ${user.container}`, "stop that container"),
        );
      else if (sighting.presence === "data") {
        keeping.olderCopies.push(copy);
        keeping.warnings.push(...describeDoubt(copy, surveys.sighting(home, source)?.size));
      }
    }
  return keeping;
}

export const describeRefusal = ({ group, blockers }: Pick<Keeping, "group" | "blockers">): string =>
  `${namesOf(group) || sourcesOf(group)[0]} cannot be kept: ${blockers.map(blockerText).join("; ")}.`;
