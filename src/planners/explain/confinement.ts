import { nameList } from "../../base/text.js";
import type { Blocker } from "../../cluster/blocker.js";
import { eligibleNodes } from "../../cluster/eligibility.js";
import type { Placement } from "../../cluster/placement.js";
import type { Node, Service } from "../../cluster/snapshot.js";

/** A test for services whose constraints leave their replicas nowhere else to go, so that no unlock would help. */
export function confinementFinder(placement: Placement): (service: Service) => Blocker | undefined {
  // Thousands of services have a few sets of constraints between them.
  const eligibleBy = new Map<string, Node[]>();
  return (service) => {
    const { name, mode, constraints, maxReplicasPerNode, hostPorts } = service;
    if (mode !== "replicated" || constraints.length === 0) return undefined;
    const rule = constraints.join(" and ");
    if (!eligibleBy.has(rule)) eligibleBy.set(rule, eligibleNodes(placement.snapshot.nodes, service));
    const eligible = eligibleBy.get(rule)!;
    const mostPerNode = hostPorts.some(({ port }) => port !== 0) ? 1 : maxReplicasPerNode || Infinity;
    const isTaken = ({ id }: Node): boolean =>
      placement.count(name, id) >= Math.min(placement.replicas(name), mostPerNode);
    if (eligible.length === 0 || !eligible.every(isTaken)) return undefined;
    const hosts = nameList(eligible.map((node) => node.hostname));
    return {
      code: "constraint",
      reason: `no open node but ${hosts} meets ${rule}`,
      remedy: "let another node meet that constraint",
    };
  };
}
