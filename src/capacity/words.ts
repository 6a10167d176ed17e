/** The words for capacity that the terminal and the dashboard share. `most` is the number of rows to show. */
import { type Block, prose, tableOf } from "../base/blocks.js";
import { groupBy } from "../base/collections.js";
import { nameList, percent, plural, shellWord } from "../base/text.js";
import { DAY, formatBytes, formatDuration } from "../base/units.js";
import type { LossReport, ServiceLoss } from "./losses.js";
import type { Headroom } from "./replicas.js";
import type { CapacityReport, Growth } from "./report.js";
import type { SpareNodes } from "./spare-nodes.js";
import { HOT } from "../cluster/eligibility.js";
import { planningLoad } from "../cluster/load-words.js";
import type { Snapshot } from "../cluster/snapshot.js";

const andMore = (count: number, most: number, what: string): Block[] =>
  prose(count > most && `${count - most} more ${what} are in --format json.`);

const OUTCOMES: Record<ServiceLoss["outcome"], string> = {
  down: "stays down",
  "without-data": "restarts without its data",
  "may-be-down": "may stay down",
  short: "runs short",
  "may-be-short": "may run short",
  restarts: "restarts",
  stops: "stops there",
};
const MEANWHILE = { overlap: "stays up", restart: "down briefly", "with-data": "down while its data is copied" };
const rankOf = ({ outcome }: ServiceLoss): number => Object.keys(OUTCOMES).indexOf(outcome);
const isHarmed = ({ outcome }: ServiceLoss): boolean => outcome !== "restarts" && outcome !== "stops";

function fitText({ keepsQuorum, fit }: LossReport): string {
  return keepsQuorum ? { yes: "fit", maybe: "may not fit", no: "do not fit" }[fit] : "no quorum";
}

function loadText({ load, peaks }: LossReport): string {
  if (!peaks) return load === "unknown" ? "not measured" : "nothing moves";
  const [name, { usual, worst }] = peaks.cpu.worst > peaks.memory.worst ? ["CPU", peaks.cpu] : ["memory", peaks.memory];
  return `${percent(usual) === percent(worst) ? "" : `${percent(usual)} to `}${percent(worst)} ${name}`;
}

function harmText({ services, keepsQuorum, load, peaks }: LossReport): string {
  const harmed = services.filter(isHarmed).sort((a, b) => rankOf(a) - rankOf(b));
  const parts = [...groupBy(harmed, ({ outcome }) => OUTCOMES[outcome])].map(
    ([words, group]) =>
      `${words}: ${nameList(
        group.map(({ service }) => service),
        3,
      )}`,
  );
  if (!keepsQuorum) parts.unshift("Swarm stops scheduling");
  if (peaks && load.includes("overload")) {
    const { node } = peaks.cpu.worst > peaks.memory.worst ? peaks.cpu : peaks.memory;
    parts.push(`${load === "overloads" ? "overloads" : "may overload"} ${node}`);
  }
  return parts.join("; ");
}

/** The worst of a loss, as one sentence. */
export function harmSentence({ place, services, keepsQuorum, load, peaks }: LossReport): string | undefined {
  const [worst, ...others] = services.filter(isHarmed).sort((a, b) => rankOf(a) - rankOf(b));
  const fullest = peaks && (peaks.cpu.worst > peaks.memory.worst ? peaks.cpu : peaks.memory);
  const harms = [
    !keepsQuorum && "Swarm stops scheduling",
    worst &&
      `${worst.service} ${OUTCOMES[worst.outcome]}${others.length > 0 ? ` (${others.length} more may suffer)` : ""}`,
    fullest && load === "overloads" && `${fullest.node} is overloaded`,
  ].filter((harm) => typeof harm === "string");
  return harms.length > 0 ? `Without ${place}, ${harms.join(", and ")}.` : undefined;
}

export function lossVerdict(losses: readonly LossReport[]): Block[] {
  const places = (survives: LossReport["survives"]): string =>
    nameList(losses.filter((loss) => loss.survives === survives).map(({ place }) => place));
  const [no, maybe] = [places("no"), places("maybe")];
  const basis = losses.some(({ load }) => load === "unknown") ? "By reservations, the" : "The";
  const zones = losses.some(({ kind }) => kind === "zone") ? " or zone" : "";
  if (!no && !maybe) return prose(`${basis} swarm survives the loss of any one node${zones}.`);
  return prose(
    no && `Services would suffer if any one of these were lost: ${no}.`,
    maybe && `Services may suffer if any one of these were lost: ${maybe}.`,
  );
}

export function worstLossesFirst(losses: readonly LossReport[]): LossReport[] {
  const order = ["no", "maybe", "yes"];
  return losses.toSorted((a, b) => order.indexOf(a.survives) - order.indexOf(b.survives));
}

