import { groupBy } from "../../base/collections.js";
import { nameList, plural, shellWord } from "../../base/text.js";
import { formatDuration } from "../../base/units.js";
import { dockerName } from "../../cluster/node-names.js";
import type { Node, Snapshot } from "../../cluster/snapshot.js";
import type { LiveNode } from "../../cluster/swarm.js";
import type { Fate } from "../../control/actions/drain/fate.js";
import { type DataPlan, whyDataStays } from "../../control/maintenance/data.js";
import type { Departure } from "../../control/maintenance/leave.js";
import type { Entry } from "../../control/maintenance/record.js";
import type { RunPlan, Turn } from "../../control/maintenance/rolling.js";
import type { NodeReport, Waits } from "../../control/maintenance/work.js";
import { sizeText } from "./data.js";
import { dataMovePreview, downtimeLine } from "./data-move.js";
import { drainPreview } from "./drain.js";
import { paragraphs, table, wrap } from "./table.js";

const sentences = (texts: readonly (string | false | undefined)[]): string[] =>
  texts.flatMap((text) => (text ? wrap(text) : []));

const isMoving = ({ blockers }: DataPlan): boolean => blockers.length === 0;

function dataLine(plan: DataPlan): string {
  const { services, from, bytes, blockers } = plan;
  return isMoving(plan)
    ? `${nameList(services)} leaves ${from} with ${sizeText(bytes)} of data. ${downtimeLine(plan)}`
    : `${nameList(services)} waits for ${from}, since its data cannot move: ${whyDataStays(blockers)}.`;
}

function commandNote({ down, steady }: Waits): string {
  const wait = down > 0 ? `waits up to ${formatDuration(down)} for the node to go down, and then ` : "waits ";
  return `The command runs on this machine once a node is drained. Afterwards swarmopt ${wait}until it has been up for ${formatDuration(steady)}. If the command fails, the node stays drained.`;
}

function localNote(hostname: string): string {
  return `swarmopt works through ${hostname}. If it runs on that machine, it ends with the reboot. A daemon then makes ${hostname} active again; without one, it stays drained until you run this command again, on any manager.`;
}

type Surroundings = { node: Node; snapshot: Snapshot; isLocal: boolean; waits?: Waits };

/** `waits` is given if a command will run. */
export function departurePreview(departure: Departure, { node, snapshot, isLocal, waits }: Surroundings): string[] {
  const container = `If swarmopt runs in a service's container on ${node.hostname}, the drain stops that too. Use another manager, or bring the node back with: docker node update --availability active ${shellWord(dockerName(node))}`;
  return paragraphs(
    ...departure.data.filter(isMoving).map((plan) => dataMovePreview(plan)),
    drainPreview({ ...departure, refusals: [] }, node, snapshot),
    sentences([
      ...departure.warnings,
      waits && commandNote(waits),
      isLocal && (waits ? localNote(node.hostname) : container),
    ]),
  );
}

export function resumePreview({ hostname }: Node): string[] {
  return wrap(
    `A command has begun for ${hostname} already. swarmopt goes on from there, and runs this one only if that one is not known to have succeeded.`,
  );
}

function servicesThat({ remaining }: Turn, outcome: Fate["outcome"]): string[] {
  return remaining.filter((each) => each.outcome === outcome).map(({ service }) => service);
}

function headline({ resumed, turns }: RunPlan): string {
  if (!resumed) return `${plural(turns.length, "node")} will be drained and given the command, one at a time.`;
  const done = resumed.done.length > 0 ? ` Done already: ${nameList(resumed.done, 20)}.` : "";
  return `Resuming the run that began at ${resumed.startedAt.slice(0, 16)}Z, with ${plural(turns.length, "node")} to go.${done}`;
}

