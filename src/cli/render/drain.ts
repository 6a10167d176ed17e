import { nameList, plural, shellWord } from "../../base/text.js";
import { dockerName } from "../../cluster/node-names.js";
import { Placement } from "../../cluster/placement.js";
import type { Node, Snapshot } from "../../cluster/snapshot.js";
import { type DrainPlan, type Ending, namesWith } from "../../control/actions/drain/evacuate.js";
import { warningsFor } from "../../planners/explain/warnings.js";
import { moveTable } from "./plan.js";
import { paragraphs, table, wrap } from "./table.js";

function tieWarning(tied: string[], { hostname }: Node): string {
  return [
    `Do not deploy ${nameList(tied)} until ${hostname} is active again, unless the stack file keeps it there.`,
    "A constraint will keep it with its data, but `docker stack deploy` drops that constraint, and Swarm would start it on another node, WITHOUT ITS DATA.",
    "To be safe from that, run `swarmopt data keep` before the drain.",
    "A running daemon puts the constraint back, but Swarm may be quicker.",
    "Without a daemon, run `swarmopt recover` after any other change to it, or it may go on waiting.",
  ].join(" ");
}

export function drainPreview(
  { moves, remaining, tied, doubts, refusals }: Omit<DrainPlan, "node" | "hostname">,
  node: Node,
  snapshot: Snapshot,
): string[] {
  const rows = remaining.map(({ service, replicas, reason, remedy, fate }) => [
    replicas > 1 ? `${service} ×${replicas}` : service,
    reason,
    fate,
    remedy ?? "",
  ]);
  const header = ["CANNOT MOVE", "WHY", "WHEN THE NODE IS DRAINED", "TO ALLOW IT"];
  const waiting = remaining.filter(({ outcome }) => outcome === "waits").map(({ service }) => service);
  return paragraphs(
    wrap(
      `Draining ${node.hostname}: ${plural(moves.length, "replica")} can move first, and ${plural(remaining.length, "service")} cannot.`,
    ),
    moveTable({ moves, nodes: snapshot.nodes }),
    rows.length > 0 ? table(header, rows, header.slice(1)) : [],
    waiting.length > 0
      ? wrap(
          `The replicas of ${nameList(waiting)} on ${node.hostname} will be down for as long as that node is drained, plus the time that they take to start.`,
        )
      : [],
    tied.length > 0 ? wrap(tieWarning(tied, node)) : [],
    [...new Set([...warningsFor(new Placement(snapshot), moves), ...doubts])].flatMap((warning) => wrap(warning)),
    refusals.flatMap(({ service, reason, remedy }) =>
      wrap(`The drain would be refused for ${service}: ${reason}. To go on, ${remedy}`),
    ),
  );
}

/** What a drained node's services now wait for. */
export function endingLines({ fates, short, tied }: Ending, node: Pick<Node, "hostname">): string[] {
  const [waiting, jobs] = [namesWith(fates, "waits"), namesWith(fates, "runs-on")];
  const lacking = short.filter((name) => !waiting.includes(name));
  const line = (names: string[], text: string): string[] => (names.length > 0 ? [text] : []);
  return [
    ...line(waiting, `Waiting for ${node.hostname}: ${nameList(waiting)}.`),
    ...line(
      tied,
      `Do not deploy ${nameList(tied)} meanwhile: \`docker stack deploy\` drops the constraint that keeps a service with its data.`,
    ),
    ...line(lacking, `Short of replicas: ${nameList(lacking)}. See \`swarmopt explain\`.`),
    ...line(
      jobs,
      `Still running on ${node.hostname}, since a drain stops no job: ${nameList(jobs)}. Let that end before you restart the node.`,
    ),
  ];
}

export function drainReport(ending: Ending, node: Node): string[] {
  return [
    ...endingLines(ending, node),
    `${node.hostname} is drained. To bring it back: docker node update --availability active ${shellWord(dockerName(node))}`,
  ];
}