export function lossTable(losses: readonly LossReport[], most: number): Block[] {
  const rows = (losses.length > most ? worstLossesFirst(losses).slice(0, most) : losses).map((loss) => [
    loss.place,
    loss.survives,
    fitText(loss),
    loadText(loss),
    harmText(loss),
  ]);
  return [
    ...tableOf(["IF LOST", "SURVIVES", "RESERVATIONS", "FULLEST TARGET", "HARM"], rows, ["HARM"]),
    ...andMore(losses.length, most, "nodes and zones, none worse than these,"),
  ];
}

function fateCells({ outcome, lost, left, missing, reason = "" }: ServiceLoss): string[] {
  const [fewest, most] = [left + lost - missing.most, left + lost - missing.least];
  const running = `${fewest === most ? "" : `${fewest} to `}${most} of ${left + lost}`;
  return [outcome === "restarts" && left === 0 ? "restarts after a gap" : OUTCOMES[outcome], running, reason];
}

export function oneLoss(loss: LossReport, only: string | undefined): Block[][] {
  const { place, survives, keepsQuorum, fit, orders, ordersThatFit, peaks } = loss;
  const services = loss.services.filter(({ service }) => only === undefined || service === only);
  const rows = services.sort((a, b) => rankOf(a) - rankOf(b)).map((each) => [each.service, ...fateCells(each)]);
  const room = {
    yes: "Every task that Swarm replaces finds room, whatever the order.",
    maybe: `Swarm may leave tasks pending. All found room in ${ordersThatFit} of ${orders} simulated orders.`,
    no: "Swarm leaves at least one task pending, whatever the order.",
  }[fit];
  const lead = { yes: "The swarm survives", maybe: "Services may suffer from", no: "Services would suffer from" }[
    survives
  ];
  return [
    prose(
      `${lead} the loss of ${place}.`,
      keepsQuorum ? room : "Too few managers are left, so Swarm replaces nothing. Tasks on other nodes run on.",
      loss.load === "unknown" && "The load afterwards is unknown, since it is not all measured.",
      peaks !== undefined &&
        `Where tasks land, CPU may reach ${percent(peaks.cpu.worst)} (${peaks.cpu.node}) and memory ${percent(peaks.memory.worst)} (${peaks.memory.node}).`,
    ),
    rows.length > 0
      ? tableOf(["SERVICE", "FATE", "REPLICAS AFTER", "WHY"], rows, ["WHY"])
      : prose(only === undefined ? "No task runs there." : `${only} has no task there.`),
  ];
}

export function spareLines(
  { nodes, isMeasured, newRisks, together }: SpareNodes,
  snapshot: Snapshot,
  most: number,
): Block[][] {
  const [best, ...others] = nodes.filter(({ spare }) => spare === "yes");
  const unchecked = nodes.filter(({ spare }) => spare === "unchecked").length;
  const cutShort = unchecked > 0 && `The time ran out with ${plural(unchecked, "node")} unchecked. Raise --time-limit.`;
  if (!best) {
    const kept = nodes.filter(({ spare }) => spare === "no").sort((a, b) => a.obstacles.length - b.obstacles.length);
    const rows = kept.slice(0, most).map(({ hostname, obstacles: [first, ...rest] }) => {
      const more = rest.length > 0 ? `; and ${plural(rest.length, "more reason")}` : "";
      return [hostname, `${first!.service === undefined ? "" : `${first!.service}: `}${first!.reason}${more}`];
    });
    return [
      prose(unchecked > 0 ? "No node that was checked could be given up." : "No node could be given up.", cutShort),
      rows.length > 0
        ? [...tableOf(["NODE", "KEPT BY"], rows, ["KEPT BY"]), ...andMore(kept.length, most, "nodes")]
        : [],
    ];
  }
  const hostnames = new Map(snapshot.nodes.map(({ id, hostname }) => [id, hostname]));
  const rows = best.moves
    .slice(0, most)
    .map(({ service, to, method }) => [service, hostnames.get(to) ?? to, MEANWHILE[method ?? "overlap"]]);
  const how = rows.length > 0 ? `by ${plural(best.moves.length, "move")}` : "with no move";
  return [
    prose(`${best.hostname} could be given up, ${how}${isMeasured ? "" : ", going by load that is partly estimated"}.`),
    rows.length > 0
      ? [...tableOf(["MOVE", "TO", "MEANWHILE"], rows), ...andMore(best.moves.length, most, "moves")]
      : [],
    prose(
      newRisks.length > 0 && `The swarm might then no longer survive the loss of any one of: ${nameList(newRisks)}.`,
      others.length > 0 && `In its place, any one of these could go: ${nameList(others.map((each) => each.hostname))}.`,
      together !== undefined &&
        `These could all go at once, by ${plural(together.moves.length, "move")}: ${nameList(together.hostnames)}.`,
      cutShort,
    ),
  ];
}

