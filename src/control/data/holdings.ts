import { isUnder } from "../../base/paths.js";
import { groupBy } from "../../base/collections.js";
import { nameList } from "../../base/text.js";
import { bindingMounts, carriedSource, dataPin } from "../../cluster/pins.js";
import type { Mount, Service } from "../../cluster/snapshot.js";
import type { LiveService, SwarmState } from "../../cluster/swarm.js";
import { withSettings } from "../../config/overlay.js";
import type { Settings } from "../../config/settings.js";
import { isPath } from "../../protocol/job.js";
import { hasEnded, isWanted } from "../actions/slots.js";
import { type DataRecord, type Kept, keptOf } from "./record.js";

/** Which services keep what on their nodes' disks, as far as Swarm's own store shows. */

/** With the config's rules written in. */
export type DataService = LiveService & Service;

/** One volume or bind mount. `nodes` are those on which its services have tasks. */
export type Holding = {
  source: string;
  services: DataService[];
  nodes: string[];
  kept?: Kept;
  leftAlone?: { why: "shared" | "plugin" | "per-node" | "undeclared"; reason: string };
};

/** Services that share data, and so stay or move together. `home` is unknown for one that has no task on a node. */
export type Group = { services: DataService[]; holdings: Holding[]; home?: string; isKept: boolean };

export const namesOf = ({ services }: Pick<Group, "services">): string => nameList(services.map(({ name }) => name));
export const sourcesOf = ({ holdings }: Pick<Group, "holdings">): string[] => holdings.map(({ source }) => source);

export function dataServices(state: SwarmState, settings: Settings): DataService[] {
  const services = state.services.map((live) => ({ ...live, inspected: true, holds: [] }));
  const snapshot = withSettings({ version: 1, nodes: [], services, tasks: [], traffic: [] }, settings);
  return services.map((live, index) => ({ ...live, ...snapshot.services[index]!, id: live.id }));
}

export function reaches({ type, source }: Pick<Mount, "type" | "source">, wanted: string): boolean {
  if (source === undefined) return false;
  return isPath(wanted) ? type === "bind" && isUnder(source, wanted) : type === "volume" && source === wanted;
}

function whyLeftAlone(holding: Holding, mounts: readonly Mount[], isCarried: boolean): Holding["leftAlone"] {
  const { source, services, nodes, kept } = holding;
  const perNode = (reason: string): Holding["leftAlone"] => ({ why: "per-node", reason });
  if (kept) return undefined;
  if (mounts.some(({ shared }) => shared)) return { why: "shared", reason: "it is on shared storage" };
  const plugin = mounts.find(({ type, driver = "local" }) => type === "cluster" || driver !== "local");
  if (plugin)
    return { why: "plugin", reason: `its plugin${plugin.driver ? ` ${plugin.driver}` : ""} decides where it is` };
  if (source.includes("{{")) return perNode("its name is a template");
  const global = services.find(({ mode }) => mode.startsWith("global"));
  if (global) return perNode(`${global.name} has one on every node`);
  if (nodes.length > 1) return perNode(`it is in use on ${nodes.length} nodes`);
  if (services.every(({ mode }) => mode !== "replicated")) return perNode("only jobs use it");
  return isCarried ? undefined : { why: "undeclared", reason: "only its owner knows who else uses that folder" };
}

export function holdingsOf(services: readonly DataService[], { tasks }: SwarmState, record: DataRecord): Holding[] {
  const placed = groupBy(
    tasks.filter((task) => task.nodeId !== undefined && isWanted(task) && !hasEnded(task)),
    ({ serviceId }) => serviceId,
  );
  const carried = new Set(record.kept.map(({ source }) => source));
  const others = new Set<string>();
  for (const service of services)
    for (const mount of bindingMounts(service)) {
      const source = carriedSource(service, mount);
      if (source !== undefined) carried.add(source);
      else if (mount.source && (mount.shared || dataPin(service, mount))) others.add(mount.source);
    }
  // A folder inside one that moves goes along with it.
  const folders = [...carried].filter(isPath);
  const sources = [...new Set([...carried, ...others])].filter(
    (source) => !isPath(source) || !folders.some((folder) => folder !== source && isUnder(source, folder)),
  );
  const mounted = services.flatMap((service) => service.mounts.map((mount) => ({ service, mount })));
  const bySource = groupBy(mounted, ({ mount }) => mount.source);
  return sources.sort().map((source) => {
    const uses = folders.includes(source)
      ? mounted.filter(({ mount }) => reaches(mount, source))
      : bySource.get(source);
    const users = [...new Set(uses?.map(({ service }) => service))];
    const nodes = [...new Set(users.flatMap(({ id }) => placed.get(id)?.map(({ nodeId }) => nodeId!) ?? []))];
    const holding = { source, services: users, nodes, kept: keptOf(record, source) };
    return { ...holding, leftAlone: whyLeftAlone(holding, uses?.map(({ mount }) => mount) ?? [], carried.has(source)) };
  });
}

export function groupsIn(holdings: readonly Holding[]): Group[] {
  let sets: Holding[][] = [];
  for (const holding of holdings.filter(({ leftAlone }) => !leftAlone)) {
    const touches = (set: Holding[]): boolean =>
      set.some(({ services }) => services.some((service) => holding.services.includes(service)));
    sets = [...sets.filter((set) => !touches(set)), [...sets.filter(touches).flat(), holding]];
  }
  return sets.map((set) => {
    const kept = set.flatMap(({ kept }) => kept?.node ?? []);
    const homes = new Set(kept.length > 0 ? kept : set.flatMap(({ nodes }) => nodes));
    return {
      services: [...new Set(set.flatMap(({ services }) => services))].filter(({ mode }) => mode === "replicated"),
      holdings: set,
      home: homes.size === 1 ? [...homes][0] : undefined,
      isKept: kept.length === set.length,
    };
  });
}

export type Inventory = { state: SwarmState; record: DataRecord; holdings: Holding[]; groups: Group[] };

export function inventoryOf(state: SwarmState, record: DataRecord, settings: Settings): Inventory {
  const holdings = holdingsOf(dataServices(state, settings), state, record);
  return { state, record, holdings, groups: groupsIn(holdings) };
}

export function groupOf({ groups }: Inventory, serviceId: string): Group | undefined {
  return groups.find(({ services }) => services.some(({ id }) => id === serviceId));
}

export function hostnameOf({ nodes }: Pick<SwarmState, "nodes">, id: string): string {
  return nodes.find((node) => node.id === id)?.hostname ?? `the removed node ${id}`;
}
