import { nameList, suggestion } from "../base/text.js";
import { NODE_LABELS, SERVICE_LABELS } from "./labels.js";
import type { Labels, Snapshot } from "./snapshot.js";
import { PAUSED_LABEL, TARGET_LABEL } from "./specs.js";

/** A misspelt label does nothing, which its owner should hear before the service moves. */
export function labelFaults({ nodes, services }: Pick<Snapshot, "nodes" | "services">): string[] {
  const owners = new Map<string, string[]>();
  const check = (owner: string, labels: Labels, names: readonly string[], ours: string[] = []): void => {
    const known = names.map((name) => `swarmopt.${name}`);
    for (const key of Object.keys(labels)) {
      const folded = key.trim().toLowerCase();
      if (!folded.startsWith("swarmopt.") || known.includes(folded) || ours.includes(key)) continue;
      const fault = `has no effect.${suggestion(folded, known)}`;
      const entry = JSON.stringify([key, fault]);
      owners.set(entry, [...(owners.get(entry) ?? []), owner]);
    }
  };
  for (const node of nodes) check(node.hostname, node.labels, NODE_LABELS, [PAUSED_LABEL, TARGET_LABEL]);
  for (const service of services) check(service.name, service.labels, SERVICE_LABELS);
  return [...owners].map(([entry, names]) => {
    const [key, fault] = JSON.parse(entry) as [string, string];
    return `The label ${key} on ${nameList(names)} ${fault}`;
  });
}
