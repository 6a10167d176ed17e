/** The parts that several pages share. */
import { type Block, prose, tableOf } from "../../base/blocks.js";
import { nameList } from "../../base/text.js";
import { formatDuration, SECOND } from "../../base/units.js";
import type { Slowdown } from "../../contention/slowdown.js";
import type { Holding } from "../../control/data/holdings.js";
import { listingOf } from "../../control/data/listing.js";
import { Surveys } from "../../control/data/survey.js";
import { dataBlocks } from "../../control/data/words.js";
import { slowdownBlocks } from "../../control/story-words.js";
import type { Section } from "../../dashboard/api.js";
import { limitTables } from "../../dashboard/limit-tables.js";
import { isPending, type Later } from "./cache.js";
import type { Look } from "./look.js";

export const MOST_EVENTS = 1000;
/** Findings that take a paragraph each. */
const MOST_TOLD = 10;

export const commandBlock = (lead: string, command: string): Block => ({ lead, command });

export function slowSection<T>(title: string, answer: Later<T>, blocksOf: (value: T) => Block[]): Section {
  if (answer.value !== undefined) return { title, blocks: blocksOf(answer.value), at: answer.at };
  return {
    title,
    blocks: prose(isPending(answer) ? "Working it out…" : `This could not be worked out. ${answer.fault}`),
  };
}

/** As `swarmopt data` lists it, but from Swarm's store alone: only a job on a node could measure a volume. */
export function dataSection({ inventory }: Look, holdings: readonly Holding[], command: string, none: string): Section {
  if (holdings.length === 0) return { title: "Data", blocks: prose(none) };
  const listed = listingOf(inventory, holdings, new Surveys(new Map(), []));
  const sized = listed.map((each, index) => ({ ...each, bytes: holdings[index]!.kept?.bytes }));
  const risks = new Set(listed.flatMap((each) => each.risks.map(({ service, reason }) => `${service} ${reason}.`)));
  const measure =
    "A size is known only for kept data, as of its last daily check. To measure each now, and find old copies";
  return {
    title: "Data",
    blocks: [...dataBlocks(sized), ...prose(...[...risks].slice(0, MOST_TOLD)), commandBlock(measure, command)],
  };
}

export function unmeasuredLines(hostnames: readonly string[]): string[] {
  return hostnames.length > 0 ? [`Who slows whom is not measured on ${nameList(hostnames)}.`] : [];
}

/** The slowdowns that `concerns` picks, in the words of `explain`. `hostnames` are the nodes on which they could be. */
export function waitingSection(
  { contention }: Look,
  hostnames: readonly string[],
  concerns: (slowdown: Slowdown) => boolean,
): Section {
  const found = contention.slowdowns.filter(concerns);
  const unmeasured = hostnames.filter((hostname) => contention.unmeasured.includes(hostname));
  const window = formatDuration(contention.window * SECOND);
  const calm = hostnames.length > unmeasured.length && `No slowdown was seen in the last ${window}.`;
  const blocks = [
    ...found.slice(0, MOST_TOLD).flatMap(slowdownBlocks),
    ...prose(
      found.length > MOST_TOLD && `There are ${found.length - MOST_TOLD} more, none worse than these.`,
      found.length > 0 ? `These figures are of the last ${window}.` : calm,
      hostnames.length === 0 && "Nothing runs, so nothing waits.",
      ...unmeasuredLines(unmeasured),
    ),
  ];
  return { title: "Who slows whom", blocks };
}

/** The rows that `concerns` picks. Nothing, where swarmopt sets nothing. */
export function limitSections(
  { limits: { protections, holds, limits } }: Look,
  concerns: (row: { service: string; node?: string; victim?: string }) => boolean,
): Section[] {
  const own = {
    protections: protections.filter(concerns),
    holds: holds.filter(concerns),
    limits: limits.filter(concerns),
  };
  return limitTables(own).map(({ title, columns, rows }) => ({ title, blocks: tableOf(columns, rows) }));
}

export const cores = (amount: number): string => amount.toFixed(2);
