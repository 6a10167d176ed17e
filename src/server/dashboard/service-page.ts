import { type Block, prose, tableOf } from "../../base/blocks.js";
import { nameList, percent, plural, shellWord } from "../../base/text.js";
import { formatBytes, formatDuration } from "../../base/units.js";
import type { CapacityReport } from "../../capacity/report.js";
import { capacityNotes, fateTable, headroomLines } from "../../capacity/words.js";
import { replicaName } from "../../cluster/plan-words.js";
import { isServing, type LiveService } from "../../cluster/swarm.js";
import { liveStory } from "../../control/story.js";
import { storyBlocks } from "../../control/story-words.js";
import { eventsOf } from "../../control/timeline.js";
import { about } from "../../control/timeline-about.js";
import type { Overview, Section, SubjectView } from "../../dashboard/api.js";
import { type Advice, changesAnything } from "../../sizing/advice.js";
import * as size from "../../sizing/words.js";
import type { MoveEntry } from "../../store/history.js";
import type { Answers } from "./answers.js";
import { attentionAt } from "./attention.js";
import type { Look } from "./look.js";
import {
  commandBlock,
  cores,
  dataSection,
  limitSections,
  MOST_EVENTS,
  slowSection,
  waitingSection,
} from "./sections.js";
import type { Source } from "./source.js";

const NEIGHBOURS_NAMED = 3;
const MOVES_TOLD = 5;

function summaryOf({ attempts }: Look, { id, mode, replicas, image = "" }: LiveService): string {
  const running = attempts.get(id)?.filter(isServing).length ?? 0;
  const count = replicas === undefined ? plural(running, "task") : `${running} of ${plural(replicas, "replica")}`;
  return `A ${mode} service of ${image.replace(/@sha256:\w+$/, "")}. It runs ${count} now.`;
}

function replicasSection({ snapshot, placement, tasksOf, tasksOn }: Look, name: string): Section {
  const rows = (tasksOf.get(name) ?? []).map((task) => {
    const node = placement.nodes.get(task.node)!;
    const others = tasksOn.get(task.node)!.filter(({ service, data }) => service !== name && data !== "estimated");
    const busiest = others.sort((a, b) => b.cpu - a.cpu).map((other) => `${replicaName(other)} (${cores(other.cpu)})`);
    const isKnown = task.data !== "estimated";
    return [
      replicaName(task),
      node.hostname,
      isKnown ? cores(task.cpu) : "not measured",
      isKnown ? formatBytes(task.memory) : "not measured",
      node.data === "estimated" ? "not measured" : percent(placement.utilisation(node, "cpu")),
      nameList(busiest, NEIGHBOURS_NAMED),
    ];
  });
  const { percentile, seconds } = snapshot.window!;
  const columns = ["TASK", "NODE", "CORES", "MEMORY", "NODE'S CPU", "BUSIEST NEIGHBOURS (CORES)"];
  const basis = `A task's figures are its p${percentile} over up to ${formatDuration(seconds * 1000)}, and a node's adds those up.`;
  const blocks = [
    ...tableOf(columns, rows, columns.slice(-1)),
    ...prose(rows.length > 0 ? basis : "No task is on a node."),
  ];
  return { title: "Replicas and their neighbours", blocks };
}

function callSections({ traffic, trafficBasis }: Overview, { limits }: Look, name: string): Section[] {
  const rows = traffic
    .filter(({ from, to }) => from === name || to === name)
    .map(({ from, to, bytesPerSecond, crossing }) => [from, to, `${formatBytes(bytesPerSecond)}/s`, percent(crossing)]);
  const response = limits.responses.find(({ service }) => service === name);
  const blocks = [
    ...prose(
      response &&
        `Over ${limits.basis} it answered in ${Math.round(response.mean)} ms on average, with a p95 of ${Math.round(response.p95)} ms.${response.goal ? ` It ${response.goal.verdict}.` : ""}`,
    ),
    ...tableOf(["CALLER", "CALLEE", "RATE", "CROSSES NODES"], rows),
    ...prose(rows.length > 0 && `A rate is ${trafficBasis}.`),
  ];
  return blocks.length > 0 ? [{ title: "Traffic", blocks }] : [];
}

