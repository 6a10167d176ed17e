import { nameList, percent, shellWord } from "../../../base/text.js";
import { formatBytes, formatDuration } from "../../../base/units.js";
import { planningLoad } from "../../../cluster/load-words.js";
import { replicaName } from "../../../cluster/plan-words.js";
import { readSeen } from "../../../control/watch/recorder.js";
import type { Concern } from "../../../dashboard/api.js";
import { formatCores } from "../../../sizing/findings.js";
import { alertWords, type Finder } from "./concern.js";

const TASKS_NAMED = 3;

export const nodesDown: Finder = ({ source, look }) => {
  const seen = readSeen(source.store).nodes;
  return look.state.nodes
    .filter(({ state }) => state === "down")
    .map(({ id, hostname, role, availability }): Concern => {
      const { since, services = [] } = seen[id]?.down ?? {};
      const isDrained = availability === "drain";
      return {
        kind: "nodes that are down",
        severity: isDrained ? "notice" : "critical",
        ...alertWords({ topic: "node", kind: "down", subject: hostname }),
        evidence: [
          `The managers have lost touch with this ${role}${isDrained ? ", which is drained" : ""}.`,
          ...(services.length > 0 ? [`It ran ${nameList(services, 10)}.`] : []),
        ],
        names: [hostname, ...services],
        since,
      };
    });
};

/** By the load that plans go by, so that the figure is the one on every other page. */
export const hotNodes: Finder = ({ source, look }) => {
  const { snapshot, placement, tasksOn, now } = look;
  const { hot } = source.settings.policy;
  const seen = readSeen(source.store).nodes;
  return snapshot.nodes
    .filter(({ state, data }) => state === "ready" && (data === "measured" || data === "thin"))
    .map((node) => {
      const resource = placement.utilisation(node, "cpu") > placement.utilisation(node, "memory") ? "cpu" : "memory";
      return { node, resource, share: placement.utilisation(node, resource) } as const;
    })
    .filter(({ share }) => share > hot)
    .sort((a, b) => b.share - a.share)
    .map(({ node: { id, hostname, outside }, resource, share }): Concern => {
      const amount =
        resource === "cpu" ? (cores: number): string => formatCores(Number(cores.toFixed(2))) : formatBytes;
      const users = [
        ...(tasksOn.get(id) ?? []).map((task) => ({
          name: replicaName(task),
          use: task[resource],
          isGuess: task.data === "estimated",
        })),
        { name: "what runs outside Swarm", use: outside[resource], isGuess: false },
      ];
      const largest = users.sort((a, b) => b.use - a.use).slice(0, TASKS_NAMED);
      const since = seen[id]?.hotSince;
      return {
        kind: "hot nodes",
        severity: "warning",
        title: `${hostname} is hot, at ${percent(share)} of its ${resource === "cpu" ? "CPU" : "memory"}.`,
        evidence: [
          `That is ${planningLoad(snapshot.window!)}. Hot begins at ${percent(hot)}.`,
          `Most goes to ${largest.map(({ name, use, isGuess }) => `${name} (${amount(use)}${isGuess ? ", estimated" : ""})`).join(", ")}.`,
          ...(since === undefined ? [] : [`Its mean has been hot too, for ${formatDuration(now - since)}.`]),
        ],
        command: `swarmopt top tasks --filter ${shellWord(hostname)} --sort ${resource}`,
        names: [hostname],
      };
    });
};
