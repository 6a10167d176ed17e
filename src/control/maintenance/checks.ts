import { nameList, shellWord } from "../../base/text.js";
import type { CurableBlocker } from "../../cluster/blocker.js";
import { dockerName } from "../../cluster/node-names.js";
import type { LiveNode } from "../../cluster/swarm.js";
import { isUp } from "./reboot.js";
import { entryOf, type Maintenance } from "./record.js";
import { doneCommand } from "./status.js";

/** Whether the swarm can spare a node, and in which order it spares them all. */

const hostnames = (nodes: readonly LiveNode[]): string => nameList(nodes.map(({ hostname }) => hostname));

/** Such a node may be switched off at any moment. */
export function isInMaintenance(node: LiveNode, maintenance: Maintenance): boolean {
  const entry = entryOf(maintenance, node.id);
  return entry !== undefined && entry.phase !== "refill" && node.availability === "drain";
}

/** What it means that one or two managers cannot keep a quorum without `node`. Undefined where there are more. */
export function quorumLoss(node: LiveNode, nodes: readonly LiveNode[]): string | undefined {
  const managers = nodes.filter(({ manager }) => manager).length;
  if (!node.manager || managers > 2) return undefined;
  const cause = managers === 1 ? "is the only manager" : "is one of two managers, and a quorum needs both";
  return `${node.hostname} ${cause}. While it is off, tasks on other nodes run on, but Swarm replaces none that fails, and no deploy or docker service command works`;
}

export function quorumBlocker(
  node: LiveNode,
  nodes: readonly LiveNode[],
  maintenance: Maintenance,
  mayLoseQuorum: boolean,
): CurableBlocker | undefined {
  if (!node.manager || !isUp(node)) return undefined;
  const others = nodes.filter(({ id, manager }) => manager && id !== node.id);
  const away = others.filter((other) => !isUp(other) || isInMaintenance(other, maintenance));
  if (others.length - away.length > (others.length + 1) / 2) return undefined;
  if (away.length > 0)
    return {
      code: "unsteady",
      reason: `The managers would lose their quorum without ${node.hostname}, while ${hostnames(away)} ${away.length > 1 ? "are" : "is"} down or in maintenance`,
      remedy: isInMaintenance(away[0]!, maintenance)
        ? `first run ${doneCommand(away[0]!)}`
        : `bring ${hostnames(away)} back first`,
    };
  if (mayLoseQuorum) return undefined;
  return {
    code: "unsteady",
    reason: quorumLoss(node, nodes)!,
    remedy: "add --allow-quorum-loss, or promote nodes until there are three managers",
  };
}

/** No replica can be moved off a paused node, so a drain would restart them all. */
export function pausedBlocker(node: LiveNode): CurableBlocker | undefined {
  if (node.availability !== "pause") return undefined;
  return {
    code: "closed",
    reason: `${node.hostname} is paused, so its replicas cannot move first`,
    remedy: `run docker node update --availability active ${shellWord(dockerName(node))}`,
  };
}

/** The nodes that should be at work and are not. One that the operator has drained or paused is out on purpose. */
export function missingNodes(nodes: readonly LiveNode[], ignored: readonly string[]): LiveNode[] {
  return nodes.filter((node) => node.availability === "active" && !isUp(node) && !ignored.includes(node.id));
}

export function shortBlocker(missing: readonly LiveNode[]): CurableBlocker | undefined {
  const [first] = missing;
  if (!first) return undefined;
  const name = shellWord(dockerName(first));
  return {
    code: "unsteady",
    reason: `The swarm is already short of ${hostnames(missing)}, which ${missing.length > 1 ? "are" : "is"} down`,
    remedy: `bring ${first.hostname} back, or remove it with docker node rm ${name}, or add --skip ${name}`,
  };
}

/** Why a run over every node leaves this one out. */
export function whySkipped(node: LiveNode, skip: readonly string[], maintenance: Maintenance): string | undefined {
  if (skip.includes(node.id)) return "--skip names it";
  if (isInMaintenance(node, maintenance)) return undefined;
  if (node.availability === "pause") return "it is paused, so its replicas cannot move first";
  return node.availability === "drain" && !isUp(node) ? "it is drained and down" : undefined;
}

/** Workers first and the leader last. Our own node comes as late as that allows, since its reboot may end the run. */
export function inTurn(nodes: readonly LiveNode[], localNodeId: string): LiveNode[] {
  const rank = ({ id, manager }: LiveNode): number => (!manager ? 0 : manager.leader ? 3 : id === localNodeId ? 2 : 1);
  const collator = new Intl.Collator("en", { numeric: true });
  return nodes.toSorted((a, b) => rank(a) - rank(b) || collator.compare(a.hostname, b.hostname));
}
