import { type Block, prose, tableOf } from "../../base/blocks.js";
import { plural, shellWord } from "../../base/text.js";
import { formatBytes, formatDuration } from "../../base/units.js";
import type { CapacityReport } from "../../capacity/report.js";
import { capacityNotes, growthLines, oneLoss } from "../../capacity/words.js";
import { planningLoad } from "../../cluster/load-words.js";
import { pinsOf } from "../../cluster/pins.js";
import { replicaName } from "../../cluster/plan-words.js";
import type { Node } from "../../cluster/snapshot.js";
import { usageViews } from "../../control/load/latest.js";
import { perResource } from "../../control/load/planning.js";
import type { Section, SubjectView } from "../../dashboard/api.js";
import { readLatestSamples } from "../../store/latest.js";
import type { Answers } from "./answers.js";
import { attentionAt } from "./attention.js";
import { isPending } from "./cache.js";
import type { Look } from "./look.js";
import { nodeView } from "./overview.js";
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

/** The figure of plans, and that of `top`. */
function gaugesOf({ store, settings }: Source, look: Look, node: Node): SubjectView["gauges"] {
  const { used, isDown } = nodeView(look, node);
  if (isDown) return [];
  const now = Date.now();
  const latest = readLatestSamples(store.database, now - settings.load.staleAfter, now);
  const { usage, size } = usageViews(look.state, latest, store.nodeFacts()).nodes.find(
    ({ name }) => name === node.hostname,
  )!;
  const planning =
    node.data === "estimated" ? "an estimate, since no agent reports" : planningLoad(look.snapshot.window!);
  const gauges = [{ basis: `As plans see it: ${planning}`, used }];
  if (!usage) return gauges;
  const age = formatDuration(Math.max(1000, now - latest.get(node.id)!.at));
  const basis = `As swarmopt top shows it: the latest sample, ${age} old`;
  return [...gauges, { basis, used: perResource((resource) => usage[resource] / size![resource]) }];
}

function tasksSection({ snapshot, state, placement, tasksOn }: Look, node: Node): Section {
  const limits = new Map(state.services.map(({ name, limits: own }) => [name, own]));
  const rows = (tasksOn.get(node.id) ?? [])
    .toSorted((a, b) => b.cpu - a.cpu)
    .map((task) => {
      const [service, limit] = [placement.services.get(task.service)!, limits.get(task.service)!];
      const pin = pinsOf(service, placement.replicas(service.name))[0];
      const of = (use: string, most: string | false): string =>
        `${use}${task.data === "estimated" ? " (estimated)" : ""}${most ? `, limit ${most}` : ""}`;
      return [
        replicaName(task),
        of(cores(task.cpu), limit.cpu > 0 && cores(limit.cpu)),
        of(formatBytes(task.memory), limit.memory > 0 && formatBytes(limit.memory)),
        pin ? `no: ${pin.reason}` : "yes",
      ];
    });
  const outside = `Outside Swarm, the node uses ${cores(node.outside.cpu)} cores and ${formatBytes(node.outside.memory)}.`;
  const blocks = [
    ...(rows.length > 0
      ? tableOf(["TASK", "CORES", "MEMORY", "CAN MOVE"], rows, ["CAN MOVE"])
      : prose("No task runs here.")),
    ...prose(
      node.data !== "estimated" &&
        `${outside} These are the parts of the figure that plans see: ${planningLoad(snapshot.window!)}.`,
    ),
  ];
  return { title: "Tasks", blocks };
}

function lossBlocks(report: CapacityReport, { id, hostname }: Node): Block[] {
  const loss = report.losses.find(({ kind, nodes }) => kind === "node" && nodes[0] === id);
  if (!loss) return prose("It takes no part in the forecast.");
  return [
    ...oneLoss(loss, undefined).flat(),
    ...capacityNotes({ ...report, uninspected: [] }),
    commandBlock("To see what patching it would do", `swarmopt maintain ${shellWord(hostname)} --dry-run`),
  ];
}

function growthBlocks({ growth = [] }: CapacityReport, { id }: Node): Block[] {
  const own = growth.filter(({ node }) => node === id);
  const disk = own.find(({ resource, used }) => resource === "disk" && used !== undefined);
  if (own.length === 0) return prose("It was down, or had not joined, when the forecast was made.");
  return [
    ...prose(
      disk &&
        `In the last hour that was measured, Docker's disk held ${formatBytes(disk.used!)} of ${formatBytes(disk.total!)}.`,
    ),
    ...growthLines(own, Infinity).flat(),
  ];
}

export async function nodePage(answers: Answers, look: Look, node: Node): Promise<SubjectView> {
  const { id, hostname, role } = node;
  const { status, tasks, isDown } = nodeView(look, node);
  const { engineVersion, manager } = look.state.nodes.find((each) => each.id === id)!;
  const [{ concerns, isPartial }, { events }] = await Promise.all([attentionAt(answers, look), answers.timeline()]);
  const outlook = answers.outlook(look);
  const holdings = look.inventory.holdings.filter(({ nodes, kept }) => (kept ? kept.node === id : nodes.includes(id)));
  const isNamed = (text: string): boolean => ` ${text.replace(/[,:;]|\.(?= |$)/g, " ")} `.includes(` ${hostname} `);
  return {
    name: hostname,
    summary: `A ${role}${manager?.leader ? " and the leader" : ""}, with ${Number(node.cpu.toFixed(2))} cores, ${formatBytes(node.memory)} and Docker ${engineVersion}. It is ${status}, and has ${plural(tasks.length, "task")}.`,
    gauges: gaugesOf(answers.source, look, node),
    concerns: concerns.filter(({ names }) => names.includes(hostname)),
    sections: [
      tasksSection(look, node),
      ...(isDown ? [] : [waitingSection(look, [hostname], ({ nodeId }) => nodeId === id)]),
      ...limitSections(look, (row) => row.node === hostname),
      dataSection(look, holdings, "swarmopt data", "No service has a named volume or a writable bind mount here."),
      slowSection("If it were lost", outlook, (report) => lossBlocks(report, node)),
      slowSection("Growth", outlook, (report) => growthBlocks(report, node)),
    ],
    events: events.filter(({ detail }) => isNamed(detail)).slice(-MOST_EVENTS),
    isPartial: isPartial || isPending(outlook),
  };
}
