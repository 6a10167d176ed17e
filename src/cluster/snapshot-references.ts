import { z } from "zod";
import { nameFinder } from "../base/names.js";
import { suggestion } from "../base/text.js";
import type { Snapshot } from "./snapshot.js";

type Fault = { path: PropertyKey[]; message: string };

function repeatIn(list: string, field: string, values: readonly string[]): Fault | undefined {
  const seen = new Set<string>();
  const index = values.findIndex((value) => seen.size === seen.add(value).size);
  return index < 0 ? undefined : { path: [list, index, field], message: `"${values[index]}" occurs twice` };
}

/** Spells each mention of a node or service as its own entry does, in place, and reports the first that fits none. */
export function resolveReferences(snapshot: Snapshot, context: z.RefinementCtx): Snapshot {
  const ids = snapshot.nodes.map(({ id }) => id);
  const names = snapshot.services.map(({ name }) => name);
  const taskIds = snapshot.tasks.map(({ id }) => id);
  const [findNode, findService] = [nameFinder(ids), nameFinder(names)];
  let fault = repeatIn("nodes", "id", ids) ?? repeatIn("services", "name", names) ?? repeatIn("tasks", "id", taskIds);

  const nodeAt = (path: PropertyKey[], id: string): string => {
    const found = findNode(id);
    if (found === undefined) fault ??= { path, message: `no node has the id "${id}"` };
    return found ?? id;
  };
  const serviceAt = (path: PropertyKey[], name: string): string => {
    const found = findService(name);
    if (found === undefined)
      fault ??= { path, message: `no service is named "${name}".${suggestion(name, names)}`.replace(/\.$/, "") };
    return found ?? name;
  };
  // These may speak of nodes that have left, so an unknown id stays as it is.
  const anyNode = (id: string): string => findNode(id) ?? id;
  const byNode = <T>(values: Record<string, T>): Record<string, T> =>
    Object.fromEntries(Object.entries(values).map(([id, value]) => [anyNode(id), value]));

  for (const [index, task] of snapshot.tasks.entries()) {
    task.node = nodeAt(["tasks", index, "node"], task.node);
    task.service = serviceAt(["tasks", index, "service"], task.service);
  }
  for (const [index, edge] of snapshot.traffic.entries())
    for (const end of ["from", "to"] as const) edge[end] = serviceAt(["traffic", index, end], edge[end]);
  for (const node of snapshot.nodes) node.distances &&= byNode(node.distances);
  for (const service of snapshot.services) {
    const { mounts, imageCheck } = service;
    service.barredFrom &&= byNode(service.barredFrom);
    service.barredTo &&= byNode(service.barredTo);
    for (const mount of mounts) mount.availableOn &&= mount.availableOn.map(anyNode);
    if (imageCheck) imageCheck.nodes = byNode(imageCheck.nodes);
  }
  if (!fault) return snapshot;
  context.addIssue({ code: "custom", ...fault });
  return z.NEVER;
}