export function runPreview(plan: RunPlan, waits: Waits): string[] {
  const { turns, skipped, short, resumed } = plan;
  const header = ["NODE", "ROLE", "REPLICAS THAT MOVE FIRST", "DOWN UNTIL IT RETURNS", "RESTARTS ELSEWHERE"];
  const rows = turns.map((turn) => [
    turn.hostname,
    turn.role,
    turn.hostname === resumed?.at ? "under way" : String(turn.moves.length),
    ...(["waits", "restarts"] as const).map((outcome) => servicesThat(turn, outcome).join(", ")),
  ]);
  const ending = turns.flatMap(({ hostname, remaining }) =>
    remaining
      .filter(({ mayNotReturn }) => mayNotReturn)
      .map(({ service, fate }) => `${service} on ${hostname} ${fate}.`),
  );
  const tied = [...new Set(turns.flatMap((turn) => turn.tied))];
  const drained = turns.filter(({ wasDrained }) => wasDrained).map(({ hostname }) => hostname);
  const data = turns.flatMap((turn) => turn.data);
  const local = turns.find(({ isLocal }) => isLocal);
  return paragraphs(
    wrap(headline(plan)),
    rows.length > 0 ? table(header, rows, header.slice(3)) : [],
    sentences([
      ...ending,
      ...data.map(dataLine),
      data.some(isMoving) &&
        "Data goes to a node that has had its turn where it can. Otherwise it moves, and is down, a second time. It does not come back.",
      ...[...groupBy(skipped, ({ reason }) => reason)].map(
        ([reason, nodes]) => `Left out: ${nameList(nodes.map(({ hostname }) => hostname))}, because ${reason}.`,
      ),
      drained.length > 0 && `Drained already, and so left drained afterwards: ${nameList(drained)}.`,
      short.length > 0 && `Short of replicas already, and so not waited for: ${nameList(short)}.`,
      tied.length > 0 &&
        `Do not deploy ${nameList(tied)} during the run: \`docker stack deploy\` drops the constraint that keeps a service with its data.`,
      ...new Set(turns.flatMap(({ warnings, doubts }) => [...warnings, ...doubts])),
      commandNote(waits),
      local && localNote(local.hostname),
    ]),
  );
}

export function returnPreview(node: LiveNode, entry: Entry | undefined, away: string[], { steady }: Waits): string[] {
  const { hostname } = node;
  if (entry?.wasDrained)
    return wrap(
      `${hostname} was drained before its maintenance, so it stays drained. Run this once more to make it active.`,
    );
  return sentences([
    node.availability === "active"
      ? `${hostname} is active already, and will be refilled.`
      : `${hostname} will be made active once it has been up for ${formatDuration(steady)}, and then refilled.`,
    away.length > 0 && `Replicas of ${nameList(away)} ran there, and come back where the rules allow.`,
    "Further replicas move there if that makes the swarm more even. No data moves.",
  ]);
}

export function returnReport({ hostname, node, refill, dataMoves }: NodeReport): string[] {
  const arrived = refill.filter(({ ok, to }) => ok && to === node).length;
  return [
    `${hostname} is out of maintenance, and ${plural(arrived, "replica")} moved to it.`,
    ...dataMoves.map(
      ({ service, to }) =>
        `${service} stays on ${to}, with its data. To move it back: swarmopt move ${shellWord(service)} --from ${shellWord(to)} --to ${shellWord(hostname)} --with-data`,
    ),
  ];
}

export function runReport(reports: readonly NodeReport[], { resumed, skipped }: RunPlan): string[] {
  const unchanged = reports.filter(({ restarted }) => restarted === false).map(({ hostname }) => hostname);
  return sentences([
    `The command has run for ${plural(reports.length + (resumed?.done.length ?? 0), "node")}, and the run is over.`,
    unchanged.length > 0 && `Not seen to restart: ${nameList(unchanged, 20)}.`,
    skipped.length > 0 &&
      `Left out: ${nameList(
        skipped.map(({ hostname }) => hostname),
        20,
      )}.`,
  ]);
}