export function replicaTable(replicas: readonly Headroom[], most: number): Block[] {
  const room = ({ byLoad, byReservations }: Headroom): number =>
    Math.min(Number.MAX_VALUE, ...[byLoad, byReservations].filter((count) => typeof count === "number"));
  const rows = replicas
    .toSorted((a, b) => room(a) - room(b))
    .slice(0, most)
    .map(({ service, replicas: count, byReservations, byLoad }) =>
      [service, count, byReservations, byLoad].map(String),
    );
  return rows.length === 0
    ? []
    : [
        ...tableOf(["SERVICE", "REPLICAS", "MORE BY RESERVATIONS", "MORE BY LOAD"], rows),
        ...andMore(replicas.length, most, "services, none with less room,"),
      ];
}

export function headroomLines({ service, byReservations, byLoad, limit, localData }: Headroom): Block[] {
  return prose(
    byReservations === "unlimited"
      ? `Swarm would place any number of further replicas of ${service}, since it reserves nothing.`
      : `Swarm would place ${plural(byReservations, "more replica")} of ${service}. Then ${limit}.`,
    byLoad === "unknown" && "How many fit by load is unknown, since it or a node is not measured.",
    typeof byLoad === "number" &&
      byReservations !== 0 &&
      `By measured load, there is room for ${byLoad} more with no node above ${percent(HOT)}.`,
    localData && "It keeps local data, so a new replica would start without it, or share its node's copy.",
  );
}

export function daysText(days: number): string {
  return days > 365 ? "over a year" : days < 1 / 24 ? "under an hour" : formatDuration(days * DAY);
}

export function growthLines(growth: readonly Growth[], most: number): Block[][] {
  const growing = growth
    .filter((each) => each.trend === "growing")
    .sort((a, b) => a.daysLeft.likely - b.daysLeft.likely);
  const rows = growing.slice(0, most).map((each) => {
    const [likely, soonest, latest] = [each.daysLeft.likely, each.daysLeft.soonest, each.daysLeft.latest].map(daysText);
    return [
      `${each.hostname} ${each.resource}`,
      `${formatBytes(each.used!)} of ${formatBytes(each.total!)}`,
      formatBytes(each.bytesPerDay),
      soonest === latest ? likely! : `${likely} (${soonest} to ${latest})`,
      `${each.confidence}, from ${daysText(each.days)}`,
    ];
  });
  const subject = (group: readonly Growth[]): string => {
    const byNodes = groupBy(["memory", "disk"], (resource) => {
      const names = group.filter((each) => each.resource === resource).map(({ hostname }) => hostname);
      return names.length > 1 && 2 * names.length === growth.length ? "every node" : nameList(names);
    });
    byNodes.delete("");
    return [...byNodes].map(([names, resources]) => `${resources.join(" and ")} on ${names}`).join(", and of ");
  };
  const steady = growth.filter(({ trend }) => trend === "steady");
  const unknown = groupBy(
    growth.filter((each) => each.trend === "unknown"),
    ({ reason }) => reason,
  );
  return [
    rows.length > 0
      ? [
          ...tableOf(["GROWING", "USED", "A DAY", "FULL IN", "CONFIDENCE"], rows),
          ...andMore(growing.length, most, "forecasts"),
        ]
      : [],
    prose(
      steady.length > 0 && `There is no clear growth of ${subject(steady)}.`,
      ...[...unknown].map(([reason, group]) => `The growth of ${subject(group)} is unknown: ${reason}.`),
    ),
  ];
}

export function nextStep({ losses, spare }: CapacityReport, file: string | undefined): Block[] {
  const worst = losses.find(({ survives }) => survives === "no") ?? losses.find(({ survives }) => survives === "maybe");
  const source = file === undefined ? "" : ` --snapshot ${shellWord(file)}`;
  if (worst)
    return [
      { lead: "Next, for the reasons", command: `swarmopt capacity${source} --without ${shellWord(worst.place)}` },
    ];
  const best = spare?.nodes.find((node) => node.spare === "yes");
  if (!best || file !== undefined) return [];
  const restarts = new Set(best.moves.filter(({ method }) => method === "restart").map(({ service }) => service));
  const flags = [...restarts].map((name) => ` --allow-restart ${shellWord(name)}`).join("");
  return [{ lead: "Next, to give it up", command: `swarmopt drain ${shellWord(best.hostname)} --dry-run${flags}` }];
}

/** What becomes of one service in each loss that touches it. */
export function fateTable(losses: readonly LossReport[], name: string): Block[] {
  const rows = losses.flatMap(({ place, services }) =>
    services.filter(({ service }) => service === name).map((fate) => [place, ...fateCells(fate)]),
  );
  return tableOf(["IF LOST", "FATE", "REPLICAS AFTER", "WHY"], rows, ["WHY"]);
}

export function capacityNotes({ losses, uninspected, window }: CapacityReport): Block[] {
  return prose(
    uninspected.length > 0 &&
      `Not inspected, so an anonymous volume would be missed: ${nameList(uninspected)}. Run swarmopt install, which puts an agent on each node.`,
    window !== undefined && losses.some(({ peaks }) => peaks) && `Load is ${planningLoad(window)}.`,
  );
}
