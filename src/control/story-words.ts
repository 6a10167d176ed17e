import { type Block, prose, tableOf } from "../base/blocks.js";
import { nameList, plural, shellWord } from "../base/text.js";
import { formatDuration } from "../base/units.js";
import { blockerText } from "../cluster/blocker.js";
import { READERS } from "../cluster/label-values.js";
import type { Pin } from "../cluster/pins.js";
import type { Slowdown } from "../contention/slowdown.js";
import type { Explanation, Group } from "../planners/explain/service.js";
import { settingBlocks } from "./settings/words.js";
import type { Story } from "./story.js";

/** How to undo an opt-out, which depends on where it was given. */
function optIn({ service, settings = [] }: Story): string {
  const cause =
    settings.find(({ key, value }) => key === "enable" && READERS.enable.parse(value) !== true) ??
    settings.find(({ key }) => key === "move");
  if (cause?.source === "set") return `swarmopt unset ${shellWord(service)} ${cause.key}`;
  if (cause?.key === "enable") return `swarmopt set ${shellWord(service)} enable=true`;
  if (cause?.source === "config") return "remove its rule in the config";
  return cause?.source === "label" ? "remove that label" : "remove that label, or its rule in the config";
}

/** `plan` suggests no override, but whoever asks about one service should learn what would free it, and the risk. */
function wayOut({ code, remedy, pluginVolume }: Pin, story: Story): string {
  const { service, pins } = story;
  const set = (assignment: string): string => `swarmopt set ${shellWord(service)} ${shellWord(assignment)}`;
  const restart = `${set("move=restart")} (brief downtime)`;
  const holding = pins.filter((pin) => pin.code === "data" || pin.code === "stateful");
  if (code === "lone" && holding.length > 0 && holding.every((pin) => pin.pluginVolume))
    return `after that, ${restart}`;
  // swarmopt.move would lift the pin on a database too, and overlap would run two copies on one set of data.
  const isLiftedByMove = ["lone", "one-shot", "identity", "host-address"].includes(code);
  if (isLiftedByMove && holding.length > 0) return "nothing that is safe while it holds state";
  // It would also lift the wait for an inspection, which may yet find a volume.
  if (isLiftedByMove && pins.some((pin) => pin.code === "uninspected")) return "ask again once it has been inspected";
  if (pluginVolume && !pins.some((pin) => pin.code === "stateful")) {
    // One value has to name them all, and those that are ignored already.
    const ignored = story.settings?.find(({ key }) => key === "ignore-mounts")?.value ?? "";
    const sources = [
      ...(READERS["ignore-mounts"].parse(ignored) ?? []),
      ...pins.flatMap((pin) => pin.pluginVolume?.source ?? []),
    ];
    return `if ${pluginVolume.driver} gives every node the same data: ${set(`ignore-mounts=${sources.join()}`)}`;
  }
  if (code === "lone") return `${restart}, or if two copies may run for a moment: ${set("move=overlap")}`;
  if (code === "identity") return `if a new task may take that identity over: ${set("move=restart")}`;
  if (code === "host-address") return `if no client depends on its node's address: ${set("move=overlap")}`;
  if (code === "global" || code === "job") return "nothing: only replicated services move";
  if (code === "opted-out") return remedy ?? optIn(story);
  return remedy ?? "nothing that is safe";
}

function verdictOf({ method, replicas, nodes }: Explanation): string {
  if (method === undefined) return "is pinned";
  const hasTarget = nodes.some((node) => node.replicas < replicas && node.refusals.length === 0);
  return hasTarget || replicas === 0 ? `can move, by ${method}` : "is not pinned, but no other node may take one now";
}

function groupLine({ group, services, hostnames }: Group): string {
  if (services.length === 0) return `No other service is in its together group ${group}.`;
  const place = hostnames.length > 0 ? `on ${nameList(hostnames)}` : "with no placed replica";
  return `Plans draw it towards its together group ${group}: ${nameList(services)}, ${place}.`;
}

export function slowdownBlocks({ message, cures }: Slowdown): Block[] {
  return [
    ...prose(message),
    ...cures.map(({ command, effect }, index) => ({ lead: `${index === 0 ? "Fix" : "Or"} (${effect})`, command })),
  ];
}

function contentionBlocks({ contention }: Story): Block[][] {
  const { slowdowns = [], unmeasured = [] } = contention ?? {};
  const unseen = unmeasured.length > 0 && `Its waiting is not measured on ${nameList(unmeasured)}.`;
  return [...slowdowns.map(slowdownBlocks), prose(unseen)];
}

/** One list of blocks a paragraph. */
export function storyBlocks(story: Story): Block[][] {
  const { service, replicas, pins, confined, together, nodes, pending = [], unattended = [], moves = [] } = story;
  const isReplicated = !pins.some(({ code }) => code === "global" || code === "job");
  const nodeRows = nodes.map(({ hostname, replicas: here, canRun, refusals }) => [
    hostname,
    String(here),
    canRun ? "yes" : "no",
    here > 0 && here === replicas && isReplicated
      ? "it is there already"
      : refusals.map(({ code, reason }) => `${code}: ${reason}`).join("; ") ||
        (pins.length > 0 ? "none but its pins" : ""),
  ]);
  const allowed = isReplicated ? "SWARM ALLOWS ONE MORE" : "SWARM ALLOWS IT";
  const pinRows = pins.map((pin) => [pin.reason, wayOut(pin, story)]);
  return [
    prose(`${service} has ${plural(replicas, "placed replica")}, and ${verdictOf(story)}.`),
    prose(...(story.alerts ?? [])),
    ...contentionBlocks(story),
    prose(...pending.map(({ tasks, reason }) => `Pending, ${plural(tasks, "task")}: ${reason}`)),
    tableOf(["PINNED BECAUSE", "WHAT WOULD FREE IT"], pinRows, ["PINNED BECAUSE"]),
    settingBlocks(story.settings ?? []),
    prose(...story.labelFaults),
    prose(confined && `It has nowhere to go: ${confined.reason}.`),
    prose(...together.map(groupLine)),
    prose(...unattended.map((blocker) => `Unattended runs leave it alone: ${blockerText(blocker)}.`)),
    tableOf(["NODE", "REPLICAS", allowed, "RULES AGAINST ONE MOVE THERE"], nodeRows, ["RULES AGAINST ONE MOVE THERE"]),
    prose(
      ...moves.map(
        ({ at, message, reason }) =>
          `${formatDuration(Date.now() - at)} ago: ${message}${reason ? ` Why: ${reason}.` : ""}`,
      ),
    ),
  ];
}