function sizeBlocks(advices: readonly Advice[], name: string): Block[] {
  const advice = advices.find(({ subject }) => subject.name === name);
  if (!advice) return prose("It is too new to have been sized.");
  const { stack } = advice.subject;
  const restarts = "Deploying a change restarts every task.";
  const next =
    stack === undefined
      ? commandBlock(`${restarts} To make it`, size.updateCommand(advice))
      : commandBlock(`${restarts} To write it into your stack file`, size.writeCommand(name, stack));
  return [
    ...prose(size.verdict([advice])),
    ...tableOf(size.ADVICE_COLUMNS.slice(1), [size.adviceRow(advice).slice(1)]),
    ...prose(
      size.evidenceOf(advice).join(" "),
      ...advice.findings.map(({ reason, remedy }) => (remedy ? `${reason} ${remedy}` : reason)),
      ...size.cautionOf([advice]),
    ),
    ...(changesAnything(advice) ? [next] : []),
  ];
}

function placeSection({ settings }: Source, look: Look, service: LiveService, moves: MoveEntry[]): Section {
  const { name, constraints } = service;
  const story = { ...liveStory(look, look.stored, settings, name), moves: moves.slice(-MOVES_TOLD) };
  const [verdict = [], ...rest] = storyBlocks(story);
  const placed = prose(
    constraints.length > 0 && `Its constraints are ${constraints.map((each) => `\`${each}\``).join(", ")}.`,
    story.replicas > 0 &&
      moves.length === 0 &&
      "No plan has moved it in the last week. Swarm itself places a task by counts and reservations, whatever the load.",
  );
  const command = commandBlock("The same in a terminal", `swarmopt explain ${shellWord(name)}`);
  return { title: "Why it is where it is", blocks: [...verdict, ...placed, ...rest.flat(), command] };
}

function capacityBlocks(report: CapacityReport, name: string): Block[] {
  const headroom = report.replicas?.find(({ service }) => service === name);
  const blocks = [...(headroom ? headroomLines(headroom) : []), ...fateTable(report.losses, name)];
  return blocks.length > 0
    ? [...blocks, ...capacityNotes({ ...report, uninspected: [] })]
    : prose("No loss would touch it.");
}

export async function servicePage(answers: Answers, look: Look, service: LiveService): Promise<SubjectView> {
  const { id, name } = service;
  const [{ concerns, isPartial }, { timeline }] = await Promise.all([attentionAt(answers, look), answers.timeline()]);
  const own = about(name, timeline);
  const hosts = [...look.placement.hosts(name).keys()].map((node) => look.placement.nodes.get(node)!.hostname);
  const holdings = look.inventory.holdings.filter(({ services }) => services.some((each) => each.id === id));
  return {
    name,
    summary: summaryOf(look, service),
    gauges: [],
    concerns: concerns.filter(({ names }) => names.includes(name)),
    sections: [
      replicasSection(look, name),
      waitingSection(look, hosts, (slowdown) => [slowdown, ...slowdown.by].some((party) => party.service === name)),
      slowSection("Size", answers.sizes(look), ({ alone }) => sizeBlocks(alone, name)),
      dataSection(
        look,
        holdings,
        `swarmopt data list ${shellWord(name)}`,
        "It has no named volume and no writable bind mount.",
      ),
      ...callSections(answers.overview(look), look, name),
      ...limitSections(look, (row) => row.service === name || row.victim === name),
      placeSection(answers.source, look, service, own.moves),
      slowSection("More replicas, and lost nodes", answers.outlook(look), (report) => capacityBlocks(report, name)),
    ],
    events: eventsOf(own).slice(-MOST_EVENTS),
    isPartial,
  };
}
