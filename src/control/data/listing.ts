import { isPath } from "../../protocol/job.js";
import { type Holding, hostnameOf, type Inventory } from "./holdings.js";
import { type Risk, risksOf } from "./risks.js";
import type { Surveys } from "./survey.js";

/** What `swarmopt data` shows: Swarm's store joined with what the nodes have. A size that is absent is unknown. */

/** A `volume` is a stale one that a task could still start on. The other two are out of every task's reach. */
export type ListedCopy = {
  id?: string;
  source: string;
  node: string;
  nodeId: string;
  kind: "volume" | "moved" | "set-aside";
  bytes?: number;
  at?: number;
  path?: string;
};

export type Listed = {
  source: string;
  type: "volume" | "bind";
  services: string[];
  /** Hostnames. */
  nodes: string[];
  bytes?: number;
  files?: number;
  kept: boolean;
  leftAlone?: string;
  atRisk: boolean;
  risks: Risk[];
  copies: ListedCopy[];
};

export function oldCopies({ state }: Inventory, surveys: Surveys): ListedCopy[] {
  return state.nodes.flatMap(({ id: nodeId, hostname: node }) =>
    (surveys.of(nodeId)?.copies ?? []).map(({ id, source, cause: kind, bytes, at, path }) => ({
      id,
      source,
      node,
      nodeId,
      kind,
      bytes,
      at,
      path,
    })),
  );
}

export function homesOfHolding({ kept, nodes, source }: Holding, surveys: Surveys): string[] {
  if (kept) return [kept.node];
  return nodes.length > 0 ? nodes : surveys.holders(source).map(({ node }) => node.id);
}

/** A guard that someone has removed shows only on its node. */
function missingGuards({ kept, source, services }: Holding, { state }: Inventory, surveys: Surveys): Risk[] {
  if (!kept || isPath(source)) return [];
  const bare = state.nodes.find(
    ({ id }) => id !== kept.node && ["absent", "empty", "data"].includes(surveys.sighting(id, source)?.presence ?? ""),
  );
  const remedy = "swarmopt data keep";
  return bare
    ? services.map(({ name }) => ({
        service: name,
        source,
        reason: `could be deployed to ${bare.hostname}, where no guard would stop it`,
        remedy,
        losing: true,
      }))
    : [];
}

export function listingOf(inventory: Inventory, holdings: readonly Holding[], surveys: Surveys): Listed[] {
  const [allRisks, copies] = [risksOf(inventory), oldCopies(inventory, surveys)];
  return holdings.map((holding) => {
    const { source, services, kept } = holding;
    const homes = homesOfHolding(holding, surveys);
    const sighting = homes.length === 1 ? surveys.sighting(homes[0]!, source) : undefined;
    const leftAlone =
      holding.leftAlone?.reason ??
      (sighting?.presence === "options"
        ? "it is made with driver options, so its data is not in the volume"
        : undefined);
    const known = sighting?.presence === "options" ? [] : allRisks.filter((risk) => risk.source === source);
    const risks = known.length > 0 ? known : missingGuards(holding, inventory, surveys);
    const stale =
      holding.leftAlone && holding.leftAlone.why !== "undeclared"
        ? []
        : surveys
            .holders(source)
            .filter(({ node, sighting }) => !homes.includes(node.id) && sighting.presence === "data");
    return {
      source,
      type: isPath(source) ? "bind" : "volume",
      services: services.map(({ name }) => name),
      nodes: homes.map((id) => hostnameOf(inventory.state, id)),
      bytes: sighting?.size?.bytes,
      files: sighting?.size?.files,
      kept: kept !== undefined,
      leftAlone,
      atRisk: risks.some(({ losing }) => losing),
      risks,
      copies: [
        ...stale.map(({ node, sighting: { size } }): ListedCopy => ({
          source,
          node: node.hostname,
          nodeId: node.id,
          kind: "volume",
          bytes: size?.bytes,
          at: size?.modifiedAt,
        })),
        ...copies.filter((copy) => copy.source === source),
      ],
    };
  });
}
